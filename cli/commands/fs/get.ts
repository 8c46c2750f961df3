import {
  closeSync,
  createWriteStream,
  lstatSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { badPath, cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";
import { abandonedIn, ownedName } from "#lib/volume/owner.ts";
import type { ReportFlags } from "../../output/report.ts";
import { openFiles } from "../../place.ts";
import { stopSignal } from "../../signals.ts";
import { destinations, existing, nameOf, sourcesAndTarget } from "./paths.ts";
import { cat } from "./read.ts";
import { announce, type Copy, transfer } from "./transfer.ts";

interface Item {
  readonly info: FileInfo;
  readonly local: string;
  /** What is there now. */
  readonly old: Stats | undefined;
}

const stagedPrefix = ".orrery-staged-file-";

function asLocalError(local: string, error: unknown): unknown {
  return systemCode(error) ? cannotWrite(local, reasonOf(error)) : error;
}

function writing<T>(local: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw asLocalError(local, error);
  }
}

/** The steps from a folder to a path that the server lists in it. None of them can lead anywhere but down. */
export function stepsBelow(folder: string, path: string): string[] {
  const prefix = folder === "/" ? folder : `${folder}/`;
  const steps = path.slice(prefix.length).split("/");
  const isOdd = (step: string): boolean => /^\.{0,2}$|\0/.test(step) || step.includes(sep);
  if (!path.startsWith(prefix) || steps.some(isOdd)) throw badPath(path, `does not lie in the folder ${folder}`);
  return steps;
}

function itemAt(info: FileInfo, local: string): Item {
  const old = writing(local, () => lstatSync(local, { throwIfNoEntry: false }));
  if (old && old.isDirectory() !== (info.kind === "folder")) {
    if (old.isSymbolicLink()) throw cannotWrite(local, "it is a link, which may lead out of the folder");
    throw cannotWrite(local, old.isDirectory() ? "it is a folder" : "it is a file, not a folder");
  }
  return { info, local, old };
}

async function* walk(files: Files, source: string, info: FileInfo, given: string): AsyncIterable<Item> {
  // A link that the user names is followed. One that only the server's names lead to is not.
  const isThere = writing(given, () => statSync(given, { throwIfNoEntry: false }));
  if (isThere && !isThere.isFile() && !isThere.isDirectory() && info.kind === "file") {
    return yield { info, local: given, old: isThere };
  }
  const top = isThere ? realpathSync(given) : resolve(given);
  yield itemAt(info, top);
  if (info.kind === "file") return;
  const folders = new Set([top]);
  for await (const entry of files.list(source, { recursive: true })) {
    const local = join(top, ...stepsBelow(info.path, entry.path));
    if (!folders.has(dirname(local))) throw badPath(entry.path, "is listed without its folder");
    if (entry.kind === "folder") folders.add(local);
    yield itemAt(entry, local);
  }
}

/** Writes block, since a chunk that waited for another thread would live long enough to cost a full collection. */
async function replace({ local, old }: Item, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const aside = join(dirname(local), ownedName(stagedPrefix));
  const descriptor = openSync(aside, "wx", old?.isFile() ? old.mode & 0o777 : undefined);
  try {
    try {
      for await (const chunk of bytes) writeFileSync(descriptor, chunk);
    } finally {
      closeSync(descriptor);
    }
    renameSync(aside, local);
  } catch (error) {
    rmSync(aside, { force: true });
    throw error;
  }
}

function copyOf(files: Files, item: Item): Copy {
  const { info, local, old } = item;
  // A device or pipe, such as /dev/null, is written to and never replaced.
  const isSpecial = old !== undefined && !old.isFile() && !old.isSymbolicLink();
  return {
    size: info.size,
    async run(metered, signal) {
      const { info: read, bytes } = await files.read(info.path, { signal });
      try {
        await (isSpecial ? pipeline(metered(bytes), createWriteStream(local)) : replace(item, metered(bytes)));
      } catch (error) {
        throw asLocalError(local, error);
      }
      return read;
    },
  };
}

export async function get(paths: string[], flags: ReportFlags): Promise<void> {
  const { sources, target } = sourcesAndTarget(paths);
  if (target === "-") return cat(sources, flags);
  const files = await openFiles(flags);
  const isFolder = writing(target, () => statSync(target, { throwIfNoEntry: false }))?.isDirectory() ?? false;
  const tops = destinations(sources.map(nameOf), target, isFolder);
  const items: Item[] = [];
  for (const [at, source] of sources.entries()) {
    for await (const item of walk(files, source, await existing(files, source), tops[at] ?? target)) items.push(item);
  }
  announce(items.filter(({ old }) => old?.isFile()).map(({ local }) => `replacing ${local}`));

  const folders = new Set(items.map(({ info, local }) => (info.kind === "folder" ? local : dirname(local))));
  for (const folder of folders) {
    writing(folder, () => {
      mkdirSync(folder, { recursive: true });
      for (const leftover of abandonedIn(folder, stagedPrefix)) rmSync(leftover, { force: true });
    });
  }
  const copies = items.filter(({ info }) => info.kind === "file").map((item) => copyOf(files, item));
  await transfer(copies, flags, stopSignal());
}
