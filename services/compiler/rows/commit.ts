import { randomUUID } from "node:crypto";
import pMap from "p-map";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { locationOf } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import type { CallOptions } from "#lib/http/rpc.ts";
import type { OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { type JobOutput, type OutputPart, rowsChangedBy, targetName } from "#lib/plan/output.ts";
import { batchesOf } from "#lib/store/batches.ts";
import { slicePieces } from "#lib/store/layout.ts";
import { ExtentWriter } from "#lib/store/writer.ts";
import type { Runtime } from "./runtime.ts";

const concurrentUploads = 4;

export interface Outcome {
  readonly plan: JobPlan;
  readonly parts: OutputParts;
}

/**
 * A new extent costs more than a small put's bytes. But an erasure must free the bytes of each part that it drops, so only
 * those of a table that gets tombstones share one: `VACUUM (PURGE)` drops them all together.
 */
function sharingExtents(parts: OutputPart[], targetOf: (part: OutputPart) => JobOutput["target"]): OutputPart[][] {
  const targets = parts.map(targetOf).map((target) => (target.kind === "table" ? target : undefined));
  const logged = new Set(
    targets.filter((target, at) => target?.tombstones && parts[at]?.rows).map((each) => each?.tableId),
  );
  const groups = new Map<unknown, OutputPart[]>();
  for (const [at, part] of parts.entries()) {
    const key = logged.has(targets[at]?.tableId) ? targets[at]?.tableId : part;
    groups.set(key, [...(groups.get(key) ?? []), part]);
  }
  return [...groups.values()];
}

/** Stores a statement's parts and commits them. Returns how many rows it changed, or an earlier try of the request did. */
export async function commitRows(
  { plan, parts }: Outcome,
  target: string,
  { metadata, runtime }: { readonly metadata: MetadataClient; readonly runtime: Runtime },
  { signal, requestId }: CallOptions,
): Promise<number> {
  const writers: ExtentWriter[] = [];
  const targetOf = ({ output }: OutputPart): JobOutput["target"] => present(plan.outputs[output]).target;
  // The commit seals the extents.
  const store = async (group: readonly OutputPart[]): Promise<OutputPart[]> => {
    const first = present(group[0]);
    const writer = new ExtentWriter(metadata, {
      target: targetName(targetOf(first)),
      affinity: first.affinity,
      signal,
    });
    writers.push(writer);
    const ends: number[] = [];
    async function* joined(): AsyncIterable<Buffer> {
      let length = 0;
      for (const part of group) {
        for await (const chunk of runtime.bytesToStore(part, targetOf(part)) ?? []) {
          length += chunk.length;
          yield chunk;
        }
        ends.push(length);
      }
    }
    const pieces = await writer.writeAll(batchesOf(joined()));
    return group.map((part, at) => ({
      ...part,
      location: locationOf(slicePieces(pieces, ends[at - 1] ?? 0, present(ends[at]))),
    }));
  };
  const attempt = randomUUID();
  let isCommitted = false;
  try {
    const all = (await pMap(sharingExtents(parts.flat(), targetOf), store, { concurrency: concurrentUploads })).flat();
    const stored = plan.outputs.map((_, at) => all.filter(({ output }) => output === at));
    const { catalogChanges, tableWrites, tableFiles } = runtime.changesOf(plan, stored);
    const count = rowsChangedBy(all, plan.outputs) ?? 0;
    const commit = { target, attempt, count, catalogChanges, tableWrites, tableFiles };
    const done = await metadata.commitRows(commit, { signal, requestId });
    isCommitted = done.attempt === attempt;
    return done.count;
  } finally {
    for (const writer of writers) {
      if (isCommitted) writer.close();
      else void writer.abandon();
    }
  }
}
