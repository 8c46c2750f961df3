// The port to files outside Orrery: S3 or HDFS. Paths are those of paths.ts.
import { hash } from "node:crypto";
import type { Bytes } from "../http/request.ts";
import type { ByteRange, Entry, FileVersion } from "../volume/volume.ts";
import type { OpenConnection } from "./connection.ts";

export interface StageOptions {
  /** Where it is known, the bytes can be read more than once. */
  readonly size?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface RemoteStore {
  stat(path: string, signal?: AbortSignal): Promise<Entry | undefined>;
  /** What lies directly in a folder, in any order. Empty if there is no such folder. */
  list(folder: string, signal?: AbortSignal): Promise<Entry[]>;
  /** Fails with INPUT_CHANGED unless all the bytes are that version's. */
  read(file: FileVersion, range: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer>;
  /** Uploads a file that nobody can see yet. Any process may use the handle that it returns. */
  stage(path: string, bytes: Bytes, options: StageOptions): Promise<string>;
  /** Replaces what is at the path in one step. Like the next two, it may be repeated. */
  publish(path: string, handle: string): Promise<void>;
  discard(path: string, handle: string): Promise<void>;
  /** A file, or a folder that is empty. */
  remove(path: string): Promise<void>;
}

/** A version names bytes in caches that all tenants share, and a server's own tag is not unique enough for that. */
export function versionOf({ tenant, url, endpoint, secret }: OpenConnection, path: string, tag: string): string {
  return `${hash("sha256", JSON.stringify([tenant, url, endpoint, secret, path]), "base64url").slice(0, 22)} ${tag}`;
}

export function tagOf({ version }: FileVersion): string {
  return version.slice(version.indexOf(" ") + 1);
}
