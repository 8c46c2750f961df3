// The formats: for each, its scanner and its appender. What few jobs need is loaded when it is first used.
import { present } from "../errors/assert.ts";
import type { FileScan } from "../plan/scan.ts";
import type { FileIo } from "./file-io.ts";
import { fileListReader } from "./file-list.ts";
import type { DecodedFormat, ReadFormat, WriteFormat } from "./format.ts";
import { ParquetReader } from "./parquet/reader.ts";
import { writeParquet, writeStructured } from "./parquet/write.ts";
import type { ScanReader } from "./scan-sql.ts";
import { TextReader } from "./text/reader.ts";
import { writeLines, writeResult, writeText } from "./text/write.ts";
import type { Rows } from "./write.ts";

export type OpenReader<Format> = (scan: FileScan, format: Format, io: FileIo) => ScanReader | Promise<ScanReader>;
/** Writes one part of an output, and returns the number of its rows. */
export type WritePart<Format> = (rows: Rows, format: Format, io: FileIo) => Promise<number>;

type Formats = { [Format in ReadFormat as Format["kind"]]: { readonly read: OpenReader<Format> } } & {
  [Format in WriteFormat as Format["kind"]]: { readonly write: WritePart<Format> };
};

const inBlocks: { read: OpenReader<DecodedFormat>; write: WritePart<DecodedFormat> } = {
  read: async (scan, format, io) => (await import("./blocks/reader.ts")).blockReader(scan, format, io),
  write: async (rows, format, io) => (await import("./blocks/writer.ts")).writeBlocks(rows, format, io),
};

export const formats: Formats = {
  text: { read: (scan, format, io) => new TextReader(scan, format, io), write: writeText },
  parquet: { read: (scan, { internal }, io) => new ParquetReader(scan, internal, io), write: writeParquet },
  json: {
    read: inBlocks.read,
    write: async (rows, { codec }, io) =>
      writeLines(rows, (await import("./json/lines.ts")).jsonLine(rows.values), { codec }, io),
  },
  orc: inBlocks,
  avro: inBlocks,
  sequencefile: inBlocks,
  rcfile: inBlocks,
  postgres: { read: async (scan, format, io) => (await import("./postgres-rows.ts")).postgresReader(scan, format, io) },
  structured: { write: writeStructured },
  result: { write: writeResult },
  // The user's code reads the files of such a list, and writes its outputs, in a process of its own.
  "file-list": { read: (scan, { splittable = false }, io) => fileListReader(scan, splittable, io) },
  user: { write: (rows, format, io) => present(io.runOutputter, "the code of an outputter")(rows, format, io) },
};
