// A bucket as files and folders.
import { cannotRead, inputChanged } from "../../errors/codes/store.ts";
import type { Bytes } from "../../http/request.ts";
import type { ByteRange, Entry, FileVersion } from "../../volume/volume.ts";
import type { OpenConnection } from "../connection.ts";
import { resuming } from "../http.ts";
import { keyOf, shownPath } from "../paths.ts";
import { type RemoteStore, type StageOptions, tagOf, versionOf } from "../remote-store.ts";
import { Refusal, retrying, type Task, unless } from "../retry.ts";
import { send, sendForHeaders, sendForXml } from "./requests.ts";
import { abortUpload, completeUpload, upload } from "./upload.ts";

interface Page {
  readonly IsTruncated?: string;
  readonly NextContinuationToken?: string;
  readonly EncodingType?: string;
  readonly Contents?: readonly { Key: string; Size: string; ETag: string; LastModified: string }[];
  readonly CommonPrefixes?: readonly { Prefix: string }[];
}

const unquoted = (tag: string): string => tag.replace(/^W\/|"/g, "");
const prefixOf = (folder: string): string => keyOf(folder) && `${keyOf(folder)}/`;

export class S3Store implements RemoteStore {
  constructor(private readonly connection: OpenConnection) {}

  async stat(path: string, signal?: AbortSignal): Promise<Entry | undefined> {
    const [key, task] = [keyOf(path), this.task("read", path, signal)];
    const head = async (): Promise<Entry | undefined> => {
      const found = await sendForHeaders({ method: "HEAD", key }, task).catch(unless("404"));
      if (!found) return undefined;
      const { etag, "content-length": size, "last-modified": modified = "" } = found;
      if (!etag || !size) throw new Error("it gave no ETag or no length");
      return this.fileAt(path, size, etag, modified);
    };
    const file = key ? await retrying(task, head) : undefined;
    // Some tools mark a folder with an empty object of its name.
    if (file?.kind === "file" && file.size > 0) return file;
    for await (const { Contents, CommonPrefixes } of this.pages(path, task, 1))
      if (Contents || CommonPrefixes || !key) return { kind: "folder", path };
    return file;
  }

  async list(folder: string, signal?: AbortSignal): Promise<Entry[]> {
    const [prefix, found] = [prefixOf(folder), new Map<string, Entry>()];
    const add = (entry: Entry): void => {
      const other = found.get(entry.path);
      const [file, isClash] = [entry.kind === "file" ? entry : other, other && other.kind !== entry.kind];
      if (isClash && file?.kind === "file" && file.size > 0)
        throw cannotRead(shownPath(entry.path), "it is both an object and the folder of others");
      if (other?.kind !== "folder") found.set(entry.path, entry);
    };
    for await (const page of this.pages(folder, this.task("list", folder, signal))) {
      const decoded = (key: string): string =>
        page.EncodingType === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key;
      const pathOf = (key: string): string => {
        const name = key.slice(prefix.length).replace(/\/$/, "");
        // Leaving it out would lose its rows unseen.
        if (!key.startsWith(prefix) || /^\.{0,2}$|[/\0]/.test(name))
          throw cannotRead(shownPath(folder), `no path can name its key ${JSON.stringify(key)}`);
        return `${folder}/${name}`;
      };
      for (const { Key, Size, ETag, LastModified } of page.Contents ?? []) {
        const key = decoded(Key);
        if (key !== prefix && !key.endsWith("_$folder$")) add(this.fileAt(pathOf(key), Size, ETag, LastModified));
      }
      for (const { Prefix } of page.CommonPrefixes ?? []) add({ kind: "folder", path: pathOf(decoded(Prefix)) });
    }
    return [...found.values()];
  }

  read(file: FileVersion, range: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    const [task, tag] = [this.task("read", file.path, signal), tagOf(file)];
    return resuming(range, task, async ({ start, end }) => {
      const headers = { range: `bytes=${start}-${end - 1}`, "if-match": `"${tag}"` };
      const response = await send({ method: "GET", key: keyOf(file.path), headers }, task).catch(
        unless("PreconditionFailed", "412", "NoSuchKey", "InvalidRange"),
      );
      const { etag, "content-range": sent = `bytes 0-${file.size - 1}/` } = response?.headers ?? {};
      if (response && etag && unquoted(etag) === tag && sent.startsWith(`bytes ${start}-${end - 1}/`)) return response;
      response?.destroy();
      if (response && !etag) throw new Error("it gave no ETag");
      if (etag && unquoted(etag) === tag) throw new Refusal("no ranges", "it sent other bytes than were asked for");
      throw inputChanged(shownPath(file.path)).hinting("run the job again");
    });
  }

  async stage(path: string, bytes: Bytes, { signal }: StageOptions): Promise<string> {
    return JSON.stringify(await upload(keyOf(path), bytes, this.task("write", path, signal)));
  }

  publish(path: string, handle: string): Promise<void> {
    return completeUpload(keyOf(path), JSON.parse(handle), this.task("write", path));
  }

  discard(path: string, handle: string): Promise<void> {
    return abortUpload(keyOf(path), JSON.parse(handle).id, this.task("give up writing", path));
  }

  async remove(path: string): Promise<void> {
    const task = this.task("remove", path);
    await retrying(task, async () => {
      const response = await send({ method: "DELETE", key: keyOf(path) }, task).catch(unless("NoSuchKey"));
      // Only 204 is S3's word that it is gone.
      if (response?.resume().statusCode === 200 && (await this.stat(path))?.kind === "file")
        throw new Error("it has kept the object");
    });
  }

  /** A page may be empty and still be followed by others. */
  private async *pages(folder: string, task: Task, most?: number): AsyncIterable<Page> {
    const listing = {
      "list-type": 2,
      prefix: prefixOf(folder),
      delimiter: "/",
      "encoding-type": "url",
      "max-keys": most,
    };
    const seen = new Set<string | undefined>();
    for (let token: string | undefined, isTruncated = true; isTruncated; ) {
      seen.add(token);
      const call = { method: "GET", key: "", query: { ...listing, "continuation-token": token } };
      const page = await retrying(task, async () => {
        const found = await sendForXml<Page>(call, "ListBucketResult", task);
        if (found.IsTruncated !== "false" && seen.has(found.NextContinuationToken || undefined))
          throw new Error("its listing does not say where to go on");
        return found;
      });
      yield page;
      [token, isTruncated] = [page.NextContinuationToken, page.IsTruncated !== "false"];
    }
  }

  private fileAt(path: string, size: string, tag: string, modified: string): Entry {
    const version = versionOf(this.connection, path, unquoted(tag));
    // Only a listing has the milliseconds.
    return {
      kind: "file",
      path,
      size: Number(size),
      version,
      modified: 1000 * Math.floor(Date.parse(modified) / 1000) || 0,
    };
  }

  private task(verb: string, path: string, signal?: AbortSignal): Task {
    return { connection: this.connection, what: `${verb} ${shownPath(path)}`, signal };
  }
}
