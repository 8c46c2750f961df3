// The codec that a file's ending names, around all of it.
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { appendFile, readFile, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip, createInflate } from "node:zlib";
import { pMapIterable } from "p-map";
import { present } from "../../errors/assert.ts";
import { damagedFile } from "../../errors/codes/data.ts";
import { cancelled } from "../../errors/codes/evaluation.ts";
import type { FileVersion } from "../../volume/volume.ts";
import type { FileIo } from "../file-io.ts";
import type { Recoding } from "./files.ts";
import { type CodecName, codecOfPath } from "./names.ts";

/** Less is done sooner than a thread starts. */
const threadedBytes = 2 ** 18;
const shareBytes = 2 ** 23;

async function recodeSomewhere(recoding: Recoding, bytes: number, { signal }: FileIo): Promise<void> {
  if (bytes < threadedBytes) return (await import("./files.ts")).recode(recoding);
  return (await import("../blocks/threads.ts")).inThread({ kind: "recode", recoding }, [], signal);
}

/** Returns the path of a temporary file. */
export async function decompressFile(file: FileVersion, io: FileIo): Promise<string> {
  await io.fetch(file, file.size > 0 ? [{ start: 0, end: file.size }] : []);
  return decompressLocal(present(codecOfPath(file.path)), io.pathOf(file), io.nameOf(file), io);
}

export async function decompressLocal(codec: CodecName, from: string, name: string, io: FileIo): Promise<string> {
  const [{ size }, to] = [statSync(from), io.temporaryPath()];
  if (size === 0) throw damagedFile(name, codec, "it is empty");
  if (codec !== "gzip" && codec !== "deflate") {
    await recodeSomewhere({ codec, from, to, name }, size, io);
    return to;
  }
  try {
    // Inflating stops at the end of a stream, where gunzipping goes on to the next member.
    for (let start = 0; start < size; ) {
      const step = (codec === "gzip" ? createGunzip : createInflate)({ chunkSize: Math.min(2 ** 20, 8 * size + 64) });
      const input = createReadStream(from, { start, highWaterMark: Math.min(2 ** 20, size + 1) });
      input.on("error", (error) => step.destroy(error)).pipe(step);
      await pipeline(step, createWriteStream(to, { flags: "a" }), { signal: io.signal }).finally(() => input.destroy());
      start = codec === "gzip" ? size : start + step.bytesWritten;
    }
  } catch (error) {
    if (io.signal?.aborted) throw cancelled();
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith("Z_") ? damagedFile(name, codec, message) : error;
  }
  return to;
}

/** In shares, on all threads. Every codec's streams may be joined end to end. */
export async function compressFile(codec: CodecName, from: string, to: string, io: FileIo): Promise<void> {
  const { size } = statSync(from);
  const compressShare = async (start: number): Promise<string> => {
    const [range, share] = [{ start, end: Math.min(start + shareBytes, size) }, io.temporaryPath()];
    await recodeSomewhere({ codec, from, to: share, range }, size, io);
    return share;
  };
  const starts = Array.from({ length: Math.ceil(size / shareBytes) || 1 }, (_, index) => index * shareBytes);
  await rm(to, { force: true });
  for await (const share of pMapIterable(starts, compressShare, { concurrency: io.kernel.threads })) {
    await appendFile(to, await readFile(share));
    await rm(share);
  }
}
