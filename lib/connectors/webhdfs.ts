// HDFS through its REST interface. A name node sends each read and write on to a data node.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { posix } from "node:path";
import { json, text } from "node:stream/consumers";
import { present } from "../errors/assert.ts";
import { cannotRead, cannotWrite, inputChanged } from "../errors/codes/store.ts";
import type { Bytes } from "../http/request.ts";
import type { ByteRange, Entry, FileVersion } from "../volume/volume.ts";
import { type OpenConnection, serversOf } from "./connection.ts";
import { exchange, passing, resuming, urlAt } from "./http.ts";
import { keyOf, shownPath } from "./paths.ts";
import { type RemoteStore, type StageOptions, tagOf, versionOf } from "./remote-store.ts";
import { explained, Refusal, retrying, type Task, unless } from "./retry.ts";

interface Status {
  readonly type: "FILE" | "DIRECTORY" | "SYMLINK";
  readonly pathSuffix: string;
  readonly length: number;
  readonly modificationTime: number;
  readonly fileId?: number;
}

interface Listing {
  readonly partialListing: { readonly FileStatuses: { readonly FileStatus: readonly Status[] } };
  readonly remainingEntries: number;
}

type Query = Parameters<typeof urlAt>[2] & { readonly op: string };

const missing = "FileNotFoundException";
const passingExceptions = [
  "StandbyException",
  "RetriableException",
  "SafeModeException",
  "AlreadyBeingCreatedException",
];

const tagIn = ({ fileId, modificationTime, length }: Status): string => `${fileId}-${modificationTime}-${length}`;

async function checked(response: IncomingMessage): Promise<IncomingMessage> {
  const { statusCode = 0, statusMessage = "", headers } = response;
  if (statusCode < 400) return response;
  // An answer that is cut short may pass, and one that is not JSON comes from a gateway.
  const written = await text(response);
  const body = written.startsWith("{") ? JSON.parse(written) : undefined;
  const usual = headers["www-authenticate"] ? "it wants Kerberos, so give it a delegation token" : statusMessage;
  const { exception = String(statusCode), message = usual } = body?.RemoteException ?? {};
  const refusal = new Refusal(exception, message.split("\n")[0] ?? "");
  throw (
    passing(response, refusal.message) ?? (passingExceptions.includes(exception) ? new Error(refusal.message) : refusal)
  );
}

export class WebHdfsStore implements RemoteStore {
  private readonly nameNodes: URL[];
  /** The one that answered last. */
  private active = 0;

  constructor(private readonly connection: OpenConnection) {
    this.nameNodes = serversOf(connection);
  }

  async stat(path: string, signal?: AbortSignal): Promise<Entry | undefined> {
    const task = this.task("read", path, signal);
    const status = await retrying(task, () => this.statusOf(path, task));
    return status && this.entryAt(path, status);
  }

  async list(folder: string, signal?: AbortSignal): Promise<Entry[]> {
    const [task, entries] = [this.task("list", folder, signal), [] as Entry[]];
    for (let startAfter: string | undefined, hasMore = true; hasMore; ) {
      const page = await retrying(task, async () => {
        const query = { op: "LISTSTATUS_BATCH", startAfter };
        const found = await this.ask<Listing>("GET", folder, query, "DirectoryListing", task).catch(unless(missing));
        if (found?.remainingEntries && found.partialListing.FileStatuses.FileStatus.length === 0)
          throw new Error("its listing does not say where to go on");
        return found;
      });
      if (!page && startAfter !== undefined) throw inputChanged(shownPath(folder));
      // A file lists itself, without a name.
      const statuses = page?.partialListing.FileStatuses.FileStatus.filter(({ pathSuffix }) => pathSuffix) ?? [];
      for (const status of statuses) entries.push(this.entryAt(`${folder}/${status.pathSuffix}`, status));
      [startAfter, hasMore] = [statuses.at(-1)?.pathSuffix, Boolean(page?.remainingEntries)];
    }
    return entries;
  }

  /** No read can be made conditional, so the file is looked at afterwards. */
  async *read(file: FileVersion, range: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    const task = this.task("read", file.path, signal);
    const check = async (): Promise<void> => {
      const status = await this.statusOf(file.path, task);
      if (!status || tagIn(status) !== tagOf(file))
        throw inputChanged(shownPath(file.path)).hinting("run the job again");
    };
    yield* resuming(range, task, async ({ start, end }, failures) => {
      if (failures > 0) await check();
      return this.atDataNode("GET", file.path, { op: "OPEN", offset: start, length: end - start }, task).catch(
        async (error) => Promise.reject((await check()) ?? error),
      );
    });
    await retrying(task, check);
  }

