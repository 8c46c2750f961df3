import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { maxInlineLength, pack, type SentTrace } from "#lib/history/packed.ts";
import type { StoredTrace } from "#lib/history/record.ts";
import { touchedBy } from "#lib/history/search.ts";
import { jobRecordVersion } from "#lib/history/version.ts";
import { batchesOf } from "#lib/store/batches.ts";
import { ExtentWriter } from "#lib/store/writer.ts";
import { log } from "#lib/telemetry/log.ts";

const storePatienceMs = 5000;

/** A small trace travels with the statement's outcome, and costs no call of its own. Never fails. */
export async function handIn(
  trace: StoredTrace,
  isCommitted: boolean,
  store: MetadataClient | undefined,
): Promise<SentTrace> {
  const sent = { index: trace.index, ...touchedBy(trace.plan, isCommitted) };
  const signal = (): AbortSignal => AbortSignal.timeout(storePatienceMs);
  let writer: ExtentWriter | undefined;
  try {
    const bytes = await pack({ version: jobRecordVersion, trace });
    if (bytes.length <= 0.75 * maxInlineLength) return { ...sent, inline: bytes.toString("base64") };
    // It is not sealed, since until its commit it would then count against the quota.
    writer = store && new ExtentWriter(store, { target: "a job's trace", signal: signal() });
    return { ...sent, pieces: await writer?.writeAll(batchesOf([bytes])) };
  } catch (error) {
    log.warn(`a job's trace could not be saved: ${(error as Error).message}`);
    return sent;
  } finally {
    writer?.close();
  }
}
