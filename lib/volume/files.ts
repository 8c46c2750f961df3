// The port behind `orrery fs` and the REST API: a plain folder, the replicated store, or a client of the frontend.
import * as z from "zod/mini";
import type { Bytes } from "../http/request.ts";

/** Times are milliseconds since 1970. */
export const fileInfoSchema = z.object({
  kind: z.enum(["file", "folder"]),
  path: z.string(),
  size: z.int(),
  modified: z.number(),
  /** Of a file. It changes when the file is replaced; an append in the store keeps it. */
  version: z.optional(z.string()),
  expires: z.optional(z.number()),
});
export type FileInfo = z.infer<typeof fileInfoSchema>;

export const trashEntrySchema = z.object({
  id: z.string(),
  kind: z.enum(["file", "folder"]),
  /** Where it was. */
  path: z.string(),
  size: z.int(),
  removed: z.number(),
});
export type TrashEntry = z.infer<typeof trashEntrySchema>;

export const appendedSchema = z.object({
  offset: z.int(),
  length: z.int(),
  /** These bytes were there already, under this key or at this offset. */
  repeated: z.boolean(),
});
export type Appended = z.infer<typeof appendedSchema>;

export const replicaHealthSchema = z.object({
  node: z.string(),
  state: z.enum(["sound", "damaged", "missing", "unreachable"]),
});

export const healthSchema = z.object({
  healthy: z.boolean(),
  files: z.int(),
  bytes: z.int(),
  extents: z.int(),
  /** How many copies each extent should have. */
  copies: z.int(),
  /** Extents with fewer sound copies than that, but at least one. */
  underReplicated: z.int(),
  /** Extents with no sound copy. */
  unreadable: z.int(),
  /** The worst of them, up to a thousand. */
  problems: z.array(
    z.object({
      path: z.string(),
      extent: z.string(),
      replicas: z.array(replicaHealthSchema),
    }),
  ),
});
export type Health = z.infer<typeof healthSchema>;

export interface Cancellable {
  readonly signal?: AbortSignal | undefined;
}

export interface ChangeOptions extends Cancellable {
  /** A change that is repeated under one id is made once. */
  readonly requestId?: string | undefined;
}

export interface PlaceOptions extends ChangeOptions {
  /** Without it, a file at the target is ALREADY_EXISTS. With it, that file goes to the trash. */
  readonly overwrite?: boolean | undefined;
}

export interface WriteOptions extends PlaceOptions {
  readonly lifetimeMs?: number | undefined;
}

export interface AppendOptions extends ChangeOptions {
  /** Where the bytes must go. Repeating bytes that are there succeeds; anything else is APPEND_CONFLICT. */
  readonly offset?: number | undefined;
  /** Appends to one file with one key happen once. */
  readonly key?: string | undefined;
}

export interface ReadOptions extends Cancellable {
  readonly start?: number | undefined;
  /** Exclusive, and cut to the file's size. */
  readonly end?: number | undefined;
  /** On a cluster: reads this version wherever it lies by now, while it is kept. Its time is then given as 0. */
  readonly version?: string | undefined;
}

/** Every change is all or nothing, and makes the folders above its target. What is missing is NOT_FOUND. */
export interface Files {
  /** How a message names the path. */
  describe(path: string): string;
  stat(path: string): Promise<FileInfo | undefined>;
  /** What lies in a folder, by name and depth first. A file lists itself. */
  list(path: string, options?: { readonly recursive?: boolean | undefined }): AsyncIterable<FileInfo>;
  /** The file as it was when the call was made. */
  read(path: string, options?: ReadOptions): Promise<{ info: FileInfo; bytes: AsyncIterable<Uint8Array> }>;
  write(path: string, bytes: Bytes, options?: WriteOptions): Promise<FileInfo>;
  /** Creates the file if there is none. */
  append(path: string, bytes: Bytes, options?: AppendOptions): Promise<Appended>;
  /** The sources stay. */
  concatenate(sources: readonly string[], target: string, options?: PlaceOptions): Promise<FileInfo>;
  /** `to` is the new path itself. A folder is never overwritten. */
  move(from: string, to: string, options?: PlaceOptions): Promise<FileInfo>;
  makeFolder(path: string): Promise<FileInfo>;
  /** Sets when a file is deleted, counted from now. Null keeps it for good. */
  expire(path: string, lifetimeMs: number | null): Promise<FileInfo>;
  /** Moves to the trash. A folder with anything in it needs `recursive`, and `/` is refused. */
  remove(path: string, options?: ChangeOptions & { readonly recursive?: boolean | undefined }): Promise<TrashEntry>;
  /** Oldest first. */
  listTrash(): Promise<TrashEntry[]>;
  /** `entry` is an id, or a path for the latest entry from there. Never overwrites. */
  restore(entry: string, options?: ChangeOptions & { readonly to?: string | undefined }): Promise<FileInfo>;
  /** Deletes for good the entries that were at or under a path. */
  purge(path: string, options?: ChangeOptions): Promise<TrashEntry[]>;
  /** Asks the nodes about the replicas at or under a path. `deep` has them verify every checksum. */
  check(path: string, options?: Cancellable & { readonly deep?: boolean | undefined }): Promise<Health>;
}