  async stage(path: string, bytes: Bytes, { size, signal }: StageOptions): Promise<string> {
    const task = this.task("write", path, signal);
    if ((await this.stat(path, signal))?.kind === "folder") throw cannotWrite(shownPath(path), "it is a folder");
    const staged = posix.join(posix.dirname(path), `.orrery-staged-${randomUUID()}`);
    let sent = 0;
    async function* counted(): AsyncIterable<Uint8Array> {
      sent = 0;
      for await (const chunk of bytes) {
        sent += chunk.length;
        yield chunk;
      }
    }
    const create = async (): Promise<string> => {
      (await this.atDataNode("PUT", staged, { op: "CREATE", overwrite: "true" }, task, counted())).resume();
      const status = await this.statusOf(staged, task);
      if (status?.length !== (size ?? sent)) throw new Error("it has not kept all the bytes");
      return JSON.stringify({ staged, tag: tagIn(status) });
    };
    const isSpent = (): boolean => size === undefined && sent > 0;
    try {
      return await retrying(task, () =>
        create().catch((error) => Promise.reject(isSpent() ? explained(error, task) : error)),
      );
    } catch (error) {
      await this.remove(staged, AbortSignal.timeout(10_000)).catch(() => undefined);
      throw error;
    }
  }

  async publish(path: string, handle: string): Promise<void> {
    const [{ staged, tag }, task] = [JSON.parse(handle), this.task("write", path)];
    const query = { op: "RENAME", destination: `/${keyOf(path)}`, renameoptions: "OVERWRITE" };
    await retrying(task, async () => {
      const renamed = await this.atNameNode("PUT", staged, query, task).then(text).catch(unless(missing));
      const status = await this.statusOf(path, task);
      if (status && tagIn(status) === tag) return;
      throw renamed === undefined
        ? new Refusal(missing, "its staged file is gone")
        : new Error("it has not renamed the file");
    });
  }

  discard(_: string, handle: string): Promise<void> {
    return this.remove(JSON.parse(handle).staged);
  }

  async remove(path: string, signal?: AbortSignal): Promise<void> {
    const task = this.task("remove", path, signal);
    await retrying(task, () => this.ask("DELETE", path, { op: "DELETE" }, "boolean", task));
  }

  private statusOf(path: string, task: Task): Promise<Status | undefined> {
    return this.ask<Status>("GET", path, { op: "GETFILESTATUS" }, "FileStatus", task).catch(unless(missing));
  }

  private async ask<Value>(method: string, path: string, query: Query, member: string, task: Task): Promise<Value> {
    const value = ((await json(await this.atNameNode(method, path, query, task))) as Record<string, Value>)[member];
    if (value === undefined) throw new Error(`its answer has no ${member}`);
    return value;
  }

  private async atNameNode(method: string, path: string, query: Query, task: Task): Promise<IncomingMessage> {
    const { HADOOP_USER_NAME: user, HADOOP_DELEGATION_TOKEN: delegation } = this.connection.secrets;
    const asked = this.active;
    const url = urlAt(present(this.nameNodes[asked]), keyOf(path), {
      ...query,
      ...(delegation ? { delegation } : { "user.name": user }),
    });
    try {
      return await checked(await exchange({ method, url }, task));
    } catch (error) {
      if (!(error instanceof Refusal)) this.active = (asked + 1) % this.nameNodes.length;
      throw error;
    }
  }

  private async atDataNode(
    method: string,
    path: string,
    query: Query,
    task: Task,
    body?: Bytes,
  ): Promise<IncomingMessage> {
    const first = await this.atNameNode(method, path, query, task);
    // A gateway such as HttpFS sends a file itself.
    if (first.statusCode === 200 && !body) return first;
    const url = URL.parse(first.resume().headers.location ?? "");
    if (!url) throw new Error("it has named no data node");
    const response = await checked(
      await exchange({ method, url, body, headers: body && { "content-type": "application/octet-stream" } }, task),
    );
    if (Number(response.statusCode) < 300) return response;
    response.resume();
    throw new Refusal("redirect", "its data node points elsewhere again");
  }

  private entryAt(path: string, status: Status): Entry {
    if (status.type === "DIRECTORY") return { kind: "folder", path };
    if (status.type !== "FILE") throw cannotRead(shownPath(path), "it is a link");
    const version = versionOf(this.connection, path, tagIn(status));
    return { kind: "file", path, size: status.length, version, modified: status.modificationTime };
  }

  private task(verb: string, path: string, signal?: AbortSignal): Task {
    return { connection: this.connection, what: `${verb} ${shownPath(path)}`, signal };
  }
}
