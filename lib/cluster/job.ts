// A job as the cluster records it.

import * as z from "zod/mini";
import { catalogChangeSchema } from "../catalog/change.ts";
import { tallySchema } from "../catalog/progress.ts";
import { tableWriteSchema } from "../catalog/transaction.ts";
import { publicationSchema } from "../connectors/publication.ts";
import { failureSchema } from "../errors/failure.ts";
import { replacedFolderSchema } from "../plan/output.ts";
import { stageReportSchema } from "../plan/report.ts";
import { rowCountsSchema } from "../plan/row-counts.ts";
import { followSchema } from "../plan/step.ts";
import { pieceSchema } from "../store/layout.ts";
import { fieldSchema } from "../types/data-type.ts";
import { field, maxTokenCount, seconds, wholeNumber } from "./described.ts";

export const maxScriptLength = 8 * 2 ** 20;

/** `type` is PostgreSQL's name for it, such as `int4` or `date[]`. Without one, the value is like a quoted literal. */
const argumentSchema = z.object({ type: z.optional(z.string()), value: z.nullable(z.string()) });
export type Argument = z.infer<typeof argumentSchema>;

export const scriptSchema = z.object({
  /** What messages call the script. */
  name: z.string().check(z.maxLength(1024)),
  language: z.enum(["scope", "sql"]),
  script: z.string().check(z.maxLength(maxScriptLength)),
  /** Where the script begins in the file that it was cut from. The job's record places its error by this. */
  origin: z.optional(z.object({ line: z.int().check(z.gte(1)), column: z.int().check(z.gte(1)) })),
  /** Modules and resources by name: a text, or a file of the store. */
  files: z.optional(
    z
      .record(z.string(), z.union([z.string(), z.object({ path: z.string() })]))
      .check(
        z.refine(
          (files) => JSON.stringify(files).length <= 2 * maxScriptLength,
          "a job's files may have 16 MiB in all; put larger ones in the store",
        ),
      ),
  ),
  parameters: z.optional(z.record(z.string(), z.string())),
  /** The values of `$1`, `$2` and so on in SQL. */
  arguments: z.optional(z.array(argumentSchema)),
  /** As if SET had been run before the script. */
  settings: z.optional(z.record(z.string(), z.string())),
  partitions: z.optional(z.int().check(z.gte(1), z.lte(10_000))),
  /** Makes it a continuous job. A query takes one step of it, and a submitted job goes on until it is cancelled. */
  follow: z.optional(followSchema),
});
export type Script = z.infer<typeof scriptSchema>;

/** How a job is scheduled. */
export const jobTermsSchema = z.object({
  priority: field(wholeNumber(-1_000_000, 1_000_000), "A higher one leaves the queue first. Equals go by arrival."),
  tokens: field(
    wholeNumber(1, maxTokenCount),
    "The most vertices that it runs at once. Unset, as many as its virtual cluster allows.",
  ),
  timeoutSeconds: field(seconds(1), "It fails after running for this long. Unset, its virtual cluster decides."),
});

/** A ScopeJob. */
export const resourceRefSchema = z.object({ namespace: z.string(), name: z.string(), uid: z.string() });
export type ResourceRef = z.infer<typeof resourceRefSchema>;

/** Why a job is not getting on. Times are milliseconds since 1970. */
export const waitSchema = z.object({
  reason: z.string(),
  message: z.string(),
  since: z.number(),
  /** When the job fails if it is still waiting. */
  until: z.number(),
});
export type Wait = z.infer<typeof waitSchema>;

export const jobRequestSchema = z.extend(scriptSchema, {
  ...jobTermsSchema.shape,
  /** Submitting an id again returns the job that has it. */
  id: z.uuid(),
  /** Attaches to the unfinished or succeeded job with this key, if there is one. */
  key: z.optional(z.string().check(z.minLength(1), z.maxLength(256))),
  /** The caller waits for the rows of the last statement. Any other job's rows are dropped. */
  interactive: z.optional(z.boolean()),
});
export type JobRequest = z.infer<typeof jobRequestSchema>;

export const jobPhases = ["Queued", "Running", "Succeeded", "Failed", "Cancelled"] as const;
export type JobPhase = (typeof jobPhases)[number];

