// The life of an extent: allocated, committed piece by piece, sealed, copied, and dropped.
import { present } from "#lib/errors/assert.ts";
import { extentSealed } from "#lib/errors/codes/cluster.ts";
import type { Piece } from "#lib/store/layout.ts";
import { leaseMs } from "#lib/store/writer.ts";
import type { Caller } from "./authority.ts";
import { type Context, command, type Input } from "./context.ts";
import { checkUncommitted } from "./quota.ts";
import type { Extent } from "./rows.ts";
import type { State } from "./state.ts";

function store(state: State, extent: Extent): void {
  if (extent.uses > 0 || extent.owner !== undefined) state.tables.extents.set(extent);
  else {
    state.tables.extents.delete(extent.id);
    state.drops++;
  }
}

function ownedBy(state: State, { vc, job }: Caller, id: string): Extent | undefined {
  const extent = state.tables.extents.get(id);
  return extent?.vc === vc && (job ? extent.owner === job.id : typeof extent.owner === "number") ? extent : undefined;
}

/** After this, nothing more of the extent can be committed. */
export function disown(state: State, id: string): void {
  const extent = state.tables.extents.get(id);
  if (extent) store(state, { ...extent, owner: undefined, open: undefined });
}

/** Takes a writer's word that every replica has synced these pieces. */
export function accept({ state, caller }: Context, pieces: readonly Piece[]): void {
  for (const { extent: id, start, length } of pieces) {
    const extent = ownedBy(state, caller, id);
    if (!extent || (!extent.open && start + length > extent.length)) throw extentSealed(id);
    store(state, { ...extent, length: Math.max(extent.length, start + length) });
  }
}

export function countUses(state: State, pieces: readonly Piece[], change: 1 | -1): void {
  for (const piece of pieces) {
    const extent = present(state.tables.extents.get(piece.extent));
    store(state, { ...extent, uses: extent.uses + change });
  }
}

function withReplicas(extent: Extent, replicas: Extent["replicas"], replaced?: string): Extent {
  const unsound = extent.unsound?.filter((node) => node !== replaced && node in replicas);
  return { ...extent, replicas, unsound: unsound?.length ? unsound : undefined };
}

export interface ReplicaId {
  readonly extent: string;
  readonly node: string;
  readonly generation: number;
}

/** Drops a replica, unless that would leave fewer than `keep` sound ones. */
function shed(state: State, extent: Extent, { node, generation }: Omit<ReplicaId, "extent">, keep: number): void {
  const { [node]: found, ...others } = extent.replicas;
  const rest = withReplicas(extent, others);
  if (found !== generation || Object.keys(others).length - (rest.unsound?.length ?? 0) < keep) return;
  store(state, { ...rest, open: undefined });
  state.drops++;
}

export const extentCommands = {
  allocate: command(
    "upload",
    (input: { id: string; nodes: string[]; affinity?: string | undefined }, { state, caller }) => {
      const { id, nodes, affinity } = input;
      checkUncommitted(state, caller.vc);
      const replicas = Object.fromEntries(nodes.toSorted().map((node) => [node, 0]));
      const owner = caller.job?.id ?? state.time + leaseMs;
      store(state, { id, vc: caller.vc, replicas, length: 0, uses: 0, open: true, owner, affinity });
      return id;
    },
  ),

  renew: command("upload", ({ extents }: Input<"renew">, { state, caller }) => {
    const held = extents.flatMap((id) => ownedBy(state, caller, id) ?? []);
    if (!caller.job) for (const extent of held) store(state, { ...extent, owner: state.time + leaseMs });
    return held.flatMap(({ id, open }) => (open ? id : []));
  }),

  seal: command("upload", ({ extent: id, length }: Input<"seal">, { state, caller }) => {
    const extent = ownedBy(state, caller, id);
    if (extent?.open) store(state, { ...extent, open: undefined, length: Math.max(extent.length, length) });
    if (extent && length === 0) disown(state, id);
    return {};
  }),

  abandon: command("upload", ({ extents }: Input<"abandon">, { state, caller }) => {
    for (const id of extents) if (ownedBy(state, caller, id)) disown(state, id);
    return {};
  }),

  markUnsound: command("upkeep", (replicas: ReplicaId[], { state }) => {
    for (const { extent: id, node, generation } of replicas) {
      const extent = state.tables.extents.get(id);
      if (extent?.replicas[node] !== generation || extent.unsound?.includes(node)) continue;
      store(state, { ...extent, open: undefined, unsound: [...(extent.unsound ?? []), node] });
    }
  }),

  /** Seals the extent, so that the copy misses nothing, and names the copy, so that nobody takes it for garbage. */
  beginCopy: command(
    "upkeep",
    ({ extent: id, node, forMs }: { extent: string; node: string; forMs: number }, { state }) => {
      const extent = state.tables.extents.get(id);
      if (!extent || extent.length === 0 || (extent.copy && extent.copy.until > state.time)) return undefined;
      const copy = { node, generation: state.position, until: state.time + forMs };
      store(state, { ...extent, open: undefined, copy });
      return copy.generation;
    },
  ),

  endCopy: command("upkeep", (input: ReplicaId & { made: boolean }, { state }) => {
    const extent = state.tables.extents.get(input.extent);
    const { node, generation } = input;
    if (extent?.copy?.generation !== generation || extent.copy.node !== node) return;
    const next = input.made ? withReplicas(extent, { ...extent.replicas, [node]: generation }, node) : extent;
    store(state, { ...next, copy: undefined });
    state.drops++;
  }),

  dropReplica: command("upkeep", (input: ReplicaId & { keep: number }, { state }) => {
    const extent = state.tables.extents.get(input.extent);
    if (extent) shed(state, extent, input, input.keep);
  }),
};
