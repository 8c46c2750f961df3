import { blobPrefix, parseReplicaName, replicaName } from "#lib/store/node-api.ts";
import type { Nodes } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import { batchesOfExtents, inspect } from "./inspection.ts";

const removalsPerCall = 2000;

/**
 * Finds the replicas that a node has lost, and deletes the files that it should not have.
 *
 * A replica is in the log before its file is made, and never returns once it has left. So a file that was listed
 * before a current state was seen to lack it is garbage for good, however late the deletion comes.
 */
export async function takeCensus(
  node: string,
  replica: Replica,
  nodes: Nodes,
  backedUp: () => Promise<void>,
): Promise<void> {
  const names = new Set(await nodes.ask(node, (client, options) => client.inventory({ prefix: "" }, options)));
  const state = await replica.current();
  const { extents } = state.tables;
  const garbage = [...names].filter((name) => {
    const { extent: id, generation } = parseReplicaName(name);
    const extent = extents.get(id);
    const isCopy = extent?.copy?.node === node && extent.copy.generation === generation;
    return !name.startsWith(blobPrefix) && extent?.replicas[node] !== generation && !isCopy;
  });
  const absent: string[] = [];
  for (const extent of extents.values()) {
    const generation = extent.replicas[node];
    if (generation === undefined || extent.unsound?.includes(node)) continue;
    if (!names.has(replicaName(extent.id, generation))) absent.push(extent.id);
  }
  // They may only be newer than the listing, so the node is asked again.
  for (const batch of batchesOfExtents(state, absent)) await inspect(batch, false, replica, nodes);
  if (garbage.length === 0 || state.settings.collectionHeld) return;
  // A state that is recovered from the nodes must not name what is deleted here.
  await backedUp();
  while (garbage.length > 0) {
    const some = garbage.splice(0, removalsPerCall);
    await nodes.ask(node, (client, options) => client.remove({ names: some }, options));
  }
}
