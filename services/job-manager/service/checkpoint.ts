// A checkpoint is a file of JSON in the store: a statement's plan, and how far it has got.

import { json } from "node:stream/consumers";
import * as z from "zod/mini";
import { jobEventSchema } from "#lib/cluster/job.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { inputChanged, storeTooNew } from "#lib/errors/codes/store.ts";
import { statementTraceSchema } from "#lib/history/record.ts";
import { touchedBy } from "#lib/history/search.ts";
import { jobPlanSchema } from "#lib/plan/job-plan.ts";
import { openStreams } from "#lib/store/reader.ts";
import { writeStream } from "#lib/store/writer.ts";
import { graphSnapshotSchema } from "../snapshot.ts";

const checkpointVersion = 1;

const statementSchema = z.object({
  /** Counted from 0. */
  statement: z.int(),
  /** How many the script has. */
  statements: z.int(),
  /** The time that the plan takes for the present. */
  now: z.number(),
  plan: jobPlanSchema,
});
export type Statement = z.infer<typeof statementSchema>;

const checkpointSchema = z.extend(statementSchema, {
  snapshot: graphSnapshotSchema,
  events: z.array(jobEventSchema),
  /** With `plan` and `events`, this is in the job's record while it runs, and may stay there if it is cancelled. */
  trace: z.optional(z.omit(statementTraceSchema, { plan: true, findings: true })),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

export async function readCheckpoint(
  metadata: MetadataClient,
  version: string,
  signal: AbortSignal,
): Promise<Checkpoint> {
  const [stream] = await openStreams(metadata, [version], signal);
  if (!stream) throw inputChanged("the checkpoint");
  const saved = (await json(stream.read({ start: 0, end: stream.size }, signal))) as { version: number };
  if (saved.version > checkpointVersion) throw storeTooNew("the checkpoint", saved.version, checkpointVersion);
  return checkpointSchema.parse(saved);
}

export async function writeCheckpoint(
  metadata: MetadataClient,
  checkpoint: Checkpoint,
  signal: AbortSignal,
): Promise<void> {
  const bytes = Buffer.from(JSON.stringify({ version: checkpointVersion, ...checkpoint }));
  const pieces = await writeStream(metadata, [bytes], { target: "a job's checkpoint", signal });
  await metadata.saveCheckpoint({ pieces, read: touchedBy(checkpoint.plan, false).read }, { signal });
}
