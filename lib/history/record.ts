// All that is known of one job: what the console shows, and what playback and debugging start from.
import * as z from "zod/mini";
import { jobEventSchema, jobInfoSchema, scriptSchema } from "../cluster/job.ts";
import { failureSchema } from "../errors/failure.ts";
import { spanSchema, vertexMetricsSchema } from "../plan/attempt.ts";
import { jobPlanSchema } from "../plan/job-plan.ts";
import { stageReportSchema } from "../plan/report.ts";
import { jobRecordVersion } from "./version.ts";

export { jobRecordVersion };

/** Times here are milliseconds since 1970. */
export const attemptTraceSchema = z.object({
  attempt: z.int(),
  stage: z.int(),
  vertex: z.int(),
  /** What it read of partitioned inputs, where that was not just the partition `vertex`. */
  partitions: z.optional(spanSchema),
  /** It got only some of the rows of its partitions, which were divided as the job ran. */
  isSlice: z.optional(z.boolean()),
  worker: z.optional(z.string()),
  /** When its inputs were there, and it began to wait for a worker. */
  ready: z.number(),
  started: z.optional(z.number()),
  ended: z.optional(z.number()),
  /** `discarded` is one that was stopped or came second, and `lost` one that ended through no fault of its own. */
  state: z.enum(["waiting", "running", "succeeded", "failed", "discarded", "lost"]),
  metrics: z.optional(vertexMetricsSchema),
  failure: z.optional(failureSchema),
});
export type AttemptTrace = z.infer<typeof attemptTraceSchema>;

export const findingSchema = z.object({
  kind: z.enum(["skew", "spill", "pruning", "queued", "retries", "estimate"]),
  stage: z.optional(z.int()),
  /** A plain sentence about what happened, and one about what would help. */
  message: z.string(),
  advice: z.string(),
});
export type Finding = z.infer<typeof findingSchema>;

export const statementTraceSchema = z.object({
  index: z.int(),
  /** The clock that it was compiled with. */
  now: z.number(),
  /** It names each input file with its version. */
  plan: jobPlanSchema,
  started: z.number(),
  ended: z.optional(z.number()),
  /** By the plan's stages. While it runs, of the vertices that have finished. */
  stages: z.array(stageReportSchema),
  attempts: z.array(attemptTraceSchema),
  /** By the plan's stages, which may get more or fewer vertices as they run than were planned. */
  dealt: z.optional(z.array(z.object({ vertices: z.int(), finished: z.int() }))),
  /** By the plan's stages: the size of each partition that it has shuffled. */
  partitionBytes: z.optional(z.array(z.array(z.number()))),
  findings: z.array(findingSchema),
});
export type StatementTrace = z.infer<typeof statementTraceSchema>;

export const jobRecordSchema = z.object({
  version: z.literal(jobRecordVersion),
  job: jobInfoSchema,
  script: scriptSchema,
  /** Those that got as far as a plan. */
  statements: z.array(statementTraceSchema),
  events: z.array(jobEventSchema),
  /** Of the job as a whole, such as its time in the queue. */
  findings: z.array(findingSchema),
});
export type JobRecord = z.infer<typeof jobRecordSchema>;

export type StoredTrace = Omit<StatementTrace, "findings">;
export type StoredRecord = Pick<JobRecord, "job" | "script" | "events"> & {
  version: number;
  statements: StoredTrace[];
};

/** Paths, and tables as `table:NAME`. A path that ends in a slash stands for many files in that folder. */
export const touchedSchema = z.object({ read: z.array(z.string()), wrote: z.array(z.string()) });
export type Touched = z.infer<typeof touchedSchema>;

/** A line of the history. */
export const jobEntrySchema = z.extend(z.omit(jobInfoSchema, { stages: true, outputs: true }), {
  /** The start of its script, on one line. */
  excerpt: z.string(),
});
export type JobEntry = z.infer<typeof jobEntrySchema>;

export const historyQuerySchema = z.object({
  /** Words that must all be in its id, name, script or error. */
  search: z.optional(z.string().check(z.maxLength(1024))),
  state: z.optional(jobInfoSchema.shape.state),
  /** A path, or `table:NAME`. */
  read: z.optional(z.string()),
  wrote: z.optional(z.string()),
  offset: z.optional(z.int().check(z.gte(0))),
  limit: z.optional(z.int().check(z.gte(1), z.lte(1000))),
});
export type HistoryQuery = z.infer<typeof historyQuerySchema>;

/** Newest first. `total` counts all that match. */
export const historyPageSchema = z.object({ total: z.int(), jobs: z.array(jobEntrySchema) });
export type HistoryPage = z.infer<typeof historyPageSchema>;
