import * as z from "zod/mini";
import { defaultVc, vcNameSchema } from "#lib/cluster/access.ts";
import { field, seconds, wholeNumber } from "#lib/cluster/described.ts";
import { jobTermsSchema } from "#lib/cluster/job.ts";
import type { KubeObject } from "../client.ts";
import {
  conditionsSchema,
  defaults,
  group,
  type Resource,
  type Rule,
  rules,
  timestamp,
  version,
} from "./definition.ts";

/** etcd takes little more for a whole object. A longer script goes in the store. */
export const maxInlineScript = 2 ** 20;

const text = (most: number): z.ZodMiniString => z.string().check(z.minLength(1), z.maxLength(most));

const scriptFrom = z
  .object({
    configMapKeyRef: field(
      z.object({
        name: text(253).check(z.describe("The ConfigMap.")),
        key: text(253).check(z.describe("The key that holds the script.")),
      }),
      "A key of a ConfigMap in the job's namespace.",
    ),
    path: field(text(4096), "A file in the virtual cluster's store."),
  })
  .check(
    rules({ rule: "has(self.configMapKeyRef) != has(self.path)", message: "give either configMapKeyRef or path" }),
  );

/** All but `cancel`. A RecurringJob's template has the same. */
export const jobTemplateShape = {
  virtualCluster: field(vcNameSchema, "Whose tokens, files and tables it uses. That must list the job's namespace."),
  language: field(z.enum(["scope", "sql"]), "scope is SCOPE and U-SQL."),
  script: field(text(maxInlineScript), "The script's text."),
  scriptFrom: field(scriptFrom, "Where the script is. It is read once, when the job is queued."),
  files: field(
    z.record(z.string(), z.union([z.string(), z.object({ path: z.string() })])).check(z.meta({ maxProperties: 1000 })),
    "Modules and resources by name: each is text, or {path: FILE} in the store.",
  ),
  parameters: field(
    z.record(z.string(), z.string().check(z.maxLength(65_536))).check(z.meta({ maxProperties: 256 })),
    "Values for DECLARE EXTERNAL @name in SCOPE and :name in SQL. They are typed, and never pasted in as text.",
  ),
  ...jobTermsSchema.shape,
  partitions: field(wholeNumber(1, 10_000), "Cuts every scan and exchange this many ways, however small the data."),
  ttlSecondsAfterFinished: field(
    seconds(0),
    "The ScopeJob is deleted this long after it ends. Unset, its virtual cluster decides.",
  ),
};

export const jobTemplateDefaults = { virtualCluster: defaultVc, language: "scope", priority: 0 };
export const oneScript: Rule = {
  rule: "has(self.script) != has(self.scriptFrom)",
  message: "give either script or scriptFrom",
};

const fixedShape = {
  ...jobTemplateShape,
  key: field(
    text(256),
    "If a job with this key is unfinished or has succeeded in the virtual cluster, this one follows it and runs nothing.",
  ),
  mode: field(
    z.enum(["batch", "continuous"]),
    "A continuous job processes what is added to its input until it is cancelled. Its progress is kept under the ScopeJob's name. Unset is batch.",
  ),
  lookups: field(
    z.array(text(4096)).check(z.maxLength(100)),
    "For a continuous job: paths and external tables that each step reads whole.",
  ),
  until: field(
    z.enum(["drained", "closed"]),
    "A continuous job then processes what is there and ends. With closed it also writes all open windows, and ends for good.",
  ),
};

// CEL cannot look into `files`, whose values have no one type. They are read once, like all else.
const unchanging = Object.keys(fixedShape)
  .filter((name) => name !== "files")
  .map((name) => ({
    rule: `has(self.${name}) ? has(oldSelf.${name}) && self.${name} == oldSelf.${name} : !has(oldSelf.${name})`,
    message: `${name} cannot change: only cancel may. Delete the job, or give the new one another name`,
  }));

const spec = z
  .object({
    ...fixedShape,
    cancel: field(z.boolean(), "Set it to stop the job. It is the only field that may change."),
  })
  .check(
    z.describe("What to run, and on what terms."),
    defaults({ ...jobTemplateDefaults, cancel: false }),
    rules(
      oneScript,
      ...unchanging,
      {
        rule: "self.cancel || !oldSelf.cancel",
        message: "a cancellation cannot be undone",
      },
      {
        rule: "has(self.mode) && self.mode == 'continuous' || !has(self.lookups) && !has(self.until)",
        message: "lookups and until need mode: continuous",
      },
    ),
  );

export const scopeJobPhases = ["Queued", "Compiling", "Running", "Succeeded", "Failed", "Cancelled"] as const;

const status = z
  .object({
    phase: field(z.enum(scopeJobPhases), "A job is Compiling from when it has a token until it has a plan."),
    reason: field(z.string(), "In one word, why it waits or how it ended."),
    message: field(z.string(), "The same in a sentence, with the script's line where that is at fault."),
    deadline: field(timestamp, "When it fails if it is still waiting, or still running."),
    jobId: field(z.string(), "Its id for `orrery job show` and `orrery job logs`."),
    startTime: field(timestamp, "When it left the queue."),
    completionTime: field(timestamp, "When it ended."),
    tokens: field(z.int(), "How many it has now."),
    vertices: field(z.string(), "Finished and all vertices of the statement that is running."),
    outputs: field(z.array(z.string()), "The first ten files that it wrote."),
    steps: field(z.int(), "Of a continuous job: how many it has committed under its name."),
    rows: field(z.int(), "Of a continuous job: how many it has written."),
    lateRows: field(z.int(), "Of a continuous job: how many came after their window was written."),
    watermark: field(z.string(), "Of a continuous job: the windows that end by this time are written."),
    conditions: field(conditionsSchema, "Admitted, and at the end Complete or Failed. A cancelled job has Failed."),
  })
  .check(z.describe("How far it has got."));

export type ScopeJobSpec = z.infer<typeof spec>;
export type ScopeJobStatus = z.infer<typeof status>;

export interface ScopeJob extends KubeObject {
  readonly spec: ScopeJobSpec;
  readonly status?: ScopeJobStatus;
}

export function isFinished({ status }: ScopeJob): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed" || status?.phase === "Cancelled";
}

export const scopeJobs: Resource<ScopeJob> = {
  apiVersion: `${group}/${version}`,
  kind: "ScopeJob",
  plural: "scopejobs",
  shortName: "sj",
  scope: "Namespaced",
  description: "One run of a SCOPE, U-SQL or SQL script. Deleting it cancels the run.",
  // It becomes the value of a label.
  maxNameLength: 63,
  spec,
  status,
  columns: [
    { name: "Phase", type: "string", jsonPath: ".status.phase" },
    { name: "Reason", type: "string", jsonPath: ".status.reason" },
    { name: "VC", type: "string", jsonPath: ".spec.virtualCluster" },
    { name: "Tokens", type: "integer", jsonPath: ".status.tokens" },
    { name: "Vertices", type: "string", jsonPath: ".status.vertices" },
    { name: "Priority", type: "integer", jsonPath: ".spec.priority", priority: 1 },
    { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
  ],
};
