// Writes some parts of a structured stream again, and an ending that joins them with the others.
import { randomUUID } from "node:crypto";
import { present } from "../../errors/assert.ts";
import type { Partitioning } from "../../plan/clustering.ts";
import type { CodeColumn } from "../../plan/job-plan.ts";
import { editOf, type OutputPart } from "../../plan/output.ts";
import type { FileIo } from "../file-io.ts";
import { footersOfParts } from "../parquet/merge.ts";
import { decodeFooter, fetchFooter } from "../parquet/metadata.ts";
import { parseDescription, type StreamDescription } from "./description.ts";
import {
  addNote,
  affinityOf,
  type Destination,
  type NotedPart,
  numberedShares,
  readNotes,
  startNotes,
  writeEndingOf,
  writeShare,
} from "./write.ts";

export async function writeEditedParts(
  select: string,
  columns: readonly CodeColumn[],
  destination: Destination,
  io: FileIo,
): Promise<OutputPart[]> {
  const { partitions } = present(editOf(destination.output));
  const parts: OutputPart[] = [];
  await startNotes(destination, io);
  for await (const { number: place, ...share } of numberedShares(select, columns, destination, io)) {
    if (place < 0) await addNote({ place: -1 - place, rows: 0, bytes: 0, footer: Buffer.alloc(0) }, destination, io);
    else
      parts.push(
        ...(await writeShare({ ...share, place, partition: partitions[place] ?? undefined }, columns, destination, io)),
      );
  }
  return parts;
}

/** A range that is written again begins at its lowest key, since its old bound may be the key of a row that has gone. */
function rebounded(
  partitioning: Partitioning | undefined,
  old: StreamDescription["parts"],
  replaced: ReadonlyMap<number, NotedPart>,
): Partitioning | undefined {
  if (!partitioning?.bounds) return partitioning;
  let { bounds } = partitioning;
  for (const [place, { lowest }] of [...replaced].sort(([a], [b]) => b - a)) {
    const partition = present(old[place]?.partition);
    const [was, now] = [bounds[partition - 1], lowest ?? bounds[partition]];
    // The empty ranges before it have the same bound.
    bounds = bounds.flatMap((bound) => (bound === was ? (now ?? []) : bound));
  }
  if (bounds.join() === partitioning.bounds.join()) return partitioning;
  return { ...partitioning, bounds, group: `range-${randomUUID()}` };
}

/** The parts that stay as they are, and the ending. */
export async function endEdit(select: string, destination: Destination, io: FileIo): Promise<OutputPart[]> {
  const { index, output } = destination;
  const { file } = present(editOf(output));
  const [footer, name] = [await fetchFooter(file, io), io.nameOf(file)];
  const { parts: old, clustering } = parseDescription(decodeFooter(footer, name).own, name);
  // A part's new rows come after its mark, and so take its place here.
  const notes = (await readNotes(select, io)).sort((a, b) => a.rows - b.rows);
  const replaced = new Map(notes.map((note) => [present(note.place), note]));
  const footers = footersOfParts(footer, old);
  const kept: OutputPart[] = [];
  let end = 0;
  const parts = old.map((part, place): NotedPart => {
    const range = { start: end, end: end + part.bytes };
    end = range.end;
    if (!replaced.has(place))
      kept.push({
        output: index,
        location: "",
        rows: 0,
        bytes: 0,
        place,
        kept: range,
        ...affinityOf(part.partition, output),
      });
    return replaced.get(place) ?? { ...part, footer: present(footers[place]) };
  });
  const ending = await writeEndingOf(
    parts.filter(({ rows }) => rows > 0),
    { ...clustering, partitioning: rebounded(clustering.partitioning, old, replaced) },
    destination,
    io,
  );
  return [...kept, { ...ending, place: old.length }];
}
