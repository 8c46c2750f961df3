import { isUtf8 } from "node:buffer";
import { appendFileSync, writeFileSync } from "node:fs";
import { present } from "../../errors/assert.ts";
import { badRow, shown } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText } from "../../kernel/sql.ts";
import type { FileScan } from "../../plan/scan.ts";
import type { FileIo } from "../file-io.ts";
import type { TextReadFormat } from "../format.ts";
import { neededFields } from "../scan-sql.ts";
import { invalidField, malformedRow, notUtf8, placeAt, type RowFacts, textAt, wrongFieldCount } from "./faults.ts";
import type { RowRange } from "./pieces.ts";
import { walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor } from "./syntax.ts";
import type { TextFile } from "./text-file.ts";
import { isInvalid, readCsv, readField } from "./values.ts";

/** The first fault in some rows. Their shape is checked here, and their values by the same SQL that reads them. */
export async function inspectRows(
  file: TextFile,
  range: RowRange,
  width: number,
  scan: FileScan,
  format: TextReadFormat,
  io: FileIo,
): Promise<OrreryError | undefined> {
  const needed = neededFields(scan);
  const split = fieldSplitter(file.syntax);
  const path = io.temporaryPath();
  let lines = "";
  let firstOffset: number | undefined;
  let misshapen: { offset: number; describe(row: RowFacts): OrreryError } | undefined;
  const faultOfShape = (content: string, fields: (string | null)[]): ((row: RowFacts) => OrreryError) | undefined => {
    if (/[\x80-\xff]/.test(content) && !isUtf8(Buffer.from(content, "latin1")))
      return (row) => notUtf8(row.place, format);
    const trailing = width > scan.fields.length;
    if (format.silent || (fields.length === width && !(trailing && fields.at(-1)))) return undefined;
    if (!trailing) return (row) => wrongFieldCount(row, fromRaw(content), fields.length, scan.fields, format);
    return (row) =>
      badRow(row.place, `expected ${width - 1} fields, each ended by a delimiter: ${shown(fromRaw(content))}`);
  };
  const onRow = (row: RowCursor): boolean => {
    const [content, offset] = [row.content, row.offset + row.start];
    if (width > 1 && isBlankRow(content, file.syntax)) return true;
    firstOffset ??= offset;
    const fields = split(content);
    const describe = faultOfShape(content, fields);
    if (describe) {
      misshapen = { offset, describe };
      return false;
    }
    if (fields.length !== width) return true;
    const values = needed.map((field) => fields[field]?.replaceAll('"', '""'));
    lines += `${[offset, ...values.map((value) => (value === undefined ? "" : `"${value}"`))].join(",")}\n`;
    return true;
  };
  const onBlock = (): void => {
    appendFileSync(path, lines, "latin1");
    lines = "";
  };
  writeFileSync(path, "-\n");
  const end = await walkRows(file, { ...range, onRow, onBlock });

  const factsAt = async (offset: number): Promise<RowFacts> => ({
    place: await placeAt(file, file.name, offset),
    text: await textAt(file, offset),
    first: range.from === file.dataStart && offset === firstOffset,
  });
  const invalid = await firstInvalidValue(path, needed, scan, format, io);
  if (invalid) {
    return invalidField(await factsAt(invalid.offset), present(scan.fields[invalid.field]), invalid.value, format);
  }
  if (misshapen) return misshapen.describe(await factsAt(misshapen.offset));
  return end.fault && malformedRow(file, file.name, format, end.offset, end.fault);
}

/** `path` holds each row's offset and then its needed fields. */
async function firstInvalidValue(
  path: string,
  needed: readonly number[],
  scan: FileScan,
  format: TextReadFormat,
  io: FileIo,
): Promise<{ offset: number; field: number; value: string | null } | undefined> {
  const arms = needed.flatMap((field, index) => {
    const reading = readField(`f${index + 1}`, present(scan.fields[field]), field, format);
    return reading.mayBeNull && !reading.forgiven ? [`WHEN ${isInvalid(reading)} THEN ${index}`] : [];
  });
  if (arms.length === 0) return undefined;
  const options = { delimiter: ",", quoting: true, width: needed.length + 1, skip: 1, nullText: "", parallel: false };
  const { rows } = await io.kernel.query(
    `SELECT * FROM (SELECT CASE ${arms.join(" ")} END AS invalid, * FROM ${readCsv(quoteText(path), options)})
    WHERE invalid IS NOT NULL LIMIT 1`,
  );
  if (!rows[0]) return undefined;
  const [index, offset, ...values] = rows[0];
  const value = values[Number(index)];
  return {
    offset: Number(offset),
    field: present(needed[Number(index)]),
    value: value === null ? null : String(value),
  };
}
