// Where the parts that an edit keeps of a stream are to lie: in the extents that they have, if nothing that goes lies there too.
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { present } from "#lib/errors/assert.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { editOf, type JobOutput, type OutputPart } from "#lib/plan/output.ts";
import { type Piece, slicePieces } from "#lib/store/layout.ts";
import { type OpenStream, openStreams } from "#lib/store/reader.ts";
import { type WriterOptions, writeStream } from "#lib/store/writer.ts";

export type Keeper = (part: OutputPart, options: WriterOptions) => Promise<Piece[]>;

interface Edited {
  readonly stream: OpenStream;
  /** The extents that hold bytes which go. Deleted rows must not stay on the nodes for a neighbour's sake. */
  readonly doomed: ReadonlySet<string>;
}

/** One vertex has all of an output's kept parts, in their order. */
export function keeperOf(
  parts: readonly OutputPart[],
  outputs: readonly JobOutput[],
  metadata: MetadataClient,
  signal: AbortSignal,
): Keeper {
  const open = async (output: number): Promise<Edited> => {
    const { file } = present(editOf(present(outputs[output])));
    const [stream] = await openStreams(metadata, [file.version], signal);
    if (!stream) throw inputChanged(file.path);
    const kept = parts.flatMap((part) => (part.output === output ? (part.kept ?? []) : []));
    const gaps = [0, ...kept.map(({ end }) => end)].flatMap((start, at) =>
      slicePieces(stream.pieces, start, kept[at]?.start ?? file.size),
    );
    return { stream, doomed: new Set(gaps.map(({ extent }) => extent)) };
  };
  const opened = new Map<number, Promise<Edited>>();
  return async ({ output, kept }, options) => {
    opened.set(output, opened.get(output) ?? open(output));
    const [{ stream, doomed }, range] = [await present(opened.get(output)), present(kept)];
    const pieces = slicePieces(stream.pieces, range.start, range.end);
    if (pieces.some(({ extent }) => doomed.has(extent)))
      return writeStream(metadata, stream.read(range, signal), options);
    return pieces.map(({ extent, start, length }) => ({ extent, start, length }));
  };
}
