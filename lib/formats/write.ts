import { stat } from "node:fs/promises";
import { present } from "../errors/assert.ts";
import { quoteText } from "../kernel/sql.ts";
import type { CodeColumn } from "../plan/job-plan.ts";
import type { DataType, Field } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";
import type { FileIo } from "./file-io.ts";
import type { WriteFormat } from "./format.ts";
import { formats, type WritePart } from "./formats.ts";

export interface OutputPart {
  readonly localPath: string;
  /** Whether the part begins a file. */
  readonly header: boolean;
}

/** What an appender is to write, and where. */
export interface Rows {
  readonly values: readonly { readonly sql: string; readonly name: string; readonly type: DataType }[];
  readonly part: OutputPart;
  /** SQL that runs a select list over the rows. */
  select(items: string): string;
  /** Has the kernel copy that to a file, and returns the number of rows. */
  copy(items: string, path: string, options: string): Promise<number>;
}

/** Writes a query's rows, in its order, as one part of an output. `columns[i]` becomes `fields[i]`. */
export async function writeRows(
  selectSql: string,
  columns: readonly CodeColumn[],
  { format, fields }: { format: WriteFormat; fields: readonly Field[] },
  part: OutputPart,
  io: FileIo,
): Promise<{ rows: number; bytes: number }> {
  const values = fields.map(({ name, type }, index) => ({ sql: present(columns[index]).alias, name, type }));
  const typed = [
    ...new Map(values.map(({ sql, type }) => [sql, `CAST(${sql} AS ${kernelType(type)}) AS ${sql}`])).values(),
  ];
  if (format.kind === "structured") typed.push("random() < 2 AS always");
  const select = (items: string): string =>
    `SELECT ${items} FROM (SELECT ${typed.join(", ") || "true"} FROM (${selectSql}))`;
  const copy: Rows["copy"] = async (items, path, options) => {
    const inPlace = format.kind === "parquet" && format.fileBytes ? "" : ", USE_TMP_FILE false";
    const { rows } = await io.kernel.query(`COPY (${select(items)}) TO ${quoteText(path)} (${options}${inPlace})`);
    return Number(rows[0]?.[0]);
  };
  const write = formats[format.kind].write as WritePart<WriteFormat>;
  const rows = await write({ values, part, select, copy }, format, io);
  return { rows, bytes: (await stat(part.localPath)).size };
}
