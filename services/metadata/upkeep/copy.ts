import { type Nodes, timeFor } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import type { Move } from "./plan-copies.ts";

/** Each step is a record, so that any number of replicas may be at this at once, or die halfway. */
export async function carryOut({ extent: planned, to, from }: Move, replica: Replica, nodes: Nodes): Promise<void> {
  const { id, copy: abandoned } = planned;
  if (abandoned) await replica.propose("endCopy", { extent: id, ...abandoned, made: false });
  if (to !== undefined) {
    if (!nodes.members.isLive(to)) return;
    const forMs = timeFor(planned.length);
    const generation = await replica.propose("beginCopy", { extent: id, node: to, forMs });
    // Only now is its length final.
    const extent = replica.state.tables.extents.get(id);
    if (generation === undefined || !extent) return;
    const pull = { source: nodes.access(extent, "read"), length: extent.length, generation };
    let made = false;
    try {
      await nodes.ask(to, (node, options) => node.pull(pull, options), forMs);
      made = true;
    } finally {
      await replica.propose("endCopy", { extent: id, node: to, generation, made });
    }
  }
  const generation = from === undefined ? undefined : planned.replicas[from];
  if (from !== undefined && generation !== undefined) {
    await replica.propose("dropReplica", { extent: id, node: from, generation, keep: nodes.copies });
  }
}
