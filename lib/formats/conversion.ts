// Which type a file's column may be read as. No value may change on the way.

import { schemaMismatch } from "../errors/codes/data.ts";
import type { OrreryError } from "../errors/error.ts";
import { didYouMean } from "../errors/suggest.ts";
import {
  arrayOf,
  type DataType,
  decimal,
  type Field,
  isFloat,
  isHeldAsText,
  isInteger,
  isNumeric,
  maxDecimalPrecision,
  types,
} from "../types/data-type.ts";
import { kernelType, sameKernelType, typeName } from "../types/forms.ts";
import { parseText } from "../types/parse-text.ts";
import { asText, tryCast, tryDecimal } from "../types/text-sql.ts";

const integerTypes = [types.int8, types.uint8, types.int16, types.uint16, types.int32, types.uint32, types.int64];
const isMoment = (type: DataType): boolean => type.kind === "date" || type.kind.startsWith("timestamp");
const isText = (type: DataType): boolean => type.kind === "text" || type.kind === "char";

function integerShape(type: DataType): { signed: boolean; bits: number } {
  const signed = type.kind.startsWith("int");
  return { signed, bits: Number(type.kind.replace(/\D+/, "")) - (signed ? 1 : 0) };
}

/** The digits before and after the point of an integer or decimal type. */
function digitsOf(type: DataType): { whole: number; scale: number } {
  if (type.kind === "decimal") return { whole: type.precision - type.scale, scale: type.scale };
  return { whole: Math.ceil(integerShape(type).bits * Math.log10(2)), scale: 0 };
}

/** Whether `to` holds every value of `from`. */
export function widens(from: DataType, to: DataType): boolean {
  if (from.kind === "null") return true;
  if (isHeldAsText(to)) return from.kind === to.kind && typeName(from) === typeName(to);
  if (isText(to)) return (isText(from) || from.kind === "uuid") && to.kind === "text" && !to.maxLength;
  if (from.kind === "array" && to.kind === "array") return widens(from.element, to.element);
  if (from.kind === "map" && to.kind === "map") return widens(from.key, to.key) && widens(from.value, to.value);
  if (from.kind === "record" && to.kind === "record") {
    const fits = from.fields.every(({ name, type }, index) => {
      const other = to.fields[index];
      return other?.name === name && widens(type, other.type);
    });
    return fits && from.fields.length === to.fields.length;
  }
  if (sameKernelType(from, to)) return to.kind !== "null";
  if (isMoment(from)) return isMoment(to) && to.kind !== "date";
  if (!isNumeric(from) || !isNumeric(to)) return false;
  if (isFloat(from)) return to.kind === "float64";
  if (isFloat(to)) return isInteger(from) && integerShape(from).bits <= (to.kind === "float32" ? 24 : 53);
  if (isInteger(to)) {
    if (!isInteger(from)) return false;
    const [narrow, wide] = [integerShape(from), integerShape(to)];
    return narrow.bits <= wide.bits && (wide.signed || !narrow.signed);
  }
  const [narrow, wide] = [digitsOf(from), digitsOf(to)];
  return narrow.whole <= wide.whole && narrow.scale <= wide.scale;
}

/** The narrowest type that holds every value of all these, whatever their order. */
export function commonType(all: readonly DataType[]): DataType | undefined {
  const known = all.filter((type) => type.kind !== "null");
  if (known.length === 0) return types.null;
  const elements = known.flatMap((type) => (type.kind === "array" ? [type.element] : []));
  if (elements.length === known.length) {
    const element = commonType(elements);
    return element && arrayOf(element);
  }
  // A clock time and an instant are different things, though each fits the other's type.
  if (known.some(({ kind }) => kind === "timestamptz") && known.some(({ kind }) => kind !== "timestamptz")) return;
  const candidates = [...known, ...integerTypes];
  if (known.every((type) => isInteger(type) || type.kind === "decimal")) {
    const digits = known.map(digitsOf);
    const scale = Math.max(...digits.map((shape) => shape.scale));
    const precision = scale + Math.max(...digits.map((shape) => shape.whole));
    if (precision <= maxDecimalPrecision) candidates.push(decimal(precision, scale));
  }
  return [...candidates, types.float64].find((candidate) => known.every((type) => widens(type, candidate)));
}

