// Any number of processes may finish one intent at once, and any of them may stall for any time. That is safe because
// each step is a rename that needs the job's staging folder, which is gone before the next intent is published.
import { existsSync, lstatSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import type { Intent } from "#lib/catalog/transaction.ts";
import { isAbsent, systemCode } from "#lib/errors/system.ts";
import { sync } from "#lib/volume/durable.ts";
import { removeFolder } from "./staging.ts";

export function isFinished(root: string, intent: Intent): boolean {
  return !intent.stagingFolders.some((folder) => existsSync(join(root, folder)));
}

/** Syncs each folder that holds one of the paths, directly or not, as any of them may be new. */
export async function syncFoldersAbove(root: string, paths: readonly string[]): Promise<void> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = posix.dirname(path); !folders.has(folder); folder = posix.dirname(folder)) folders.add(folder);
  }
  const tolerate = (error: unknown): void => {
    // A folder that is gone or that we may not read is none that we made, and some file systems cannot sync folders.
    if (!isAbsent(error) && !["EACCES", "EINVAL"].includes(systemCode(error) ?? "")) throw error;
  };
  for (const folder of folders) await sync(join(root, folder)).catch(tolerate);
}

export async function finishIntent(
  root: string,
  { moves, removals, trashed = [], stagingFolders }: Intent,
): Promise<void> {
  const local = (path: string): string => join(root, path);
  const exists = (path: string): boolean => lstatSync(local(path), { throwIfNoEntry: false }) !== undefined;
  const move = ({ from, to }: Intent["moves"][number]): void => {
    try {
      if (!exists(from)) return;
      mkdirSync(dirname(local(to)), { recursive: true });
      renameSync(local(from), local(to));
    } catch (error) {
      if (exists(from)) throw error;
    }
  };
  moves.forEach(move);
  for (const { from, to } of removals) {
    try {
      if (!exists(to) && !lstatSync(local(from)).isDirectory()) renameSync(local(from), local(to));
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
  }
  await syncFoldersAbove(root, [...moves.map(({ to }) => to), ...removals.flatMap(({ from, to }) => [from, to])]);
  trashed.forEach(move);
  await syncFoldersAbove(
    root,
    trashed.map(({ to }) => to),
  );
  for (const folder of stagingFolders) removeFolder(local(folder));
}
