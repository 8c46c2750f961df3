// Moves ended jobs' records from the metadata's memory to the store, many to an extent.
import { present } from "#lib/errors/assert.ts";
import { pack, type RecordBody } from "#lib/history/packed.ts";
import { batchesOf } from "#lib/store/batches.ts";
import { bytesOfBlock } from "#lib/store/blocks.ts";
import { readBlocks } from "#lib/store/extent-reader.ts";
import { ExtentWriter, type WriterMetadata } from "#lib/store/writer.ts";
import type { Nodes } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import type { JobRecordRow } from "../state/rows.ts";
import type { State } from "../state/state.ts";
import { allocateExtent } from "./allocation.ts";

/** A virtual cluster's records are filed once they reach any of these. */
const due = { records: 200, bytes: 2 ** 18, ageMs: 3_600_000 };
const maxBytesAtOnce = 2 ** 25;
/** The manager of a job that was ended from outside has this long to hand in its last trace. */
const lastTraceMs = 5000;

function weightOf({ script, events, traces, job }: RecordBody): number {
  const texts = [script.script, ...Object.values(script.files ?? {}), ...traces.map(({ inline }) => inline)];
  const listed = 100 * (events.length + job.stages.length + job.outputs.length);
  return texts.reduce((bytes: number, text) => bytes + (typeof text === "string" ? text.length : 0), listed);
}

function dueRecords(state: State, vc: string, now: number): JobRecordRow[] {
  const records: JobRecordRow[] = [];
  let bytes = 0;
  for (const id of state.heldRecords.get(vc)) {
    const record = present(state.tables.records.get(id));
    const { job } = present(record.held);
    if (job.state !== "Succeeded" && now - present(job.ended) < lastTraceMs) continue;
    records.push(record);
    bytes += weightOf(present(record.held));
    if (bytes > maxBytesAtOnce || records.length === 10 * due.records) break;
  }
  const ageMs = now - (records[0]?.line.entry.ended ?? now);
  return records.length >= due.records || bytes >= due.bytes || ageMs >= due.ageMs ? records : [];
}

async function readStream(id: string, { tables }: State, nodes: Nodes): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (const { extent, start, length } of present(tables.entries.get(id)?.pieces)) {
    const [access, end] = [nodes.access(present(tables.extents.get(extent)), "read"), start + length];
    for await (const block of readBlocks(access, { start, end }, { link: nodes.link }))
      chunks.push(...bytesOfBlock(block, start, end));
  }
  return Buffer.concat(chunks);
}

/** The rows are all held, or all filed in one stream. */
async function file(vc: string, rows: readonly JobRecordRow[], replica: Replica, nodes: Nodes): Promise<void> {
  const actor = { claims: { use: "operator" }, vc } as const;
  const metadata: WriterMetadata = {
    allocate: (wish) => allocateExtent(wish, replica, nodes, (input) => replica.propose("allocate", input, actor)),
    seal: (input) => replica.propose("seal", input, actor),
    abandon: (input) => replica.propose("abandon", input, actor),
    // It is done long before a lease runs out.
    renew: async () => ({}),
  };
  const bodies: Buffer[] = [];
  const from = rows[0]?.filed?.stream;
  const earlier = from === undefined ? undefined : await readStream(from, replica.state, nodes);
  for (const { held, filed } of rows) {
    bodies.push(filed ? present(earlier).subarray(filed.start, filed.end) : await pack(held));
    await new Promise(setImmediate);
  }
  let end = 0;
  const records = rows.map(({ id }, at) => {
    const start = end;
    end += present(bodies[at]).length;
    return { id, start, end };
  });
  const writer = new ExtentWriter(metadata, { target: "job records", link: nodes.link });
  try {
    await replica.propose(
      "fileRecords",
      { pieces: await writer.writeAll(batchesOf(bodies)), from, isWhole: true, records },
      actor,
    );
    writer.close();
  } catch (error) {
    await writer.abandon();
    throw error;
  }
}

/** One virtual cluster's failure holds up no other's records. */
export async function fileRecords(replica: Replica, nodes: Nodes): Promise<void> {
  const failures: unknown[] = [];
  for (const vc of [...replica.state.heldRecords.keys()]) {
    const rows = dueRecords(replica.state, vc, Date.now());
    if (rows.length > 0) await file(vc, rows, replica, nodes).catch((error) => failures.push(error));
  }
  const { tables, recordsByStream } = replica.state;
  for (const { vc, recordStreams = [] } of [...tables.erasures.values()]) {
    for (const stream of recordStreams) {
      const rows = Array.from(recordsByStream.get(stream), (id) => present(tables.records.get(id)));
      if (rows.length > 0) await file(vc, rows, replica, nodes).catch((error) => failures.push(error));
    }
  }
  if (failures.length > 0) throw failures[0];
}
