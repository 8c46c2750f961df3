// An append in place, since a copy would take time by the file's size and cut off others who have it open.
import { createHash } from "node:crypto";
import { createReadStream, statSync, truncateSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { sync } from "#lib/volume/durable.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { existingAt } from "./entries.ts";
import type { Lock } from "./lock.ts";
import type { Trash } from "./trash.ts";

const journalSchema = z.object({
  version: z.literal(1),
  path: z.string(),
  ino: z.string(),
  from: z.int(),
  to: z.int(),
});

const chunkBytes = 2 ** 20;

/** The lock's file says what is under way, so that the next holder can take back half an append. */
export async function appendInPlace(root: string, path: string, staged: string, lock: Lock): Promise<void> {
  const handle = await open(join(root, path), "a");
  try {
    const { ino, size } = await handle.stat({ bigint: true });
    const from = Number(size);
    const journal = { version: 1, path, ino: String(ino), from, to: from + statSync(staged).size };
    writeFileSync(lock.file, JSON.stringify(journal));
    await Promise.all([lock.file, dirname(lock.file), join(lock.file, "../..")].map(sync));
    try {
      for await (const chunk of createReadStream(staged, { highWaterMark: chunkBytes })) await handle.appendFile(chunk);
      await handle.sync();
    } catch (error) {
      await handle.truncate(from);
      throw error;
    }
  } finally {
    await handle.close();
  }
}

export async function undoTornAppend(root: string, { legacy }: Lock, trash: Trash): Promise<void> {
  // A journal that is cut short was never acted on.
  const journal = legacy.endsWith("}") ? journalSchema.parse(JSON.parse(legacy)) : undefined;
  if (!journal) return;
  const path = normalizePath(journal.path);
  const local = join(root, path);
  const stats = statSync(local, { bigint: true, throwIfNoEntry: false });
  if (!stats || String(stats.ino) !== journal.ino || stats.size <= journal.from || stats.size >= journal.to) return;
  // Another program may have written some of the tail.
  await trash.add(existingAt(root, path), "copy");
  truncateSync(local, journal.from);
  await sync(local);
}

async function digestOf(local: string, start: number, length: number): Promise<string> {
  const hash = createHash("sha256");
  if (length > 0)
    for await (const chunk of createReadStream(local, { start, end: start + length - 1 })) hash.update(chunk);
  return hash.digest("hex");
}

/** Whether the staged bytes lie in the file at this offset. */
export async function holds(local: string, offset: number, staged: string): Promise<boolean> {
  const { size } = statSync(staged);
  return (await digestOf(local, offset, size)) === (await digestOf(staged, 0, size));
}
