import * as z from "zod/mini";
import { vcNamePattern } from "#lib/cluster/access.ts";
import { field } from "#lib/cluster/described.ts";
import { type VcSettings, vcDefaults, vcSettingsSchema } from "#lib/cluster/virtual-cluster.ts";
import type { KubeObject } from "../client.ts";
import { conditionsSchema, defaults, group, type Resource, rules, version } from "./definition.ts";

export const defaultTokens = 4;

const spec = vcSettingsSchema.check(
  z.describe("Its quota and limits."),
  defaults({ tokens: defaultTokens, ...vcDefaults }),
  rules(
    { rule: "!has(self.maxTokens) || self.maxTokens >= self.tokens", message: "maxTokens must be at least tokens" },
    {
      rule: "self.warmPool <= (has(self.maxTokens) ? self.maxTokens : self.tokens)",
      message: "warmPool must be at most the tokens that it may use",
    },
  ),
);

const status = z
  .object({
    namespace: field(z.string(), "Where its pods run, and where jobs sent through the frontend appear."),
    usedTokens: field(z.int(), "The tokens that its jobs have now, borrowed ones included."),
    runningJobs: field(z.int(), "Jobs and interactive queries."),
    queuedJobs: field(z.int(), "Jobs that wait for a token."),
    warmPods: field(z.int(), "The vertex pods of its pool that are ready."),
    storedBytes: field(z.int(), "What counts against its storage quota."),
    conditions: field(conditionsSchema, "Ready says whether it can run jobs, and if not, why."),
  })
  .check(z.describe("What it is doing, as of a few seconds ago."));

export interface VirtualCluster extends KubeObject {
  readonly spec: VcSettings;
  readonly status?: z.infer<typeof status>;
}

export const virtualClusters: Resource<VirtualCluster> = {
  apiVersion: `${group}/${version}`,
  kind: "VirtualCluster",
  plural: "virtualclusters",
  shortName: "vc",
  scope: "Cluster",
  description:
    "A tenant of Orrery, with its own files, catalog, queue and tokens. Deleting it cancels its jobs and keeps its data.",
  maxNameLength: 40,
  namePattern: vcNamePattern.source,
  spec,
  status,
  columns: [
    { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: "Tokens", type: "integer", jsonPath: ".spec.tokens" },
    { name: "Max", type: "integer", jsonPath: ".spec.maxTokens" },
    { name: "Used", type: "integer", jsonPath: ".status.usedTokens" },
    { name: "Running", type: "integer", jsonPath: ".status.runningJobs" },
    { name: "Queued", type: "integer", jsonPath: ".status.queuedJobs" },
    { name: "Warm", type: "integer", jsonPath: ".status.warmPods", priority: 1 },
    { name: "Stored", type: "integer", jsonPath: ".status.storedBytes", priority: 1 },
  ],
};
