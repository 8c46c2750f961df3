// The two ends of a mirror's bytes.
import { Counter } from "prom-client";
import type { Input } from "#lib/api/routes.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import type { Part } from "#lib/mirror/api.ts";
import { checksumBytes, verified, withChecksum } from "#lib/mirror/checksum.ts";
import { batchesOf } from "#lib/store/batches.ts";
import { lengthOf } from "#lib/store/layout.ts";
import { httpLink } from "#lib/store/node-api.ts";
import { OpenStream } from "#lib/store/reader.ts";
import { ExtentWriter } from "#lib/store/writer.ts";
import { begun, type Call, discard, type StreamedAnswer } from "./call.ts";

const received = new Counter({
  name: "orrery_mirror_bytes_total",
  help: "What mirrors have brought into this cluster.",
});

function lengthOfPart({ start, end }: Part): number {
  if (end <= start) throw badRequest("a part must end after its start");
  return end - start;
}

export async function readMirrorPart(part: Part, { files, signal }: Call): Promise<StreamedAnswer> {
  const length = lengthOfPart(part) + checksumBytes;
  const { info, bytes } = await files.read("that a mirror reads", { ...part, signal });
  if (info.size >= part.end) return { length, bytes: await begun(withChecksum(part, bytes)) };
  await discard(bytes);
  throw badRequest(`a part ends at ${part.end}, and its file at ${info.size}`);
}

export async function writeMirrorPart(input: Input<"writeMirrorPart">, call: Call): Promise<Record<string, never>> {
  const { metadata, body, signal } = call;
  const { name, mark, version } = input;
  const length = lengthOfPart(input);
  const earlier = input.start === 0 ? [] : await metadata.prepareMirrorPart(input, { signal });
  async function* bytes(): AsyncIterable<Uint8Array> {
    const stream = new OpenStream({ ...metadata, open: async () => [earlier] }, version, earlier, httpLink);
    yield* stream.read({ start: 0, end: stream.size }, signal);
    yield* verified(name, input, body);
  }
  const writer = new ExtentWriter(metadata, { target: `the mirror ${name}`, signal, link: httpLink });
  try {
    const pieces = await writer.writeAll(batchesOf(bytes()));
    await metadata.stageMirrorPart({ name, mark, version, start: input.start - lengthOf(earlier), pieces }, { signal });
    received.inc(length);
    return {};
  } catch (error) {
    await writer.abandon();
    // A short first part fails its checksum before anything has judged the token.
    await metadata.identify({}, { signal });
    throw error;
  } finally {
    writer.close();
  }
}
