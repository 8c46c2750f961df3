import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { badUsage } from "#lib/errors/codes/job.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { abandonedIn } from "#lib/volume/owner.ts";
import { storeFolderName } from "#lib/volume/path.ts";
import type { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { hasDeadHolder } from "#services/metadata/folder-files/lock.ts";
import { folderConnectors } from "./connections.ts";

export const unpublishedFolder = `/${storeFolderName}/unpublished`;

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
  const { root } = store.volume;
  for (const file of abandonedIn(join(root, unpublishedFolder)))
    await (await import("./publishing.ts")).finishAbandoned(file, folderConnectors(root));
  if (!hasDeadHolder(store.volume.root)) return;
  const { FolderFiles } = await import("#services/metadata/folder-files/folder-files.ts");
  await new FolderFiles(store.volume).recover();
}
