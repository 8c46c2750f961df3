import { arrayOf, decimal, rangeKinds, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { aliasOf } from "../../emit/expr-sql.ts";

const moments = ["'2024-02-29 08:30:00.5'", "'0001-01-01'", "'9999-12-31 23:59:59.999999'"];

/** Values at the edges of each type, as SQL. The first is an ordinary one. */
const edges = {
  null: [],
  boolean: ["true", "false"],
  int8: ["2", "-128", "127"],
  int16: ["2", "-32768", "32767", "0"],
  int32: ["2", "0", "-1", "-2147483648", "2147483647"],
  int64: ["2", "0", "-1", "-9223372036854775808", "9223372036854775807"],
  uint8: ["2", "0", "255"],
  uint16: ["2", "0", "55296", "65535"],
  uint32: ["2", "0", "4294967295"],
  uint64: ["2", "0", "18446744073709551615"],
  float32: ["0.5", "0", "-3e38", "'nan'", "'inf'"],
  float64: ["0.5", "0", "-1e308", "'nan'", "'inf'"],
  char: ["'1'", "'é'", "'\\'"],
  text: ["'1'", "''", "' é😀ß%\\'"],
  bytes: ["'1'", "''", "'\\xFF'"],
  date: [...moments, "'infinity'"],
  timestamp: [...moments, "'infinity'"],
  timestamptz: [...moments, "'infinity'"],
  time: ["'08:30:00.5'", "'24:00:00'"],
  timetz: ["{'utc': -1, 'west': -3600}"],
  interval: ["'1 day 02:00:00'", "'0 days'", "'-100 years'"],
  uuid: ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"],
  array: ["['1', NULL]", "[]"],
  json: [`'{"1": [1]}'`, `' [null, "\\n"]'`, "'1e3'"],
  jsonb: [`'{"1": [1]}'`, "'[]'", "'1.50'"],
  bignumeric: ["'1.50'", "'0'", "'-Infinity'", "'NaN'", `'-${"9".repeat(50)}'`],
  bit: ["'101'", "''"],
  varbit: ["'101'", "''"],
  ...Object.fromEntries(rangeKinds.map((kind) => [kind, ["'(,)'", "'empty'"]])),
  record: ["{'a': 1}"],
  map: ["MAP {'1': 2}"],
};

function valuesOf(type) {
  if (type.kind !== "decimal") return edges[type.kind];
  const nines = `${"9".repeat(type.precision - type.scale)}.${"9".repeat(type.scale)}`;
  return ["0.5", "0", `'${nines}'`, `'-${nines}'`];
}

export const decimals = [
  decimal(2, 2),
  decimal(18, 2),
  decimal(38, 0),
  { ...decimal(38, 16), trimmed: true },
  decimal(38, 37),
];
export const sampleTypes = [...Object.values(types), ...decimals, arrayOf(types.text)];

/** A FROM clause with every mix of the columns' edge values and null, or of just an ordinary value and null. */
export function mixesOf(columns, ordinary = false) {
  const tables = columns.map((column) => {
    const values = [...valuesOf(column.type).slice(0, ordinary ? 1 : undefined), "NULL"];
    return `unnest([${values.map((value) => `CAST(${value} AS ${kernelType(column.type)})`)}]) t${column.id}(${aliasOf(column)})`;
  });
  return tables.length > 0 ? `FROM ${tables.join(", ")}` : "";
}
