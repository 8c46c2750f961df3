import * as z from "zod/mini";

/** A file as a job saw it. `path` starts at the volume's `/`; `version` changes whenever the bytes may have. */
export const fileVersionSchema = z.object({ path: z.string(), size: z.int(), version: z.string() });
export type FileVersion = z.infer<typeof fileVersionSchema>;

/** In milliseconds since 1970, where the store records them. */
export interface FileTimes {
  readonly created?: number;
  readonly modified?: number;
}

export type Entry =
  ({ readonly kind: "file" } & FileVersion & FileTimes) | { readonly kind: "folder"; readonly path: string };

/** The end is exclusive. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** The reading half of the storage port: all that a compiler may do. */
export interface VolumeReader {
  /** Set where local files are copies under generated names, one for each version, which the kernel can be given. */
  readonly cached?: boolean;
  stat(path: string): Promise<Entry | undefined>;
  /** What lies directly in a folder, by name. Empty if there is no such folder. */
  list(folder: string): Promise<Entry[]>;
  /** The real path of a local file of this size, with holes where nothing is fetched. Fails if the file has changed. */
  localPath(file: FileVersion): Promise<string>;
  /** Makes sure that the local file holds these bytes. */
  fetch(file: FileVersion, ranges: readonly ByteRange[], signal?: AbortSignal): Promise<void>;
  /** How a message names the path, so that the user can find the file. */
  describe(path: string): string;
}
