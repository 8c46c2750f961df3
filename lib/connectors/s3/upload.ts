// A multipart upload, which S3 shows to nobody until it is completed.
import { randomUUID } from "node:crypto";
import pMap from "p-map";
import type { Bytes } from "../../http/request.ts";
import { Refusal, retrying, type Task, unless } from "../retry.ts";
import { sendForHeaders, sendForXml } from "./requests.ts";

export interface Upload {
  readonly id: string;
  /** The object carries it, which tells whether a completion whose answer was lost took effect. */
  readonly mark: string;
  readonly tags: readonly string[];
}

const markHeader = "x-amz-meta-orrery-upload";
const partsAtOnce = 3;

/** S3 takes 10,000 parts, and these add up to its largest object. */
const partBytes = (number: number): number => 2 ** (23 + Math.floor(number / 1000));

async function* partsOf(bytes: Bytes): AsyncIterable<Buffer> {
  let [chunks, length, count] = [[] as Uint8Array[], 0, 0];
  for await (const chunk of bytes) {
    chunks.push(chunk);
    length += chunk.length;
    // Some servers insist on parts of equal size.
    while (length >= partBytes(count)) {
      const [joined, size] = [Buffer.concat(chunks), partBytes(count++)];
      yield joined.subarray(0, size);
      [chunks, length] = [[joined.subarray(size)], length - size];
    }
  }
  if (length > 0 || count === 0) yield Buffer.concat(chunks);
}

export async function abortUpload(key: string, id: string, task: Task): Promise<void> {
  const call = { method: "DELETE", key, query: { uploadId: id } };
  await retrying(task, () => sendForHeaders(call, task).catch(unless("NoSuchUpload", "404")));
}

export async function upload(key: string, bytes: Bytes, task: Task): Promise<Upload> {
  const mark = randomUUID();
  const start = { method: "POST", key, query: { uploads: "" }, headers: { [markHeader]: mark } };
  const { UploadId: id } = await retrying(task, () =>
    sendForXml<{ UploadId: string }>(start, "InitiateMultipartUploadResult", task),
  );
  const sending: Promise<string>[] = [];
  const sendPart = (body: Buffer, at: number): Promise<string> => {
    sending[at] = retrying(task, async () => {
      const { etag } = await sendForHeaders(
        { method: "PUT", key, query: { partNumber: at + 1, uploadId: id }, body },
        task,
      );
      if (!etag) throw new Error("it gave a part no ETag");
      return etag;
    });
    return sending[at];
  };
  try {
    return { id, mark, tags: await pMap(partsOf(bytes), sendPart, { concurrency: partsAtOnce }) };
  } catch (error) {
    // A part that arrives after the abort would be kept.
    await Promise.allSettled(sending);
    await abortUpload(key, id, { ...task, signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
    throw error;
  }
}

export async function completeUpload(key: string, { id, mark, tags }: Upload, task: Task): Promise<void> {
  const parts = tags.map((tag, at) => `<Part><PartNumber>${at + 1}</PartNumber><ETag>${tag}</ETag></Part>`);
  const body = Buffer.from(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`);
  await retrying(task, async () => {
    try {
      await sendForXml({ method: "POST", key, query: { uploadId: id }, body }, "CompleteMultipartUploadResult", task);
    } catch (error) {
      const found = await sendForHeaders({ method: "HEAD", key }, task).catch((cause) =>
        cause instanceof Refusal ? undefined : Promise.reject(cause),
      );
      if (found?.[markHeader] !== mark) throw error;
    }
  });
}
