import { withRemoteFiles } from "#lib/connectors/files.ts";
import type { Files } from "#lib/volume/files.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { FolderFiles } from "#services/metadata/folder-files/folder-files.ts";
import { folderConnectors } from "./connections.ts";
import { recoverFolder, volumeAt } from "./root.ts";

export async function openFolderFiles(root: string): Promise<Files> {
  const volume = volumeAt(root);
  await recoverFolder(new FolderStore(volume));
  return withRemoteFiles(new FolderFiles(volume), async () => folderConnectors(volume.root));
}
