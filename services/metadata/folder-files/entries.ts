// Looking at a plain folder. Links are followed, as a job follows them.
import { type BigIntStats, lstatSync, readdirSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, posix } from "node:path";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import { cannotRead } from "#lib/errors/codes/store.ts";
import { isAbsent, reasonOf, systemCode } from "#lib/errors/system.ts";
import type { FileInfo, Files, ReadOptions } from "#lib/volume/files.ts";
import { isReservedName } from "#lib/volume/path.ts";

const chunkBytes = 2 ** 20;

export function infoOf(path: string, stats: BigIntStats): FileInfo {
  const modified = Number(stats.mtimeMs);
  if (stats.isDirectory()) return { kind: "folder", path, size: 0, modified };
  const version = [stats.ino, stats.size, stats.mtimeNs].map((part) => part.toString(36)).join("-");
  return { kind: "file", path, size: Number(stats.size), modified, version };
}

function readError(local: string, error: unknown): unknown {
  return systemCode(error) ? cannotRead(local, reasonOf(error)) : error;
}

/** A broken link counts as a file, so that it can be seen and removed. */
function statsOf(local: string): BigIntStats | undefined {
  for (const stat of [statSync, lstatSync]) {
    try {
      return stat(local, { bigint: true });
    } catch (error) {
      if (!isAbsent(error) && systemCode(error) !== "ELOOP") throw readError(local, error);
    }
  }
  return undefined;
}

export function entryAt(root: string, path: string): FileInfo | undefined {
  const stats = statsOf(join(root, path));
  return stats && infoOf(path, stats);
}

export function existingAt(root: string, path: string): FileInfo {
  const info = entryAt(root, path);
  if (!info) throw notFound(`file or folder ${join(root, path)}`);
  return info;
}

function namesIn(local: string): string[] {
  try {
    return readdirSync(local).filter((name) => !isReservedName(name));
  } catch (error) {
    throw readError(local, error);
  }
}

/** A link to a folder that holds it is listed, and not entered. */
export function* entriesIn(root: string, folder: string, recursive: boolean, above: string[] = []): Iterable<FileInfo> {
  const { dev, ino } = statsOf(join(root, folder)) ?? {};
  const identity = `${dev}:${ino}`;
  if (above.includes(identity)) return;
  for (const name of namesIn(join(root, folder)).sort()) {
    const path = posix.join(folder, name);
    const info = entryAt(root, path);
    if (!info && name.includes("\ufffd")) throw cannotRead(join(root, path), "its name is not UTF-8");
    if (info) yield info;
    if (recursive && info?.kind === "folder") yield* entriesIn(root, path, true, [...above, identity]);
  }
}

export async function readAt(root: string, path: string, options: ReadOptions = {}): ReturnType<Files["read"]> {
  const local = join(root, path);
  const seen = statsOf(local);
  if (!seen) throw notFound(`file ${local}`);
  if (!seen.isFile()) {
    throw cannotRead(local, seen.isDirectory() ? "it is a folder" : "it is a broken link, pipe, socket or device");
  }
  const handle = await open(local).catch((error) => Promise.reject(readError(local, error)));
  const info = infoOf(path, await handle.stat({ bigint: true }));
  const end = Math.min(options.end ?? info.size, info.size);
  async function* bytes(): AsyncIterable<Uint8Array> {
    try {
      for (let at = options.start ?? 0; at < end; ) {
        const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, end - at));
        const { bytesRead } = await handle.read(chunk, 0, chunk.length, at);
        if (options.signal?.aborted) throw cancelled();
        if (bytesRead === 0) throw fileChanged(local);
        at += bytesRead;
        yield chunk.subarray(0, bytesRead);
      }
    } catch (error) {
      throw readError(local, error);
    } finally {
      await handle.close();
    }
  }
  return { info, bytes: bytes() };
}
