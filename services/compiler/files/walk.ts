// Finds files on a volume, and says what is near when there are none.

import pMap from "p-map";
import { isRemote } from "#lib/connectors/paths.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { isHidden } from "#lib/volume/path.ts";
import type { Entry, FileVersion, VolumeReader } from "#lib/volume/volume.ts";

/** One step of a path: a name, a test of names, or any number of visible folders. */
export type PathStep = string | { matches(name: string): boolean } | typeof anyFolders;

export const anyFolders = Symbol("any folders");

/** Also ends a circle of symbolic links. */
const maxFolderDepth = 32;

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export async function findEntries(volume: VolumeReader, steps: readonly PathStep[]): Promise<Entry[]> {
  const visit = async (entry: Entry, index: number, depth: number): Promise<Entry[]> => {
    const step = steps[index];
    if (step === undefined || entry.kind === "file") return step === undefined ? [entry] : [];
    if (typeof step === "string") {
      const open = steps.findIndex((each, at) => at > index && typeof each !== "string");
      const names = steps.slice(index, open < 0 ? undefined : open);
      const child = await volume.stat(`${entry.path.replace(/\/$/, "")}/${names.join("/")}`);
      return child ? visit(child, index + names.length, depth) : [];
    }
    if (depth > maxFolderDepth) {
      throw limitExceeded(`the depth of folders at ${volume.describe(entry.path)}`, maxFolderDepth);
    }
    const here = step === anyFolders ? await visit(entry, index + 1, depth) : [];
    const enter = (child: Entry): Promise<Entry[]> | Entry[] => {
      const name = nameOf(child.path);
      if (step !== anyFolders) return step.matches(name) ? visit(child, index + 1, depth) : [];
      return child.kind === "folder" && !isHidden(name) ? visit(child, index, depth + 1) : [];
    };
    // In a circle of links, only going deep first soon meets the limit.
    return [
      here,
      ...(await pMap(await listed(entry.path), enter, { concurrency: isRemote(entry.path) ? 16 : 1 })),
    ].flat();
  };
  const listings = new Map<string, Promise<Entry[]>>();
  const listed = (folder: string): Promise<Entry[]> => {
    const entries = listings.get(folder) ?? volume.list(folder);
    listings.set(folder, entries);
    return entries;
  };
  return visit({ kind: "folder", path: "/" }, 0, 0);
}

export function filesAmong(entries: readonly Entry[]): FileVersion[] {
  return entries.flatMap((entry) =>
    entry.kind === "file" ? [{ path: entry.path, size: entry.size, version: entry.version }] : [],
  );
}

export function sortedByPath<T extends FileVersion>(files: readonly T[]): T[] {
  const unique = new Map(files.toReversed().map((file) => [file.path, file]));
  return [...unique.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A hint about the first step of a path that finds nothing. `written` holds the steps as the user wrote them. */
export async function hintNear(
  volume: VolumeReader,
  steps: readonly PathStep[],
  written: readonly string[],
): Promise<string | undefined> {
  let folder = "/";
  for (const [index, step] of steps.entries()) {
    const entries = await findEntries(volume, steps.slice(0, index + 1));
    const next = index < steps.length - 1 && entries.find((entry) => entry.kind === "folder");
    if (next) {
      folder = next.path;
      continue;
    }
    const names = (await volume.list(folder)).map((entry) => nameOf(entry.path));
    const near = typeof step === "string" ? didYouMean(step, names) : undefined;
    const guess = near && names.find((name) => near === `did you mean "${name}"?`);
    if (guess) return `did you mean "/${written.with(index, guess).join("/")}"?`;
    const some = names.slice(0, 5).join(", ") + (names.length > 5 ? ", ..." : "");
    return `${volume.describe(folder)} ${names.length > 0 ? `holds ${some}` : "is empty"}`;
  }
  return undefined;
}
