import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { crc32 } from "@node-rs/crc32";
import { isAbsent } from "#lib/errors/system.ts";
import type { JobOutput, OutputPart } from "#lib/plan/output.ts";
import type { ShuffleFile } from "../shuffle.ts";

export interface CheckedFile extends ShuffleFile {
  readonly checksum: number;
}

const chunkBytes = 2 ** 20;

/** Up to `size` bytes of a file. Reads synchronously, since running kernels may hold every thread of the pool. */
export async function* chunksOf(path: string, size: number): AsyncIterable<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    for (let position = 0; position < size; ) {
      if (position > 0) await setImmediate();
      const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, size - position));
      const length = readSync(descriptor, chunk, 0, chunk.length, position);
      if (length === 0) return;
      position += length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Undefined for a part that no commit names. */
export function bytesToStore(part: OutputPart, target: JobOutput["target"]): AsyncIterable<Buffer> | undefined {
  const isUnused = part.bytes === 0 || (target.kind === "table" && part.rows === 0 && !part.segment);
  return isUnused ? undefined : chunksOf(part.location, part.bytes);
}

export async function checksumOf({ path, bytes }: { readonly path: string; readonly bytes: number }): Promise<number> {
  let checksum = 0;
  for await (const chunk of chunksOf(path, bytes)) checksum = crc32(chunk, checksum);
  return checksum;
}

export async function areSound(files: readonly CheckedFile[]): Promise<boolean> {
  try {
    for (const file of files) if ((await checksumOf(file)) !== file.checksum) return false;
    return true;
  } catch (error) {
    if (isAbsent(error)) return false;
    throw error;
  }
}

export async function saveChecked(chunks: AsyncIterable<Buffer>, path: string): Promise<CheckedFile> {
  const descriptor = openSync(path, "wx");
  try {
    let [bytes, checksum] = [0, 0];
    for await (const chunk of chunks) {
      writeFileSync(descriptor, chunk);
      [bytes, checksum] = [bytes + chunk.length, crc32(chunk, checksum)];
    }
    return { path, bytes, checksum };
  } catch (error) {
    rmSync(path);
    throw error;
  } finally {
    closeSync(descriptor);
  }
}
