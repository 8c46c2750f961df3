// Puts a job's record together from the metadata and the store.
import { buffer } from "node:stream/consumers";
import pMap from "p-map";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { assembleRecord, checkRecordVersion } from "#lib/history/assemble.ts";
import { type KeptTrace, type RecordBody, unpack } from "#lib/history/packed.ts";
import type { JobRecord, StoredTrace } from "#lib/history/record.ts";
import { openStreams } from "#lib/store/reader.ts";
import type { Caller } from "./call.ts";

const readsAtOnce = 8;

interface Told {
  readonly trace?: StoredTrace;
  readonly events?: RecordBody["events"];
}

async function read(
  { stream, start = 0, end = Infinity }: { stream: string; start?: number; end?: number },
  { metadata, signal }: Caller,
): Promise<Buffer | undefined> {
  const [opened] = await openStreams(metadata, [stream], signal);
  return opened && buffer(opened.read({ start, end }, signal));
}

/** Empty if its stream has gone meanwhile. */
async function fetchTrace({ inline = "", stream, checkpoint }: KeptTrace, caller: Caller): Promise<Told> {
  const place = checkpoint ?? stream;
  const bytes = place ? await read({ stream: place }, caller) : Buffer.from(inline, "base64");
  if (!bytes) return {};
  if (checkpoint) {
    const { plan, trace, events } = JSON.parse(bytes.toString());
    return { trace: trace && { ...trace, plan }, events };
  }
  const { version, trace } = await unpack<{ version: number; trace: StoredTrace }>(bytes);
  checkRecordVersion(version);
  return { trace };
}

async function fetchBody(id: string, caller: Caller): Promise<RecordBody> {
  const found = await caller.metadata.findRecord({ id }, { signal: caller.signal });
  if ("body" in found) return found.body;
  const bytes = await read(found.filed, caller);
  if (!bytes) throw notFound(`record of job ${id}`);
  return unpack(bytes);
}

export async function jobRecord({ id }: { readonly id: string }, caller: Caller): Promise<JobRecord> {
  const { traces, events, ...body } = await fetchBody(id, caller);
  checkRecordVersion(body.version);
  const told = await pMap(traces, (trace) => fetchTrace(trace, caller), { concurrency: readsAtOnce });
  return assembleRecord({
    ...body,
    statements: told.flatMap(({ trace }) => trace ?? []),
    events: [...events, ...told.flatMap((each) => each.events ?? [])],
  });
}
