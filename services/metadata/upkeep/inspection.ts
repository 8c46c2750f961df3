// Compares what the nodes hold with what they should. The scrubber, the census and `orrery fs check` all use it.
import pMap from "p-map";
import { replicaName } from "#lib/store/node-api.ts";
import type { Health } from "#lib/volume/files.ts";
import { type Nodes, timeFor } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import type { ReplicaId } from "../state/extents.ts";
import type { Extent } from "../state/rows.ts";
import type { State } from "../state/state.ts";

export type Verdicts = Health["problems"][number]["replicas"];

const batchLimits = { extents: 500, bytes: 64 * 2 ** 20 };

/** Those that have bytes, each as it stands when its turn comes, since replicas move. */
export function* batchesOfExtents(state: State, ids: Iterable<string>): Generator<Extent[]> {
  let [batch, bytes]: [Extent[], number] = [[], 0];
  for (const id of ids) {
    const extent = state.tables.extents.get(id);
    if (!extent?.length) continue;
    bytes += extent.length;
    if (batch.push(extent) < batchLimits.extents && bytes < batchLimits.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** The verdicts on each extent's replicas. Those that are damaged or missing are marked for repair. */
export async function inspect(
  extents: readonly Extent[],
  deep: boolean,
  replica: Replica,
  nodes: Nodes,
): Promise<Verdicts[]> {
  const verdicts = extents.map((): Verdicts => []);
  const unsound: ReplicaId[] = [];
  const ask = async (node: string): Promise<void> => {
    const held = extents.flatMap((extent, index) => {
      const generation = extent.replicas[node];
      return generation === undefined ? [] : { extent, index, generation };
    });
    const names = held.map(({ extent, generation }) => replicaName(extent.id, generation));
    const bytes = held.reduce((total, { extent }) => total + extent.length, 0);
    const findings = await nodes
      .ask(node, (client, options) => client.inspect({ names, deep }, options), timeFor(bytes))
      .catch(() => undefined);
    for (const [at, { extent, index, generation }] of held.entries()) {
      const finding = findings?.[at];
      const isMarked = extent.unsound?.includes(node);
      const state = !findings
        ? "unreachable"
        : !finding
          ? "missing"
          : finding.length < extent.length || isMarked
            ? "damaged"
            : "sound";
      verdicts[index]?.push({ node, state });
      if (findings && state !== "sound" && !isMarked) unsound.push({ extent: extent.id, node, generation });
    }
  };
  await pMap(new Set(extents.flatMap(({ replicas }) => Object.keys(replicas))), ask);
  if (unsound.length > 0) await replica.propose("markUnsound", unsound);
  return verdicts;
}