export function hasEnded(state: JobPhase): boolean {
  return state !== "Queued" && state !== "Running";
}

export const progressSchema = z.object({ share: z.number(), finishedVertices: z.int(), vertices: z.int() });

/** Each part is a file of lines on a worker, in the `result` format. */
const jobResultSchema = z.object({
  fields: z.array(fieldSchema),
  parts: z.array(z.object({ worker: z.string(), name: z.string(), rows: z.int(), bytes: z.int() })),
  /** The values of a result of one column that no worker holds. */
  listed: z.optional(z.array(z.string())),
});
export type JobResult = z.infer<typeof jobResultSchema>;

export const jobEventSchema = z.object({
  time: z.number(),
  message: z.string(),
  /** It comes from the script or its data, as a warning or a printed line does. */
  fromScript: z.optional(z.boolean()),
});

/** Times are milliseconds since 1970. */
export const jobInfoSchema = z.object({
  id: z.string(),
  vc: z.string(),
  name: z.string(),
  language: z.enum(["scope", "sql"]),
  key: z.optional(z.string()),
  ...jobTermsSchema.shape,
  state: z.enum(jobPhases),
  waiting: z.optional(waitSchema),
  resource: z.optional(resourceRefSchema),
  submitted: z.number(),
  started: z.optional(z.number()),
  ended: z.optional(z.number()),
  /** How many job managers have had it. */
  epoch: z.int(),
  /** How many of its statements are committed. */
  statements: z.int(),
  outputs: z.array(z.string()),
  stages: z.array(stageReportSchema),
  progress: z.optional(progressSchema),
  /** It has committed more than rows for its caller. */
  hasChanged: z.optional(z.boolean()),
  /** Its log has events that come from the script. */
  hasNotes: z.optional(z.boolean()),
  /** Set for a continuous job that was submitted: where it stood at its last commit, and the epoch of that. */
  continuous: z.optional(z.object({ epoch: z.int(), tally: z.optional(tallySchema) })),
  error: z.optional(failureSchema),
});
export type JobInfo = z.infer<typeof jobInfoSchema>;

/** What the scheduler follows of a job. */
export const jobSummarySchema = z.extend(z.omit(jobInfoSchema, { stages: true, progress: true }), {
  interactive: z.optional(z.boolean()),
  /** It has pods of its own. */
  dedicated: z.optional(z.boolean()),
  /** Its workers hold rows for its caller. */
  hasRows: z.optional(z.boolean()),
});
export type JobSummary = z.infer<typeof jobSummarySchema>;

/** What a job manager has to tell with each statement's outcome. It is added to the job's record. */
export const jobAccountSchema = z.object({
  stages: z.array(stageReportSchema),
  /** Retries, lost workers, adaptations and the like, for `orrery job logs`. */
  events: z.array(jobEventSchema),
});

const piecesSchema = z.array(pieceSchema);

/** All that one statement changes. */
export const jobCommitSchema = z.extend(jobAccountSchema, {
  /** Counted from 0. Committing a statement again does nothing. */
  statement: z.int(),
  /** The job succeeds with this commit. */
  last: z.boolean(),
  files: z.array(
    z.object({
      path: z.string(),
      pieces: piecesSchema,
      lifetimeMs: z.optional(z.number()),
      /** It may have pieces of the file that it replaces, and keeps that one's expiry. */
      isEdit: z.optional(z.boolean()),
    }),
  ),
  /** `{*}` patterns, whose members go unless they are among `files`. */
  fileSets: z.array(z.string()),
  replaced: z.optional(z.array(replacedFolderSchema)),
  /** Inputs as the job read them. One that it also replaces must still be so. May leave out any that it does not. */
  inputs: z.array(z.object({ path: z.string(), size: z.int(), version: z.string() })),
  catalogChanges: z.array(catalogChangeSchema),
  /** Each file's `version` is a key of `tableFiles`. The store gives the file its own path and version. */
  tableWrites: z.array(tableWriteSchema),
  tableFiles: z.record(z.string(), piecesSchema),
  results: z.array(jobResultSchema),
  rowCounts: z.optional(rowCountsSchema),
  /** The job goes on, and cannot be cancelled, until this is finished. */
  publication: z.optional(publicationSchema),
});
export type JobCommit = z.infer<typeof jobCommitSchema>;
