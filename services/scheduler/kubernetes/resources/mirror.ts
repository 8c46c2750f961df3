import * as z from "zod/mini";
import { defaultVc } from "#lib/cluster/access.ts";
import { field, wholeNumber } from "#lib/cluster/described.ts";
import { quantitySchema } from "#lib/cluster/quantity.ts";
import { mostIntervalSeconds, usualIntervalSeconds } from "#lib/mirror/limits.ts";
import { sourceNameSchema } from "#lib/mirror/pod.ts";
import type { KubeObject } from "../client.ts";
import { conditionsSchema, defaults, group, type Resource, rules, timestamp, version } from "./definition.ts";

export const mirrorDefaults = { virtualCluster: defaultVc, intervalSeconds: usualIntervalSeconds, suspend: false };

const text = (most: number): z.ZodMiniString => z.string().check(z.minLength(1), z.maxLength(most));

const spec = z
  .object({
    virtualCluster: field(
      text(40).check(rules({ rule: "self == oldSelf", message: "virtualCluster cannot change" })),
      "The one that gets the copy. It must list this namespace.",
    ),
    source: sourceNameSchema.check(z.describe("One of that virtual cluster's mirrorSources.")),
    folder: field(text(4096), "The source's folder to copy."),
    into: field(text(4096), "Where the folder's copy lies. Unset, at the same path."),
    database: field(text(1024), "The source's database to copy, in the same commits as the folder."),
    all: field(z.boolean(), "Copies every file and database, in place of one folder and one database."),
    bytesPerSecond: field(
      quantitySchema,
      "The most that it sends, such as 20Mi. At least 64Ki. Unset, there is no limit.",
    ),
    intervalSeconds: field(wholeNumber(1, mostIntervalSeconds), "How often it looks for changes."),
    suspend: field(z.boolean(), "Copies nothing for now. The copy stays as it is, and read-only."),
  })
  .check(z.describe("What to copy, and from where."), defaults(mirrorDefaults));

const status = z
  .object({
    mirror: field(z.string(), "Its name for `orrery mirror list` and `orrery mirror stop`."),
    lagSeconds: field(z.int(), "The time since asOf, or since it began if it has not committed yet."),
    asOf: field(timestamp, "When the source is last known to have held what the copy shows."),
    commits: field(z.int(), "How many moments of the source it has shown."),
    receivedBytes: field(z.int(), "All that it has brought over."),
    conditions: field(conditionsSchema, "Ready says whether it has a copy and follows the source, and if not, why."),
  })
  .check(z.describe("How far it has come, as of a few seconds ago."));

export type MirrorStatus = z.infer<typeof status>;

export interface Mirror extends KubeObject {
  readonly spec: z.infer<typeof spec>;
  readonly status?: MirrorStatus;
}

const ready = '.status.conditions[?(@.type=="Ready")]';

export const mirrors: Resource<Mirror> = {
  apiVersion: `${group}/${version}`,
  kind: "Mirror",
  plural: "mirrors",
  shortName: "mir",
  scope: "Namespaced",
  description:
    "Keeps a read-only copy of another cluster's folder or database in this one. Deleting it keeps the copy.",
  maxNameLength: 63,
  spec,
  status,
  columns: [
    { name: "Source", type: "string", jsonPath: ".spec.source" },
    { name: "State", type: "string", jsonPath: `${ready}.reason` },
    { name: "Lag", type: "integer", jsonPath: ".status.lagSeconds" },
    { name: "Message", type: "string", jsonPath: `${ready}.message`, priority: 1 },
  ],
};
