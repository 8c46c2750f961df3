// The connections of one job or request. Each is looked up, and its code loaded, when it is first needed.

import { badConnection, noConnection } from "../errors/codes/connectors.ts";
import { didYouMean } from "../errors/suggest.ts";
import { isReservedName, isWithin } from "../volume/path.ts";
import type { Entry } from "../volume/volume.ts";
import { type ConnectionKind, kindOf, type OpenConnection, rootOf } from "./connection.ts";
import { shownPath } from "./paths.ts";
import type { RemoteStore } from "./remote-store.ts";

export type Use = "read" | "write";

function usable(connection: OpenConnection, use: Use): OpenConnection {
  const { name, problem, readOnly } = connection;
  if (problem) throw badConnection(name, problem);
  if (readOnly && use === "write") throw badConnection(name, "is read-only");
  return connection;
}

export class Connectors {
  private loading: Promise<readonly OpenConnection[]> | undefined;
  private readonly stores = new Map<string, RemoteStore>();

  constructor(private readonly load: () => Promise<readonly OpenConnection[]>) {}

  all(): Promise<readonly OpenConnection[]> {
    this.loading ??= this.load();
    return this.loading;
  }

  async named(name: string, kind: ConnectionKind, use: Use = "read"): Promise<OpenConnection> {
    const alike = (await this.all()).filter((each) => kindOf(each) === kind);
    const found = alike.find((each) => each.name === name);
    if (found) return usable(found, use);
    const names = alike.map((each) => each.name);
    throw noConnection(`to ${kind} named "${name}"`).hinting(didYouMean(name, names) ?? "see `orrery connection list`");
  }

  /** The one whose URL is the longest start of the path. */
  async serving(path: string, use: Use = "read"): Promise<OpenConnection> {
    const [found] = (await this.all())
      .filter((each) => isWithin(path, rootOf(each) ?? "none"))
      .sort((a, b) => b.url.length - a.url.length);
    if (found) return usable(found, use);
    throw noConnection(`to ${shownPath(path)}`).hinting("see `orrery connection --help`");
  }

  async storeAt(path: string, use: Use = "read"): Promise<RemoteStore> {
    const connection = await this.serving(path, use);
    const Store =
      kindOf(connection) === "s3"
        ? (await import("./s3/store.ts")).S3Store
        : (await import("./webhdfs.ts")).WebHdfsStore;
    const store = this.stores.get(connection.name) ?? new Store(connection);
    this.stores.set(connection.name, store);
    return store;
  }

  /** What lies above a connection's folder is a folder that cannot be listed. */
  async stat(path: string, signal?: AbortSignal): Promise<Entry | undefined> {
    const isAbove = (root = path): boolean => root !== path && isWithin(root, path);
    if ((await this.all()).some((each) => isAbove(rootOf(each)))) return { kind: "folder", path };
    return (await this.storeAt(path)).stat(path, signal);
  }

  /** By name. */
  async list(folder: string, signal?: AbortSignal): Promise<Entry[]> {
    const entries = await (await this.storeAt(folder)).list(folder, signal);
    return entries
      .filter(({ path }) => !isReservedName(path.slice(folder.length + 1)))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** By name and depth first. It enters only the folders that pass `test`. */
  async *walk(
    folder: string,
    test: (entry: Entry) => boolean = () => true,
    signal?: AbortSignal,
  ): AsyncIterable<Entry> {
    for (const entry of (await this.list(folder, signal)).filter(test)) {
      yield entry;
      if (entry.kind === "folder") yield* this.walk(entry.path, test, signal);
    }
  }
}
