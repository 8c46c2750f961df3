// A cluster keeps traces and records as JSON under gzip: small ones in its metadata for a while, the rest in its store.
import { promisify } from "node:util";
import { gunzip, gzip, gzipSync } from "node:zlib";
import * as z from "zod/mini";
import { jobEventSchema, jobInfoSchema, scriptSchema } from "../cluster/job.ts";
import { pieceSchema } from "../store/layout.ts";
import { touchedSchema } from "./record.ts";

export const maxInlineLength = 2 ** 14;
/** A job keeps this many traces: its first statements' and its last one's. */
export const maxTraces = 1000;

/** What a job manager hands in. It has neither `inline` nor `pieces` if the store would not take it. */
export const sentTraceSchema = z.extend(touchedSchema, {
  index: z.int(),
  inline: z.optional(z.string().check(z.maxLength(maxInlineLength))),
  pieces: z.optional(z.array(pieceSchema)),
});
export type SentTrace = z.infer<typeof sentTraceSchema>;

/** One of: a packed trace in base 64, the version of a stream with one, or that of the statement's last checkpoint. */
export const keptTraceSchema = z.object({
  index: z.int(),
  inline: z.optional(z.string()),
  stream: z.optional(z.string()),
  checkpoint: z.optional(z.string()),
});
export type KeptTrace = z.infer<typeof keptTraceSchema>;

/** A record whose traces have yet to be fetched. */
export const recordBodySchema = z.object({
  version: z.int(),
  job: jobInfoSchema,
  script: scriptSchema,
  events: z.array(jobEventSchema),
  traces: z.array(keptTraceSchema),
});
export type RecordBody = z.infer<typeof recordBodySchema>;

export async function pack(value: unknown): Promise<Buffer> {
  const text = JSON.stringify(value);
  // For a small one, the trip to another thread takes longer than the work.
  return text.length < 2 ** 16 ? gzipSync(text, { level: 1 }) : promisify(gzip)(text, { level: 1 });
}

export async function unpack<T>(bytes: Uint8Array): Promise<T> {
  return JSON.parse((await promisify(gunzip)(bytes)).toString());
}
