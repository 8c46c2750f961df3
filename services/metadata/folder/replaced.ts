// Files that a commit replaces in a user's folder. They reach the trash as one entry, which is filled while still staged.
import { mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import type { Intent } from "#lib/catalog/transaction.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { checkUnchanged } from "#lib/plan/folder-write.ts";
import type { ReplacedFolder } from "#lib/plan/output.ts";
import type { FolderVolume } from "#lib/volume/folder-volume.ts";
import { isHidden } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { beginEntry, newEntryId, trashFolder } from "../folder-files/trash.ts";
import { destinationOf } from "./destination.ts";
import { syncFoldersAbove } from "./intent.ts";
import type { Staging } from "./staging.ts";

export interface Outdated {
  readonly removals: Intent["removals"];
  readonly trashed: Intent["moves"];
}

async function visibleFiles(volume: FolderVolume, folder: string): Promise<FileVersion[]> {
  const entries = (await volume.list(folder)).filter(({ path }) => !isHidden(posix.basename(path)));
  const found = entries.map((entry) => (entry.kind === "file" ? [entry] : visibleFiles(volume, entry.path)));
  return (await Promise.all(found)).flat();
}

export async function outdatedFiles(
  volume: FolderVolume,
  staging: Staging,
  folders: readonly ReplacedFolder[],
): Promise<Outdated> {
  const outdated: Outdated = { removals: [], trashed: [] };
  for (const replaced of folders) {
    const files = await visibleFiles(volume, replaced.folder);
    checkUnchanged(
      replaced,
      files.map(({ path }) => path),
    );
    if (files.length === 0) continue;
    const [id, size] = [newEntryId(), files.reduce((sum, file) => sum + file.size, 0)];
    const own = posix.join(staging.home, id);
    await beginEntry(join(volume.root, own), { id, kind: "folder", path: replaced.folder, size, removed: Date.now() });
    for (const { path } of files) {
      if (staging.near(destinationOf(volume, path).folder) !== staging.home)
        throw cannotWrite(volume.describe(path), "it cannot be moved to the trash, which is on another file system");
      const to = posix.join(own, "content", posix.relative(replaced.folder, path));
      mkdirSync(join(volume.root, posix.dirname(to)), { recursive: true });
      outdated.removals.push({ from: path, to });
    }
    outdated.trashed.push({ from: own, to: posix.join(trashFolder, id) });
  }
  await syncFoldersAbove(
    volume.root,
    outdated.removals.map(({ to }) => to),
  );
  return outdated;
}
