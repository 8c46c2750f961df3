import { existsSync, statSync } from "node:fs";
import { badUsage } from "#lib/errors/codes/job.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import type { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { hasDeadHolder } from "#services/metadata/folder-files/lock.ts";

export function volumeAt(root: string): FolderVolume {
  const volume = new FolderVolume(root);
  if (!existsSync(volume.root) || !statSync(volume.root).isDirectory()) {
    throw badUsage(`the root ${volume.root} is not a folder`);
  }
  return volume;
}

/** Finishes the commit, and takes back the append, that a killed command left half done. */
export async function recoverFolder(store: FolderStore): Promise<void> {
  await store.recover();
  if (!hasDeadHolder(store.volume.root)) return;
  const { FolderFiles } = await import("#services/metadata/folder-files/folder-files.ts");
  await new FolderFiles(store.volume).recover();
}
