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

export async function jobRecord({ id }: { readonly id: string }, { metadata, signal }: Caller): Promise<JobRecord> {
  const read = async ({ stream, start = 0, end = Infinity }: { stream: string; start?: number; end?: number }) => {
    const [opened] = await openStreams(metadata, [stream], signal);
    if (!opened) throw notFound(`record of job ${id}`);
    return buffer(opened.read({ start, end }, signal));
  };
  const traceOf = async ({ inline = "", stream, checkpoint }: KeptTrace): Promise<StoredTrace[]> => {
    if (checkpoint) {
      const { plan, trace } = JSON.parse((await read({ stream: checkpoint })).toString());
      return trace ? [{ ...trace, plan }] : [];
    }
    const bytes = stream ? await read({ stream }) : Buffer.from(inline, "base64");
    const { version, trace } = await unpack<{ version: number; trace: StoredTrace }>(bytes);
    checkRecordVersion(version);
    return [trace];
  };
  const found = await metadata.findRecord({ id }, { signal });
  const { traces, ...body } = "body" in found ? found.body : await unpack<RecordBody>(await read(found.filed));
  checkRecordVersion(body.version);
  return assembleRecord({ ...body, statements: (await pMap(traces, traceOf, { concurrency: readsAtOnce })).flat() });
}
