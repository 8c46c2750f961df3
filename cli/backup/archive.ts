// Where a backup lies: a local folder, or one in S3 or HDFS. Names start at that folder.
import type { Bytes } from "#lib/http/request.ts";

export interface ArchiveReader {
  /** For messages. */
  readonly name: string;
  /** What is wrong with a file, as far as can be told without reading it. */
  flawOf(name: string, size: number): Promise<string | undefined>;
  /** Undefined if there is no such file. */
  read(name: string, size?: number): Promise<Bytes | undefined>;
}

export interface ArchiveWriter {
  /** Where it is a local folder. */
  readonly realPath?: string;
  /** Nothing is kept if `bytes` throws. */
  write(name: string, bytes: () => AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<void>;
  /** Makes a backup of `kept`. The other files may go. */
  finish(manifest: string, kept: ReadonlySet<string>): Promise<void>;
  /** Called last, also after a failure. */
  close(): Promise<void>;
}
