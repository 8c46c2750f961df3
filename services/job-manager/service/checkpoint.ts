// A checkpoint is a file of two lines of JSON: the statement, which is written once, and how far it has got.
import * as z from "zod/mini";
import { jobEventSchema } from "#lib/cluster/job.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { jobPlanSchema } from "#lib/plan/job-plan.ts";
import type { Piece } from "#lib/store/layout.ts";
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

const standingSchema = z.object({ snapshot: graphSnapshotSchema, events: z.array(jobEventSchema) });
export type Standing = z.infer<typeof standingSchema>;

const headSchema = z.extend(statementSchema, { version: z.literal(checkpointVersion) });

export async function readCheckpoint(
  metadata: MetadataClient,
  version: string,
  signal: AbortSignal,
): Promise<Statement & Standing> {
  const [stream] = await openStreams(metadata, [version], signal);
  if (!stream) throw new Error("it is gone");
  const chunks: Buffer[] = [];
  for await (const chunk of stream.read({ start: 0, end: stream.size }, signal)) chunks.push(chunk);
  const [head, standing] = Buffer.concat(chunks)
    .toString()
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  if (head.version !== checkpointVersion) throw new Error(`it has format version ${head.version}`);
  return { ...headSchema.parse(head), ...standingSchema.parse(standing) };
}

export class CheckpointWriter {
  private head: Piece[] | undefined;
  private saved: string | undefined;

  constructor(
    private readonly metadata: MetadataClient,
    private readonly statement: Statement,
    private readonly target: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Writes nothing if nothing has changed. */
  async save(standing: Standing): Promise<void> {
    const { metadata, target, signal } = this;
    const text = JSON.stringify(standing);
    if (text === this.saved) return;
    const write = (line: string): Promise<Piece[]> =>
      writeStream(metadata, [Buffer.from(`${line}\n`)], { target, signal });
    const head = this.head ?? (await write(JSON.stringify({ version: checkpointVersion, ...this.statement })));
    // Should this save fail, the head may be the reason.
    this.head = undefined;
    await metadata.saveCheckpoint({ pieces: [...head, ...(await write(text))] }, { signal });
    [this.head, this.saved] = [head, text];
  }
}
