import type { IncomingMessage } from "node:http";
import { fileHeader } from "../api/route.ts";
import type { Input, Output } from "../api/routes.ts";
import { describePath } from "../cluster/access.ts";
import { unavailable } from "../errors/codes/cluster.ts";
import { fileChanged } from "../errors/codes/frontend.ts";
import { bytesOf, type HttpRequest, isUnavailable, send, sendForJson } from "../http/request.ts";
import type {
  Appended,
  AppendOptions,
  Cancellable,
  ChangeOptions,
  FileInfo,
  Files,
  Health,
  PlaceOptions,
  ReadOptions,
  TrashEntry,
  WriteOptions,
} from "../volume/files.ts";
import type { Connection } from "./connection.ts";
import { type Content, uploadOf } from "./upload.ts";

interface Download {
  readonly info: FileInfo;
  readonly request: HttpRequest;
  readonly response: IncomingMessage;
}

/** How often in a row a download may break without having gained a byte. */
const maxIdleBreaks = 5;

export class RemoteFiles implements Files {
  constructor(private readonly connection: Connection) {}

  describe(path: string): string {
    const { vc } = this.connection;
    if (path.includes("://")) return path;
    return vc === undefined ? path : describePath(vc, path.startsWith("/") ? path : `/${path}`);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    const { vc, info } = await this.connection.call("stat", { path });
    this.connection.vc = vc;
    return info;
  }

  async *list(path: string, { recursive }: { readonly recursive?: boolean | undefined } = {}): AsyncIterable<FileInfo> {
    for (let after: string | undefined, more = true; more; ) {
      const page: Output<"list"> = await this.connection.call("list", { path, recursive, after });
      yield* page.entries;
      after = page.entries.at(-1)?.path;
      more = page.more;
    }
  }

  async read(path: string, options: ReadOptions = {}): Promise<{ info: FileInfo; bytes: AsyncIterable<Uint8Array> }> {
    const first = await this.download(path, options);
    return { info: first.info, bytes: this.resuming(path, first, options) };
  }

  /** The whole file as UTF-8 text. */
  async readText(path: string, options?: ReadOptions): Promise<string> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of (await this.read(path, options)).bytes) chunks.push(chunk);
    return Buffer.concat(chunks).toString();
  }

  write(path: string, content: Content, options: WriteOptions = {}): Promise<FileInfo> {
    return this.upload(
      "write",
      { path, overwrite: options.overwrite, lifetimeMs: options.lifetimeMs },
      content,
      options,
    );
  }

  append(path: string, content: Content, options: AppendOptions = {}): Promise<Appended> {
    return this.upload("append", { path, offset: options.offset, key: options.key }, content, options);
  }

  concatenate(sources: readonly string[], target: string, options?: PlaceOptions): Promise<FileInfo> {
    return this.connection.call(
      "concatenate",
      { sources: [...sources], target, overwrite: options?.overwrite },
      options,
    );
  }

  move(from: string, to: string, options?: PlaceOptions): Promise<FileInfo> {
    return this.connection.call("move", { from, to, overwrite: options?.overwrite }, options);
  }

  makeFolder(path: string): Promise<FileInfo> {
    return this.connection.call("makeFolder", { path });
  }

  expire(path: string, lifetimeMs: number | null): Promise<FileInfo> {
    return this.connection.call("expire", { path, lifetimeMs });
  }

  remove(path: string, options?: ChangeOptions & { readonly recursive?: boolean | undefined }): Promise<TrashEntry> {
    return this.connection.call("remove", { path, recursive: options?.recursive }, options);
  }

  listTrash(): Promise<TrashEntry[]> {
    return this.connection.call("listTrash", {});
  }

  restore(entry: string, options?: ChangeOptions & { readonly to?: string | undefined }): Promise<FileInfo> {
    return this.connection.call("restore", { entry, to: options?.to }, options);
  }

  purge(path: string, options?: ChangeOptions): Promise<TrashEntry[]> {
    return this.connection.call("purge", { path }, options);
  }

  check(path: string, options?: Cancellable & { readonly deep?: boolean | undefined }): Promise<Health> {
    return this.connection.call("check", { path, deep: options?.deep }, options);
  }

  private async upload<Name extends "write" | "append">(
    name: Name,
    input: Input<Name>,
    content: Content,
    options: ChangeOptions,
  ): Promise<Output<Name>> {
    const request = this.connection.request(name, input, options);
    const { bytes, length, repeatable } = await uploadOf(content);
    const attempt = (): Promise<unknown> =>
      sendForJson({ ...request, bytes, headers: { ...request.headers, "content-length": length } });
    if (repeatable) return this.connection.persist(attempt, options.signal) as Promise<Output<Name>>;
    // There is one chance, so it waits until the frontend is there.
    await this.connection.call("identify", {}, options);
    return attempt() as Promise<Output<Name>>;
  }

  private async download(path: string, { start, end, version, signal }: ReadOptions): Promise<Download> {
    const request = this.connection.request("read", { path, start, end, version }, { signal });
    const response = await this.connection.persist(() => send(request), signal);
    const header = response.headers[fileHeader];
    if (typeof header === "string") return { request, response, info: JSON.parse(decodeURIComponent(header)) };
    response.destroy();
    throw unavailable(new URL(request.url).origin, "it did not answer as Orrery does");
  }

  private async *resuming(path: string, first: Download, options: ReadOptions): AsyncIterable<Uint8Array> {
    // Fixed now, so that what is appended meanwhile stays out.
    const end = Math.min(options.end ?? first.info.size, first.info.size);
    let start = options.start ?? 0;
    for (let current = first, idleBreaks = 0; ; ) {
      try {
        for await (const chunk of bytesOf(current.response, current.request)) {
          start += chunk.length;
          idleBreaks = 0;
          yield chunk;
        }
        return;
      } catch (error) {
        if (!isUnavailable(error) || ++idleBreaks > maxIdleBreaks) throw error;
      }
      current = await this.download(path, { ...options, start, end });
      if (current.info.version !== first.info.version) {
        current.response.destroy();
        throw fileChanged(this.describe(path));
      }
    }
  }
}
