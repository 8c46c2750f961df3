import { createReadStream, readdirSync, type Stats, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix, resolve } from "node:path";
import { rereadable } from "#lib/client/upload.ts";
import { pathOf } from "#lib/connectors/paths.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { cannotRead } from "#lib/errors/codes/store.ts";
import { reasonOf } from "#lib/errors/system.ts";
import type { Bytes } from "#lib/http/request.ts";
import { isReservedName } from "#lib/volume/path.ts";
import type { ReportFlags } from "../../output/report.ts";
import { note } from "../../output/streams.ts";
import { openFiles } from "../../place.ts";
import { destinations, filesAmong, nameOf, replacing, sourcesAndTarget } from "./paths.ts";
import { announce, type Copy, smallFileBytes, transfer } from "./transfer.ts";

/** A stream is standard input or a pipe: its size is unknown, and it can be read only once. */
interface Item {
  readonly kind: "file" | "stream" | "empty folder";
  readonly local: string;
  readonly path: string;
  readonly size: number;
}

const standardInput = "-";
const chunkBytes = 2 ** 20;

function unreadable(local: string, error: unknown): never {
  throw cannotRead(resolve(local), reasonOf(error));
}

function reading<T>(local: string, read: (local: string) => T): T {
  try {
    return read(local);
  } catch (error) {
    return unreadable(local, error);
  }
}

/** Links are followed. */
function* walk(local: string, path: string, above: readonly Stats[] = []): Iterable<Item> {
  const stats = local === standardInput ? undefined : reading(local, (name) => statSync(name));
  if (stats?.isFile()) return yield { kind: "file", local, path, size: stats.size };
  if (!stats?.isDirectory()) {
    if (above.length > 0) throw cannotRead(resolve(local), "it is a pipe, socket or device, not a file");
    return yield { kind: "stream", local, path, size: 0 };
  }
  if (above.some(({ dev, ino }) => dev === stats.dev && ino === stats.ino)) {
    throw cannotRead(resolve(local), "it is a link to a folder that holds it");
  }
  const all = reading(local, (name) => readdirSync(name));
  for (const name of all.filter(isReservedName)) note(`leaving out ${join(local, name)}, which is Orrery's own`);
  const names = all.filter((name) => !isReservedName(name));
  if (names.length === 0) yield { kind: "empty folder", local, path, size: 0 };
  for (const name of names) yield* walk(resolve(local, name), posix.join(path, name), [...above, stats]);
}

async function* bytesOf(local: string): AsyncIterable<Uint8Array> {
  try {
    yield* local === standardInput ? process.stdin : createReadStream(local, { highWaterMark: chunkBytes });
  } catch (error) {
    unreadable(local, error);
  }
}

async function contentOf({ kind, local, size }: Item, metered: (bytes: Bytes) => Bytes): Promise<Bytes> {
  if (kind === "stream") return metered(bytesOf(local));
  if (size > smallFileBytes) return rereadable(() => metered(bytesOf(local)));
  return [await readFile(local).catch((error) => unreadable(local, error))];
}

export async function put(paths: string[], flags: ReportFlags & { expire?: number }): Promise<void> {
  const { sources, target } = sourcesAndTarget(paths);
  const files = await openFiles(flags);
  const found = await files.stat(target);
  const tops = destinations(sources.map(nameOf), target, found?.kind === "folder").map(pathOf);
  if (sources.includes(standardInput) && tops[0] !== pathOf(target)) {
    throw badUsage("standard input has no name, so give the whole path of the file");
  }
  // All sources are found first, so that a mistake among them copies nothing.
  const items = sources.flatMap((local, at) => [...walk(local, tops[at] ?? target)]);

  const replaced = await filesAmong(files, found ? tops : [], new Set(items.map(({ path }) => path)));
  announce(replaced.map((path) => replacing(files, path)));

  for (const { kind, path } of items) if (kind === "empty folder") await files.makeFolder(path);
  const copyOf = (item: Item): Copy => ({
    size: item.size,
    run: async (metered, signal) =>
      files.write(item.path, await contentOf(item, metered), { overwrite: true, lifetimeMs: flags.expire, signal }),
  });
  await transfer(items.filter(({ kind }) => kind !== "empty folder").map(copyOf), flags);
}
