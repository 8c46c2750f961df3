// Casts of bit strings, which the kernel holds as texts of 0 and 1.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { type DataType, isBits, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert, excerpt, fromText, relabel } from "./conversions.ts";
import { type Check, castTo, lower, message, type Template, total } from "./lowering.ts";
import { bitsOf } from "./numbers.ts";

const isWord = ({ kind }: DataType): boolean => kind === "int32" || kind === "int64";

const misfit = (condition: string, bits: string, type: DataType): Check => [
  condition,
  outOfRange,
  message`the bit string ${excerpt(bits)} does not fit the type ${quoteText(typeName(type))}`,
];

/** A value must have a length that the type admits. */
export function convertBits(expr: Expr, type: DataType): Expr {
  const from = expr.type;
  if (isWord(type)) {
    const width = bitsOf(type);
    const template: Template = (bits) => castTo(`CAST(lpad(${bits}, ${width}, '0') AS BIT)`, type);
    return lower("cast", [expr], type, template, {
      checks: (bits) => [misfit(`strlen(${bits}) > ${width}`, bits, type)],
    });
  }
  if (isWord(from) && type.kind === "bit") {
    const length = type.length ?? 1;
    const template: Template = (n) =>
      `right(repeat(CAST(CAST(${n} < 0 AS INTEGER) AS VARCHAR), ${length}) || CAST(CAST(${n} AS BIT) AS VARCHAR), ${length})`;
    return lower("cast", [expr], type, template, total);
  }
  if (!isBits(type) || !(isBits(from) || from.kind === "text"))
    throw typeMismatch(`cannot convert ${typeName(from)} to ${typeName(type)}`);
  const { kind, length } = type;
  if (!length || typeName(from) === typeName(type))
    return isBits(from) ? relabel(expr, type) : fromText(expr, type, "sql");
  return lower("fit", [convert(expr, types[kind], "sql")], type, (bits) => bits, {
    checks: (bits) => [misfit(`strlen(${bits}) ${kind === "bit" ? "<>" : ">"} ${length}`, bits, type)],
  });
}

/** A written cast cuts a bit string to the length, or fills it with zeros. */
export function castToBits(expr: Expr, type: DataType): Expr {
  if (!isBits(type) || !type.length || isWord(expr.type)) return convert(expr, type, "sql");
  const template: Template = (bits) =>
    type.kind === "bit" ? `rpad(${bits}, ${type.length}, '0')` : `left(${bits}, ${type.length})`;
  return lower("cast", [convert(expr, types[type.kind], "sql")], type, template, total);
}
