// The bytes that a mirror has received and does not show yet. They lie in no folder.
import { present } from "#lib/errors/assert.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { joinPieces, lengthOf, type Piece, slicePieces } from "#lib/store/layout.ts";
import type { Context } from "../context.ts";
import { countUses } from "../extents.ts";
import type { Entry, Mirror } from "../rows.ts";
import type { State } from "../state.ts";
import { checkPieces, destroy, newStream } from "../tree.ts";

/** A piece of this size is never written again. */
const settledBytes = 8 * 2 ** 20;

export function shownCopy(state: State, { id }: Mirror, version: string): Entry | undefined {
  return state.tables.entries.get(state.shownCopies.of(id).get(version) ?? "");
}

export function stagedCopy(state: State, { id }: Mirror, version: string): Entry | undefined {
  return state.tables.entries.get(state.stagedCopies.of(id).get(version) ?? "");
}

/** All that has arrived of a version, from its first byte on. */
export function receivedPieces(state: State, mirror: Mirror, version: string): readonly Piece[] {
  const shown = shownCopy(state, mirror, version)?.pieces ?? [];
  const { pieces, copy } = stagedCopy(state, mirror, version) ?? {};
  return pieces ? joinPieces(slicePieces(shown, 0, present(copy?.stagedAt)), pieces) : shown;
}

/**
 * Each part is an extent, so a file that grows a little in every round would soon have too many. Like the digits of a
 * counter, a small piece is merged with those after it once they are as long as it is.
 */
export function piecesToMerge(pieces: readonly Piece[], added: number): Piece[] {
  let after = added;
  const last = pieces.findLastIndex(({ length }) => {
    after += length;
    return length >= settledBytes || length > after - length;
  });
  return pieces.slice(last + 1);
}

export function withPieces(state: State, entry: Entry, pieces: readonly Piece[]): Entry {
  countUses(state, pieces, 1);
  countUses(state, entry.pieces ?? [], -1);
  return state.tables.entries.set({ ...entry, pieces });
}

/** A version's bytes never change, so a part may overlap what has arrived, whichever runner sent that. */
export function stage(context: Context, mirror: Mirror, version: string, start: number, pieces: Piece[]): number {
  const { state } = context;
  const received = receivedPieces(state, mirror, version);
  const [had, end] = [lengthOf(received), start + lengthOf(pieces)];
  if (start > had) throw badRequest(`a part begins at ${start}, and only ${had} bytes of its file have arrived`);
  if (end <= had) return 0;
  const all = joinPieces(slicePieces(received, 0, start), pieces);
  checkPieces(`a file of the mirror "${mirror.name}"`, all.length);
  const entry = stagedCopy(state, mirror, version) ?? newStream(context, `mirror ${mirror.name}`, []);
  const stagedAt = Math.min(start, entry.copy?.stagedAt ?? start);
  withPieces(state, { ...entry, copy: { mirror: mirror.id, version, stagedAt } }, slicePieces(all, stagedAt, end));
  return end - had;
}

export function clearStaged(state: State, { id }: Mirror): void {
  for (const entry of [...state.stagedCopies.of(id).values()]) destroy(state, present(state.tables.entries.get(entry)));
}
