// Finds the structured streams that an erasure names.
import { buffer } from "node:stream/consumers";
import { namesRemote } from "#lib/connectors/files.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { damagedFile } from "#lib/errors/codes/data.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { decodeFooter, magic, trailerBytes } from "#lib/formats/parquet/metadata.ts";
import { parseDescription, type StreamDescription } from "#lib/formats/structured/description.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";
import { isWithin, normalizePath } from "#lib/volume/path.ts";
import { isStreamPath } from "#services/compiler/files/streams.ts";
import type { Site } from "./site.ts";
import { columnAmong, requireColumn } from "./tables.ts";

export interface Stream extends StreamDescription {
  readonly path: string;
}

export interface ChosenStreams {
  readonly streams: readonly Stream[];
  /** Theirs, and those of streams that are only in the trash. */
  readonly paths: readonly string[];
}

async function describeStream({ path, size }: FileInfo, files: Files): Promise<Stream> {
  const name = files.describe(path);
  const tail = async (length: number): Promise<Buffer> =>
    buffer((await files.read(path, { start: Math.max(0, size - length), end: size })).bytes);
  const trailer = await tail(trailerBytes);
  if (trailer.toString("latin1", 4) !== magic || trailer.readUInt32LE() > size)
    throw damagedFile(name, "a structured stream", "it has no footer");
  const footer = (await tail(trailer.readUInt32LE() + trailerBytes)).subarray(0, -trailerBytes);
  return { ...parseDescription(decodeFooter(footer, name).own, name), path };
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
      site.checkReplaceable(stream.path);
      streams.set(stream.path, stream);
    }
    const others = new Set(found.filter(({ path }) => !streams.has(path)).map(({ path }) => path));
    for (const { path } of [...fitting, ...old]) if (!others.has(path)) paths.add(path);
  }
  return { streams: [...streams.values()], paths: [...paths] };
}
