// Reads the shares of a PostgreSQL table, which arrive as the text of COPY. No value there holds a tab or a line end.
import { present } from "../errors/assert.ts";
import type { FileScan, Split } from "../plan/scan.ts";
import type { Field } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";
import type { FileIo } from "./file-io.ts";
import type { PostgresFormat } from "./format.ts";
import { type ScanReader, selectList, textList, unionOf } from "./scan-sql.ts";

const maxRowBytes = 2 ** 24;

const escapes = Object.entries({ b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 });

function unescaped(text: string): string {
  const part = escapes.reduce((sql, [letter, code]) => `replace(${sql}, '\\${letter}', chr(${code}))`, "part");
  const whole = `array_to_string(list_transform(string_split(${text}, '\\\\'), lambda part: ${part}), '\\')`;
  return `CASE WHEN contains(${text}, '\\') THEN ${whole} ELSE ${text} END`;
}

const isMoment = ({ type }: Field): boolean => type.kind === "date" || type.kind.startsWith("timestamp");

function storedValue(field: Field, position: number): string {
  const [{ type }, raw] = [field, `f${position}`];
  if (type.kind === "text") return type.padded && type.maxLength ? `rtrim(${unescaped(raw)}, ' ')` : unescaped(raw);
  if (!isMoment(field)) return raw;
  const era = `CASE WHEN suffix(${raw}, 'BC') THEN regexp_replace(${raw}, '^(\\S+)(.*) BC$', '\\1 (BC)\\2') ELSE ${raw} END`;
  return `CAST(${era} AS ${kernelType(type)})`;
}

export function postgresReader(scan: FileScan, { selected = [] }: PostgresFormat, io: FileIo): ScanReader {
  const columns = selected.map((position) => {
    const field = present(scan.fields[position]);
    return `f${position}: '${isMoment(field) ? "VARCHAR" : kernelType(field.type)}'`;
  });
  // An empty line would be no row.
  if (selected.length < 2) columns.push("filler: 'VARCHAR'");
  const dialect =
    "auto_detect = false, header = false, skip = 1, delim = '\t', new_line = '\\n', quote = '', escape = ''";
  // The kernel loses its place between threads unless a buffer is a multiple of the longest line.
  const limits = `max_line_size = ${maxRowBytes}, buffer_size = ${2 * maxRowBytes}, hive_partitioning = false`;
  return {
    async select(splits: readonly Split[]): Promise<string> {
      if (splits.length === 0) return unionOf(scan, []);
      const files = splits.map(({ file }) => file);
      const source = `read_csv(${textList(files.map(io.pathOf))}, ${dialect}, nullstr = '\\N', ${limits}, columns = {${columns}})`;
      return `SELECT ${selectList(scan, files, storedValue)} FROM ${source}`;
    },
    explain: async () => undefined,
  };
}
