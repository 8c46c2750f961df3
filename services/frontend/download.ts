import { fileHeader } from "#lib/api/route.ts";
import type { Input } from "#lib/api/routes.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import type { FileInfo, ReadOptions } from "#lib/volume/files.ts";
import type { ByteRange } from "#lib/volume/volume.ts";
import { begun, discard, type PlainCall, type StreamedAnswer } from "./call.ts";

/** An append keeps the version, so the size is part of the tag. */
function tagOf({ version, size }: FileInfo): string {
  return `"${encodeURIComponent(version ?? "")}-${size}"`;
}

/** HTTP lets a server ignore a Range, and this one ignores all but a single run of bytes. */
function parseRange(header: string, size: number): ByteRange | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(header.trim()) ?? [];
  if (!first) return last ? { start: Math.max(0, size - Number(last)), end: size } : undefined;
  if (last && Number(last) < Number(first)) return undefined;
  return { start: Number(first), end: last ? Math.min(Number(last) + 1, size) : size };
}

async function answer(
  path: string,
  { start = 0, end, version }: ReadOptions,
  { files, signal }: PlainCall,
): Promise<StreamedAnswer & { info: FileInfo }> {
  const { info, bytes } = await files.read(path, { start, end, version, signal });
  const headers = {
    "accept-ranges": "bytes",
    etag: tagOf(info),
    "last-modified": new Date(info.modified).toUTCString(),
    [fileHeader]: encodeURIComponent(JSON.stringify(info)),
  };
  const length = Math.max(0, Math.min(end ?? info.size, info.size) - start);
  return { info, headers, length, bytes: await begun(bytes) };
}

export async function download({ path, start, end, version }: Input<"read">, call: PlainCall): Promise<StreamedAnswer> {
  const { range: header, "if-range": condition } = call.headers;
  if (header === undefined) return answer(path, { start, end, version }, call);
  if (version !== undefined) throw badRequest("with a version, give start and end in place of a Range header");
  if (start !== undefined || end !== undefined) throw badRequest("give a Range header or start and end, not both");

  const seen = await call.files.stat(path);
  const applies = seen?.kind === "file" && (condition === undefined || condition === tagOf(seen));
  const range = applies && parseRange(header, seen.size);
  if (!seen || !range) return answer(path, {}, call);
  if (range.start >= range.end) {
    return { status: 416, headers: { "content-range": `bytes */${seen.size}` }, length: 0, bytes: [] };
  }
  const part = await answer(path, range, call);
  if (part.info.version !== seen.version) {
    await discard(part.bytes);
    throw fileChanged(path);
  }
  const contentRange = `bytes ${range.start}-${range.end - 1}/${part.info.size}`;
  return { ...part, status: 206, headers: { ...part.headers, "content-range": contentRange } };
}
