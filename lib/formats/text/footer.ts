// The rows at the end of a file that are not data.
import { schemaMismatch, shown } from "../../errors/codes/data.ts";
import type { TextReadFormat } from "../format.ts";
import { option, totalsLabel } from "./faults.ts";
import { rowStartAt, walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor } from "./syntax.ts";
import type { TextFile } from "./text-file.ts";

/** Blank rows do not count. Empty if a row is malformed, which reading the file then reports. */
async function lastRows(file: TextFile, count: number): Promise<{ offset: number; content: string }[]> {
  for (let reach = 2 ** 10; ; reach *= 8) {
    const from = await rowStartAt(file, file.dataStart, file.size - reach);
    if (from === undefined) return [];
    const rows: { offset: number; content: string }[] = [];
    const onRow = ({ offset, start, content }: RowCursor): undefined => {
      if (!isBlankRow(content, file.syntax)) rows.push({ offset: offset + start, content });
    };
    if ((await walkRows(file, { from, until: file.size, onRow })).fault) return [];
    if (rows.length >= count || from === file.dataStart) return rows.slice(-count);
  }
}

/** Where the data ends, before the rows that the format skips. */
export async function dataEndOf(file: TextFile, { skipLastRows }: TextReadFormat): Promise<number> {
  return (skipLastRows ? (await lastRows(file, skipLastRows))[0]?.offset : undefined) ?? file.size;
}

/** As a row of data, a spreadsheet's totals would double every sum. */
export async function refuseTotals(file: TextFile, format: TextReadFormat): Promise<void> {
  if (!format.headerNames || format.skipLastRows !== undefined) return;
  const [last] = await lastRows(file, 1);
  if (!last || last.offset === file.dataStart) return;
  const [label, ...rest] = fieldSplitter(file.syntax)(last.content).filter(Boolean);
  if (!totalsLabel.test(label ?? "") || !rest.some((cell) => /\d/.test(cell ?? ""))) return;
  throw schemaMismatch(
    file.name,
    `the last row looks like totals, not like data: ${shown(fromRaw(last.content))}`,
  ).hinting(`leave it out with ${option(format, "skipLastNRows: 1", "'skip.last.rows' = '1'")}, or keep it with 0`);
}
