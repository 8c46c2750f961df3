import { createReadStream, createWriteStream } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { present } from "../errors/assert.ts";
import { notSupported } from "../errors/codes/compile.ts";
import { cancelled, internalError } from "../errors/codes/evaluation.ts";
import { quoteName, quoteText } from "../kernel/sql.ts";
import type { CodeColumn } from "../plan/job-plan.ts";
import type { DataType, Field } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";
import { printText } from "../types/print-text.ts";
import { toStored } from "../types/stored.ts";
import { sessionZone } from "../types/zones.ts";
import type { FileIo } from "./file-io.ts";
import type { TextWriteFormat, WriteFormat } from "./format.ts";
import { fromUtf8 } from "./text/encodings.ts";
import { headerLine, rowDelimiterOf, rowLine } from "./text/lines.ts";

export interface OutputPart {
  readonly localPath: string;
  /** Whether the part begins a file. */
  readonly header: boolean;
}

interface Value {
  readonly sql: string;
  readonly name: string;
  readonly type: DataType;
}

/** Runs a select list over the rows, copies it to a file, and returns the number of rows. */
type Copy = (items: string, path: string, options: string) => Promise<number>;

/** Writes a query's rows, in its order, as one part of an output. `columns[i]` becomes `fields[i]`. */
export async function writeRows(
  selectSql: string,
  columns: readonly CodeColumn[],
  { format, fields }: { format: WriteFormat; fields: readonly Field[] },
  part: OutputPart,
  io: FileIo,
): Promise<{ rows: number; bytes: number }> {
  const values = fields.map(({ name, type }, index): Value => {
    const { alias } = present(columns[index]);
    return { sql: alias, name, type };
  });
  const typed = [
    ...new Map(values.map(({ sql, type }) => [sql, `CAST(${sql} AS ${kernelType(type)}) AS ${sql}`])).values(),
  ];
  if (format.kind === "structured") typed.push("random() < 2 AS always");
  const copy: Copy = async (items, path, options) => {
    const { rows } = await io.kernel.query(
      `COPY (SELECT ${items} FROM (SELECT ${typed.join(", ") || "true"} FROM (${selectSql})))
      TO ${quoteText(path)} (${options}, USE_TMP_FILE false)`,
    );
    return Number(rows[0]?.[0]);
  };
  const rows = await write(values, format, part, copy, io);
  return { rows, bytes: (await stat(part.localPath)).size };
}

function write(
  values: readonly Value[],
  format: WriteFormat,
  part: OutputPart,
  copy: Copy,
  io: FileIo,
): Promise<number> {
  const parquet = `FORMAT parquet, ROW_GROUP_SIZE_BYTES ${io.kernel.rowGroupBytes}`;
  switch (format.kind) {
    case "parquet": {
      const items = values.map(
        ({ sql, name, type }) => `${format.internal ? toStored(sql, type) : sql} AS ${quoteName(name)}`,
      );
      return copy(items.join(", "), part.localPath, parquet);
    }
    case "structured": {
      // The kernel declares a column required if it can tell that there is no null, and all parts need one schema.
      const items = values.map(
        ({ sql, name, type }) => `CASE WHEN always THEN ${toStored(sql, type)} END AS ${quoteName(name)}`,
      );
      // Every reader of one partition would have to fetch the Bloom filters of all.
      return copy(items.join(", "), part.localPath, `${parquet}, WRITE_BLOOM_FILTER false`);
    }
    case "result": {
      const texts = values.map(({ sql, type }) => printText(sql, type, "sql", sessionZone(format.timeZone ?? "UTC")));
      return copy(`CAST(to_json([${texts.join(", ")}]) AS VARCHAR)`, part.localPath, asLines("\n", false));
    }
    case "json":
    case "orc":
    case "avro":
    case "sequencefile":
    case "rcfile":
      throw notSupported(`the format ${format.kind}`);
    case "user":
      throw internalError("an outputter runs only beside its code");
    case "text":
      return writeText(values, format, part, copy, io);
  }
}

/** COPY's options for writing one text column as it is. The header is the column's name. */
function asLines(rowDelimiter: string, header: boolean): string {
  return `FORMAT csv, QUOTE '', ESCAPE '', NEW_LINE ${quoteText(rowDelimiter)}, HEADER ${header}, COMPRESSION 'none'`;
}

async function writeText(
  values: readonly Value[],
  format: TextWriteFormat,
  part: OutputPart,
  copy: Copy,
  io: FileIo,
): Promise<number> {
  const header = format.header && part.header;
  const names = format.headerNames ?? values.map(({ name }) => name);
  const items = `${rowLine(values, format)} AS ${quoteName(header ? headerLine(names, format) : "line")}`;
  const options = asLines(rowDelimiterOf(format), header);
  const encoding = format.encoding === "utf-8" ? undefined : format.encoding;
  if (!encoding && !format.codec) return copy(items, part.localPath, options);
  const plain = io.temporaryPath();
  const rows = await copy(items, plain, options);
  await pipeline(
    [
      createReadStream(plain, { highWaterMark: 2 ** 20 }),
      ...(encoding ? [fromUtf8(encoding)] : []),
      ...(format.codec ? [createGzip({ chunkSize: 2 ** 18 })] : []),
      createWriteStream(part.localPath),
    ],
    { signal: io.signal },
  ).catch((error: unknown) => {
    throw io.signal?.aborted ? cancelled() : error;
  });
  await rm(plain);
  return rows;
}