/** SQL that converts a value, and gives null where that would change it. Unset if the types are too far apart. */
export function checkedConversion(value: string, from: DataType, to: DataType): string | undefined {
  if (isText(to) && (isText(from) || from.kind === "bytes")) {
    const text = from.kind === "bytes" ? `TRY(decode(${value}))` : value;
    if (to.kind === "text" && to.padded) return parseText(text, to, "sql");
    if (to.kind === "text")
      return to.maxLength ? `CASE WHEN length(${text}) <= ${to.maxLength} THEN ${text} END` : text;
    return `CASE WHEN length(${text}) = 1 THEN ${text} END`;
  }
  if (isText(from) && isHeldAsText(to)) return parseText(value, to, "sql");
  if (isNumeric(from) && to.kind === "bignumeric") return parseText(`CAST(${value} AS VARCHAR)`, to, "sql");
  if (isText(from) && to.kind === "bytes") return `encode(${value})`;
  if (!(isNumeric(from) && isNumeric(to)) && !(isMoment(from) && isMoment(to))) return undefined;
  // Between binary and decimal fractions, the same value is the one that is written the same.
  const viaText = isFloat(from) ? to.kind === "decimal" : from.kind === "decimal" && isFloat(to);
  const cast = (sql: string, type: DataType): string =>
    (viaText && type.kind === "decimal" ? tryDecimal : tryCast)(viaText ? asText(sql) : sql, kernelType(type));
  return `CASE WHEN ${cast(cast(value, to), from)} = ${value} THEN ${cast(value, to)} END`;
}

/** A column as a file describes it. */
export interface HeldColumn {
  readonly name: string;
  /** Unset where Orrery has no such type. */
  readonly type: DataType | undefined;
  /** How messages then name it. */
  readonly kernelName: string;
}

export type Matched<Column> = Column & { readonly type: DataType; readonly position: number };

/** A file's column for a field: the one of that name, or else the only one that differs just in case. */
export function findColumn<Column extends HeldColumn>(
  field: Field,
  columns: readonly Column[],
  fileName: string,
): Column | undefined {
  const exact = columns.filter(({ name }) => name === field.name);
  const folded = field.name.toLowerCase();
  const [column, rival] = exact.length > 0 ? exact : columns.filter(({ name }) => name.toLowerCase() === folded);
  if (rival) throw schemaMismatch(fileName, `several columns are named "${field.name}"`);
  return column;
}

export function missingColumn(field: Field, columns: readonly HeldColumn[], fileName: string): OrreryError {
  const names = columns.map(({ name }) => name);
  return schemaMismatch(fileName, `there is no column "${field.name}"`).hinting(
    didYouMean(field.name, names) ??
      (names.length > 0 ? `its columns are ${names.slice(0, 20).join(", ")}` : undefined),
  );
}

export function unfitColumn(field: Field, { name, type, kernelName }: HeldColumn, fileName: string): OrreryError {
  const held = type ? typeName(type) : kernelName;
  return schemaMismatch(
    fileName,
    `the column "${name}" holds ${held}, which cannot be read as ${typeName(field.type)}`,
  ).hinting(type && "declare the type that the file holds, and convert it in the query");
}

export function matchColumn<Column extends HeldColumn>(
  field: Field,
  columns: readonly Column[],
  fileName: string,
): Matched<Column> {
  const column = findColumn(field, columns, fileName);
  if (!column) throw missingColumn(field, columns, fileName);
  const { type } = column;
  if (!type || !(widens(type, field.type) || checkedConversion("value", type, field.type)))
    throw unfitColumn(field, column, fileName);
  return { ...column, type, position: columns.indexOf(column) };
}
