// How far a continuous job has got. It lies in the manifest of the job's own table, whose rows are its open windows.

import * as z from "zod/mini";
import { commitConflict } from "../errors/codes/store.ts";
import { defaultHome, type Home, type Place, placed } from "./names.ts";

/** Of the positions and of the layout of the open windows. */
export const progressFormat = 1;

export const continuousHome: Home = { ...defaultHome, schema: "continuous" };

export function ownTableOf(job: string): Place {
  return placed(continuousHome, job);
}

/** How much of one input has been read. Each kind of input has its own. */
const positionSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("file"),
    /** The bytes before this have been read. */
    offset: z.int(),
    /** Of those bytes: see `fingerprintOf`. */
    fingerprint: z.string(),
    /** The file when it was last looked at. While these two stand, it is not opened. */
    size: z.int(),
    version: z.string(),
    /** Stays the same when the file grows or is renamed. */
    identity: z.string(),
    /** Since when the file has been gone. */
    missing: z.optional(z.number()),
  }),
  /** The changes up to this position have been read. */
  z.object({ kind: z.literal("feed"), tableId: z.string(), position: z.int() }),
]);
export type Position = z.infer<typeof positionSchema>;

/** Times are milliseconds since 1970. */
export const tallySchema = z.object({
  steps: z.int(),
  /** Read from the inputs. */
  bytes: z.number(),
  /** Written to the outputs. */
  rows: z.number(),
  lateRows: z.number(),
  /** The windows that end by this time have been written. */
  watermark: z.optional(z.number()),
  /** All windows have been written, and no more input is taken. */
  isClosed: z.optional(z.boolean()),
  /** Of the last step's commit, and how long its input had waited by then. */
  time: z.number(),
  lagMs: z.number(),
});
export type Tally = z.infer<typeof tallySchema>;

export const noSteps: Tally = { steps: 0, bytes: 0, rows: 0, lateRows: 0, time: 0, lagMs: 0 };

export const progressSchema = z.object({
  format: z.int(),
  /** Hashes of what must stay the same from step to step, by what a message calls it. */
  signature: z.record(z.string(), z.string()),
  tally: tallySchema,
  /** By path. */
  positions: z.record(z.string(), positionSchema),
});
export type Progress = z.infer<typeof progressSchema>;

/** Its `positions` are only those that have changed. */
export const advanceSchema = z.extend(progressSchema, {
  /** The number of steps that it builds on. */
  after: z.int(),
  forgotten: z.array(z.string()),
});
export type Advance = z.infer<typeof advanceSchema>;

/** Of two runners that take the same step, the second gets a conflict. */
export function advanced(name: string, before: Progress | undefined, advance: Advance): Progress {
  const { after, forgotten, ...progress } = advance;
  if (after !== (before?.tally.steps ?? 0)) throw commitConflict(name, "changed");
  const positions = { ...before?.positions, ...progress.positions };
  for (const path of forgotten) delete positions[path];
  return { ...progress, positions };
}
