import type { Files } from "#lib/volume/files.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { FolderFiles } from "#services/metadata/folder-files/folder-files.ts";
import { recoverFolder, volumeAt } from "./root.ts";

export async function openFolderFiles(root: string): Promise<Files> {
  const volume = volumeAt(root);
  await recoverFolder(new FolderStore(volume));
  return new FolderFiles(volume);
}
