// Where a stream's bytes lie.
import * as z from "zod/mini";

/** A run of an extent's bytes. A stream is a list of these. */
export const pieceSchema = z.object({
  extent: z.string(),
  start: z.int().check(z.gte(0)),
  length: z.int().check(z.gte(1)),
});
export type Piece = z.infer<typeof pieceSchema>;

/** One copy of an extent. The generation tells it from any earlier copy on the same node. */
const replicaSchema = z.object({ node: z.string(), url: z.string(), host: z.string(), generation: z.int() });
export type Replica = z.infer<typeof replicaSchema>;

/** All that it takes to read or write an extent for a while. The likeliest replica comes first. */
export const extentAccessSchema = z.object({
  extent: z.string(),
  replicas: z.array(replicaSchema),
  /** It has more replicas, on nodes that have not been heard from. */
  hasOthers: z.optional(z.boolean()),
  grant: z.string(),
});
export type ExtentAccess = z.infer<typeof extentAccessSchema>;

export const locatedPieceSchema = z.extend(pieceSchema, extentAccessSchema.shape);
export type LocatedPiece = z.infer<typeof locatedPieceSchema>;

export function lengthOf(pieces: readonly Piece[]): number {
  return pieces.reduce((total, { length }) => total + length, 0);
}

/** The pieces that hold bytes `from` up to `to` of their stream. */
export function slicePieces<P extends Piece>(pieces: readonly P[], from: number, to: number): P[] {
  const sliced: P[] = [];
  let offset = 0;
  for (const piece of pieces) {
    const [start, end] = [Math.max(from - offset, 0), Math.min(to - offset, piece.length)];
    if (start < end) sliced.push({ ...piece, start: piece.start + start, length: end - start });
    offset += piece.length;
  }
  return sliced;
}

/** End to end, with neighbours that continue one another joined. */
export function joinPieces(...lists: readonly (readonly Piece[])[]): Piece[] {
  const joined: Piece[] = [];
  for (const piece of lists.flat()) {
    const last = joined.at(-1);
    if (last?.extent !== piece.extent || last.start + last.length !== piece.start) joined.push(piece);
    else joined[joined.length - 1] = { ...last, length: last.length + piece.length };
  }
  return joined;
}
