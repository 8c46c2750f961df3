// Finding structured streams, and writing one again in its own layout.
import { buffer } from "node:stream/consumers";
import { namesRemote } from "#lib/connectors/files.ts";
import { present } from "#lib/errors/assert.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { damagedFile } from "#lib/errors/codes/data.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { decodeFooter, magic, trailerBytes } from "#lib/formats/parquet/metadata.ts";
import { parseDescription, type StreamDescription } from "#lib/formats/structured/description.ts";
import type { Field } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";
import { isWithin, normalizePath } from "#lib/volume/path.ts";
import { scopeName } from "#services/compiler/dump/spelling.ts";
import { isStreamPath } from "#services/compiler/files/streams.ts";
import type { Site } from "./site.ts";
import { columnAmong, requireColumn } from "./tables.ts";

export interface Stream extends StreamDescription {
  readonly path: string;
  readonly expires: number | undefined;
}

export interface ChosenStreams {
  readonly streams: readonly Stream[];
  /** Theirs, and those of streams that are only in the trash. */
  readonly paths: readonly string[];
}

async function describeStream({ path, size, expires }: FileInfo, files: Files): Promise<Stream> {
  const name = files.describe(path);
  const tail = async (length: number): Promise<Buffer> =>
    buffer((await files.read(path, { start: Math.max(0, size - length), end: size })).bytes);
  const trailer = await tail(trailerBytes);
  if (trailer.toString("latin1", 4) !== magic || trailer.readUInt32LE() > size)
    throw damagedFile(name, "a structured stream", "it has no footer");
  const footer = (await tail(trailer.readUInt32LE() + trailerBytes)).subarray(0, -trailerBytes);
  return { ...parseDescription(decodeFooter(footer, name).own, name), path, expires };
}

export async function chooseStreams(given: readonly string[], column: string, site: Site): Promise<ChosenStreams> {
  const { files } = site;
  const trashed = (await files.listTrash()).filter(({ kind, path }) => kind === "file" && isStreamPath(path));
  const [streams, paths] = [new Map<string, Stream>(), new Set<string>()];
  for (const written of given) {
    if (namesRemote(written)) throw notSupported(`erasing from another system's file, such as ${written},`);
    const top = normalizePath(written);
    const [info, name] = [await files.stat(top), files.describe(top)];
    if (info?.kind === "file" && !isStreamPath(top))
      throw badUsage(`${name} does not end in .ss`).hinting(
        "only structured streams are erased from; rename it if it is one",
      );
    const found: Stream[] = [];
    for await (const each of info ? files.list(top, { recursive: true }) : [])
      if (each.kind === "file" && isStreamPath(each.path)) found.push(await describeStream(each, files));
    const old = trashed.filter(({ path }) => isWithin(path, top));
    if (found.length + old.length === 0) throw notFound(`structured stream at ${name}`);
    const fitting = found.filter(({ fields }) => columnAmong(fields, column));
    if (found[0] && fitting.length === 0) requireColumn(found[0].fields, column, name);
    for (const stream of fitting) {
      // SCOPE would read such a path as a pattern.
      if (/[{}%]/.test(stream.path)) throw notSupported(`erasing from ${stream.path}, whose path has a brace or %,`);
      site.checkReplaceable(stream.path);
      streams.set(stream.path, stream);
    }
    const others = new Set(found.filter(({ path }) => !streams.has(path)).map(({ path }) => path));
    for (const { path } of [...fitting, ...old]) if (!others.has(path)) paths.add(path);
  }
  return { streams: [...streams.values()], paths: [...paths] };
}

/** Ranges are sampled anew, since their bounds are keys of rows that may now go. */
function layoutOf({ fields, clustering: { partitioning, sortedBy }, expires }: Stream): string[] {
  const nameOf = (at: number): string => scopeName(present(fields[at]).name);
  const order = sortedBy.map(({ field, descending }) => `${nameOf(field)} ${descending ? "DESC" : "ASC"}`);
  const days = expires && Math.min(Math.max(expires - Date.now(), 1000) / 86_400_000, 36_500);
  return [
    partitioning && `${partitioning.kind.toUpperCase()} CLUSTERED BY ${partitioning.keys.map(nameOf).join(", ")}`,
    order.length > 0 && `SORTED BY ${order.join(", ")}`,
    partitioning && `INTO ${partitioning.partitions}`,
    days && `WITH STREAMEXPIRY "${days.toFixed(8)}"`,
  ].filter((clause) => typeof clause === "string");
}

/** `list` is the path of the subjects' file. */
export function rewritingScript(stream: Stream, { name, type }: Field, list: string): string {
  const path = JSON.stringify(stream.path);
  return `@subjects = EXTRACT subject ${typeName(type, "scope")} FROM "${list}" USING Extractors.Json();
@kept = SELECT r.* FROM SSTREAM ${path} AS r ANTISEMIJOIN @subjects AS s ON r.${scopeName(name)} == s.subject;
OUTPUT @kept TO SSTREAM ${[path, ...layoutOf(stream)].join(" ")};`;
}
