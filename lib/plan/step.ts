// A step of a continuous job is an ordinary job with one more output, which moves the job's progress.

import * as z from "zod/mini";
import { advanceSchema, tallySchema } from "../catalog/progress.ts";
import type { TableWrite } from "../catalog/transaction.ts";
import { present } from "../errors/assert.ts";
import { internalError } from "../errors/codes/evaluation.ts";
import { commitConflict, inputChanged } from "../errors/codes/store.ts";
import type { Failure } from "../errors/error.ts";

/** Asks for the next step in place of the whole job. It concerns a script's last statement. */
export const followSchema = z.object({
  /** The job's progress is kept under this name. */
  name: z.string().check(z.minLength(1), z.maxLength(256)),
  /** Paths and external tables, as the script names them, that each step reads whole. */
  lookups: z.optional(z.array(z.string()).check(z.maxLength(1000))),
  /** The job ends after one step. With `closed`, that takes the input to be complete. */
  until: z.optional(z.enum(["drained", "closed"])),
});
export type Follow = z.infer<typeof followSchema>;

/** How long a runner rests when nothing is new. */
export const idleMs = 250;

const retries = { most: 20, firstMs: 10, longestMs: 5000 };

/**
 * How long to wait before a step that has failed so many times in a row is compiled again, if that may help.
 * It is always safe, since a step starts from the committed positions.
 */
export function retryPauseMs({ code, fault }: Pick<Failure, "code" | "fault">, failures: number): number | undefined {
  const isPassing =
    fault === "system" ? code !== internalError.code : code === commitConflict.code || code === inputChanged.code;
  if (!isPassing || failures > retries.most) return undefined;
  return Math.min(retries.longestMs, retries.firstMs * 2 ** failures) * (0.5 + Math.random() / 2);
}

export const stepFactsSchema = z.object({
  /** Before this step. */
  tally: tallySchema,
  /** There is nothing new, so the plan is empty. */
  isIdle: z.boolean(),
  /** Files whose last row has no line end yet. At most a few are named. */
  unfinished: z.array(z.string()),
});
export type StepFacts = z.infer<typeof stepFactsSchema>;

/** Its one row has the step's late rows, and the new watermark. */
export const progressTargetSchema = z.object({
  kind: z.literal("progress"),
  name: z.string(),
  tableId: z.string(),
  revision: z.optional(z.int()),
  /** Its tally lacks what only running the step can tell. */
  advance: advanceSchema,
  /** The files of the windows that were open before. */
  removed: z.array(z.string()),
  /** So many of the plan's first outputs are the script's own. */
  ownOutputs: z.int(),
  /** When the input that has waited longest was last written. */
  arrived: z.optional(z.number()),
});
export type ProgressTarget = z.infer<typeof progressTargetSchema>;

/** Stands in for the watermark until a row has had a time. */
export const noWatermark = Number.MIN_SAFE_INTEGER;

type Part = { readonly rows: number; readonly counts?: number[] | undefined; readonly segment?: string | undefined };

export function progressWriteOf(
  { name, tableId, revision, advance, removed, ownOutputs, arrived }: ProgressTarget,
  [part]: readonly Part[],
  allParts: readonly (readonly Part[])[],
): TableWrite {
  const [late = 0, watermark = noWatermark] = present(part?.counts, "a step's counts");
  const written = allParts.slice(0, ownOutputs).flatMap((parts) => parts.filter(({ segment }) => !segment));
  const time = Date.now();
  const tally = {
    ...advance.tally,
    rows: written.reduce((sum, { rows }) => sum + rows, advance.tally.rows),
    lateRows: advance.tally.lateRows + late,
    ...(watermark > noWatermark && { watermark }),
    time,
    lagMs: Math.max(0, time - (arrived ?? time)),
  };
  return { name, tableId, revision, files: [], removed, advance: { ...advance, tally } };
}
