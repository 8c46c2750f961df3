// What a format implements if the kernel cannot read it. Its files are decoded and encoded in blocks, on any thread.
import type { Packed } from "../../kernel/vectors/pack.ts";
import type { Section, Split } from "../../plan/scan.ts";
import type { Statistics } from "../../plan/statistics.ts";
import type { DataType, Field } from "../../types/data-type.ts";
import type { HeldColumn } from "../conversion.ts";
import type { DecodedFormat } from "../format.ts";
import type { Bounds } from "../parquet/bounds.ts";
import type { Batch } from "./column.ts";
import type { StoredFile } from "./stored-file.ts";

export interface BlockFormat<Format extends DecodedFormat = DecodedFormat, Work = unknown, Summary = unknown> {
  /** As in "cannot be read as ORC". */
  readonly title: string;
  /** Set where a codec may lie around the whole file. */
  readonly isText?: boolean;
  /** Reads a header or a footer. `fields` are those of the table, unless the file is asked for them. */
  open(file: StoredFile, format: Format, fields: readonly Field[] | undefined): Promise<Scanner<Work>>;
  /** Fills the batch, and yields each time that it is full. `kept` lasts from one task of a thread to the next. */
  decode(task: Task<Work>, batch: Batch, kept: Map<string, unknown>): Iterable<void>;
  /** Unset where the kernel writes the format. Throws a user's error for what that cannot hold. */
  appender?(format: Format, fields: readonly Field[]): Appender<Summary>;
}

/** Where in a file a field's values are. */
export interface Source {
  readonly position: number;
  readonly name: string;
  /** What they are decoded as. */
  readonly type: DataType;
  /** Set where they are decoded as texts, for the kernel to parse. */
  readonly spelled?: boolean;
}

/** One open file. */
export interface Scanner<Work = unknown> {
  /** What it says of its columns, if anything. */
  readonly columns: readonly HeldColumn[] | undefined;
  /** The format, with what the file has shown of it. */
  readonly settled?: DecodedFormat;
  /** Undefined if the file lacks the field. */
  locate(field: Field, position: number): Source | undefined;
  /** Fetches what a split needs, and cuts that into pieces for `threads` threads, in order. */
  plan(split: Split, sources: readonly Source[], threads: number): Promise<Piece<Work>[]>;
  measure?(fields: readonly Field[]): Statistics;
  /** The stretches of rows that the file has bounds for. It may leave those whole that `test` rules out. */
  stretches?(test: (stretch: Stretch) => boolean): Promise<Stretch[]>;
}

export interface Stretch extends Section {
  /** How many row groups it is, if not one. */
  readonly groups?: number;
  boundsOf(field: Field): Bounds;
}

export interface Piece<Work> {
  /** Plain data for `decode`. */
  readonly work: Work;
  /** About how much decoding will go through. */
  readonly bytes: number;
  readonly rows?: number;
}

export interface Task<Work = unknown> {
  readonly work: Work;
  /** The local file. */
  readonly path: string;
  readonly name: string;
  readonly fileIndex: number;
}

/** Some rows of each column. */
export type Chunk = readonly Packed[];

export interface Appender<Summary = unknown> {
  /** How many bytes of values make a block. */
  readonly blockBytes: number;
  /** The values that it encodes, as SQL over the fields' own. */
  select(values: readonly string[]): { readonly sql: string; readonly type: DataType }[];
  header(): Uint8Array;
  encode(chunks: readonly Chunk[]): Promise<{ bytes: Uint8Array; summary?: Summary }>;
  footer?(summaries: readonly Summary[]): Promise<Uint8Array>;
}
