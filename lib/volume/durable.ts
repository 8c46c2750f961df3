import { writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { cannotWrite } from "../errors/codes/store.ts";
import { reasonOf, systemCode } from "../errors/system.ts";
import type { Bytes } from "../http/request.ts";

const syncStepBytes = 2 ** 26;

/** Makes a file's bytes, or a folder's entries, survive a power cut. */
export async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function writeSynced(path: string, text: string): Promise<void> {
  const handle = await open(path, "wx");
  try {
    await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Makes a new file. The disk is asked to begin early, so that the last sync has little left to wait for. */
export async function writeBytesSynced(path: string, bytes: Bytes): Promise<void> {
  try {
    const handle = await open(path, "wx");
    try {
      let [unsynced, syncing] = [0, Promise.resolve()];
      for await (const chunk of bytes) {
        // Blocking, since a chunk that waited for another thread would live long enough to cost a full collection.
        writeFileSync(handle.fd, chunk);
        unsynced += chunk.length;
        if (unsynced < syncStepBytes) continue;
        await syncing;
        [unsynced, syncing] = [0, handle.datasync()];
        syncing.catch(() => undefined);
      }
      await syncing;
      await handle.sync();
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw systemCode(error) ? cannotWrite(path, reasonOf(error)) : error;
  }
}
