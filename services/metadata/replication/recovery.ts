// Opens the metadata from its log, and rebuilds it from the extent nodes where the log has been lost.
import { needsRecovery, unavailable } from "#lib/errors/codes/cluster.ts";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { isUnavailable } from "#lib/http/request.ts";
import type { TrimmedLog } from "#lib/log/log.ts";
import { blobPrefix, parseReplicaName } from "#lib/store/node-api.ts";
import type { Nodes } from "../nodes.ts";
import type { Output } from "../state/context.ts";
import { applyRecord } from "../state/machine.ts";
import { restoreSnapshot } from "../state/snapshot.ts";
import { State } from "../state/state.ts";
import { writeSnapshot } from "./backup.ts";
import { type Blob, linesOfBlob, listBlobs, measureBlob } from "./blobs.ts";
import { proposalText, Replica, recordBody } from "./replica.ts";
import { entriesOfTail, reachOf } from "./tail.ts";

/** A new log starts this far on, so that no position or generation of the lost one is ever used again. */
const positionsPerRecovery = 2 ** 32;
const nodesWaitMs = 20_000;
const maxUnrecoveredListed = 10_000;

/** Enough nodes that some one of them holds each blob, or why there are not. */
async function survey(nodes: Nodes): Promise<Awaited<ReturnType<typeof listBlobs>> & { shortfall?: Error }> {
  const { nodeCount } = nodes.policy;
  const found = await listBlobs(nodes);
  const count = found.answered.length;
  if (count >= (nodes.members.isSettled ? nodeCount - nodes.leastCopies + 1 : nodeCount)) return found;
  return {
    ...found,
    shortfall: unavailable("the metadata", `only ${count} of ${nodeCount} extent nodes have answered`),
  };
}

/** `known` is a position that the log is known to have had. A log that is shorter must never be acted on. */
export async function openReplica(log: TrimmedLog, nodes: Nodes, known: number): Promise<Replica> {
  const halt = (reason: string): Error =>
    needsRecovery(reason).hinting("bring the log back, or run `orrery admin recover`");
  // A survey waits long for a silent node, so it tells of the time at which it began.
  const began = Date.now();
  const { blobs, answered, shortfall } = await survey(nodes);
  const awaitsNodes = answered.length < nodes.policy.nodeCount && began - nodes.members.awakeSince < nodesWaitMs;
  if (shortfall && awaitsNodes) throw shortfall;
  const reach = Math.max(known, ...(await Promise.all(blobs.map((blob) => reachOf(nodes, blob)))));
  const start = await log.start();
  if (start === undefined || (start === 0 && (await log.read(0).catch(() => [0])).length === 0)) {
    const isUsed = reach > 0 || blobs.length > 0 || nodes.live().some(({ usedBytes }) => usedBytes > 0);
    if (isUsed) throw halt("its log is gone, and the extent nodes hold data");
    if (shortfall) throw shortfall;
  }
  if (start === undefined) await log.create();
  const replica = await Replica.load(log, start ?? 0, nodes).catch((error: OrreryError) => {
    unlessDamaged(error);
    throw shortfall ?? (awaitsNodes ? unavailable("the metadata", error.message) : halt(error.message));
  });
  if (replica.state.position < reach)
    throw halt(`its log ends at record ${replica.state.position}, and once had ${reach}`);
  // A first record comes before any blob, so that an empty log beside a used node is always a lost one.
  if (replica.state.position === 0) await replica.propose("tidy", []);
  // The silent nodes may know of records that the log has lost. Reads can go on, but nothing may be deleted.
  if (shortfall) await replica.propose("holdCollection", { held: true }, { claims: { use: "operator" } });
  return replica;
}

function unlessDamaged(error: OrreryError): undefined {
  if (isUnavailable(error) || error.code === storeTooNew.code) throw error;
}

async function latestState(nodes: Nodes, blobs: readonly Blob[]): Promise<State> {
  let restored: State | undefined;
  for (const blob of blobs.filter(({ kind }) => kind === "snapshot")) {
    const length = Math.max(...(await measureBlob(nodes, blob, false)));
    restored = await restoreSnapshot(linesOfBlob(nodes, blob.name, length)).catch(unlessDamaged);
    if (restored) break;
  }
  const state = restored ?? new State();
  const replay = async (tail: Blob): Promise<void> => {
    for await (const { position, body } of entriesOfTail(nodes, tail)) {
      if (position <= state.position) continue;
      if (body) applyRecord(state, position, JSON.parse(body));
      else state.position = position;
    }
  };
  for (const tail of blobs.toReversed()) {
    if (tail.kind === "tail" && tail.position <= state.position) await replay(tail).catch(unlessDamaged);
  }
  if (state.position === 0 && blobs.some(({ position }) => position > 0))
    throw storeDamaged("every snapshot", "it cannot be read");
  return state;
}

/** Bytes that reached the nodes, and that no recovered record commits. */
async function unrecoveredIn(
  state: State,
  nodes: Nodes,
  answered: readonly string[],
): Promise<Output<"recover">["unrecovered"]> {
  const found = new Map<string, Output<"recover">["unrecovered"][number]>();
  for (const node of answered) {
    const names = (await nodes.ask(node, (client, options) => client.inventory({ prefix: "" }, options))).filter(
      (name) => {
        const extent = state.tables.extents.get(parseReplicaName(name).extent);
        return !name.startsWith(blobPrefix) && (!extent || extent.open || extent.uses === 0);
      },
    );
    const findings = await nodes.ask(node, (client, options) => client.inspect({ names, deep: false }, options));
    for (const [index, finding] of findings.entries()) {
      const { extent: id } = parseReplicaName(names[index] ?? "");
      const extent = state.tables.extents.get(id);
      const bytes = (finding?.length ?? 0) - (extent?.uses ? extent.length : 0);
      if (finding && bytes > (found.get(id)?.bytes ?? 0))
        found.set(id, { extent: id, target: finding.target, time: finding.time, bytes });
    }
  }
  return [...found.values()].sort((a, b) => b.time - a.time).slice(0, maxUnrecoveredListed);
}

/** Starts a new log from the latest state on the nodes. Nothing is collected afterwards until the operator says so. */
export async function recover(log: TrimmedLog, nodes: Nodes, force: boolean): Promise<Output<"recover">> {
  const { blobs, answered, shortfall } = await survey(nodes);
  if (shortfall && !(force && answered.length > 0)) {
    throw needsRecovery(shortfall.message).hinting("start the others, or accept a loss of their records with --force");
  }
  const state = await latestState(nodes, blobs);
  const { position, time } = state;
  const silentNodes = [...state.usage.keys()].filter((node) => !answered.includes(node)).sort();
  const unrecovered = await unrecoveredIn(state, nodes, answered);
  state.position = Math.max(position, blobs[0]?.position ?? 0) + positionsPerRecovery;
  state.adjust({ collectionHeld: true, revision: state.position, recoveries: state.settings.recoveries + 1 });
  const place = await writeSnapshot(nodes, state);
  await log.restart(state.position);
  await log.append({ position: state.position + 1, body: recordBody([proposalText("snapshot", place)]) });
  return { position, time, silentNodes, unrecovered };
}
