// SQL between the values that block formats hold and those of a table's fields.
import { lambdaName, once, quoteName, quoteText } from "../../kernel/sql.ts";
import { type DataType, decimal, type Field, isFloat, isNested, types } from "../../types/data-type.ts";
import { kernelType, typeName } from "../../types/forms.ts";
import { parseText } from "../../types/parse-text.ts";
import { printText } from "../../types/print-text.ts";
import { checkedConversion, type HeldColumn, unfitColumn, widens } from "../conversion.ts";
import type { Source } from "./block-format.ts";
import { childTypesOf } from "./column.ts";

/** The type with another in place of each that is not nested. */
export function withLeaves(type: DataType, leaf: (type: DataType) => DataType): DataType {
  switch (type.kind) {
    case "array":
      return { ...type, element: withLeaves(type.element, leaf) };
    case "map":
      return { ...type, key: withLeaves(type.key, leaf), value: withLeaves(type.value, leaf) };
    case "record":
      return { ...type, fields: type.fields.map(({ name, type }) => ({ name, type: withLeaves(type, leaf) })) };
    default:
      return leaf(type);
  }
}

type Part = (sql: string, from: DataType, to: DataType) => string | undefined;

/** Builds a nested value anew from its converted parts. A record's are found by name. Unset if one does not convert. */
function rebuilt(sql: string, from: DataType, to: DataType, part: Part): string | undefined {
  const item = lambdaName();
  if (from.kind === "array" && to.kind === "array") {
    const element = part(item, from.element, to.element);
    return element && `list_transform(${sql}, lambda ${item}: ${element})`;
  }
  if (from.kind === "map" && to.kind === "map") {
    const [key, value] = [part(`${item}['key']`, from.key, to.key), part(`${item}['value']`, from.value, to.value)];
    const entries = `list_transform(map_entries(${sql}), lambda ${item}: {'key': ${key}, 'value': ${value}})`;
    return key && value && `map_from_entries(${entries})`;
  }
  if (from.kind !== "record" || to.kind !== "record") return undefined;
  const positions = to.fields.map(({ name }) =>
    from.fields.findIndex((own) => own.name.toLowerCase() === name.toLowerCase()),
  );
  const values = to.fields.map(({ type }, index) => {
    const position = positions[index] as number;
    const held = from.fields[position];
    return held
      ? part(`struct_extract_at(${item}, ${position + 1})`, held.type, type)
      : `CAST(NULL AS ${kernelType(type)})`;
  });
  if (values.includes(undefined) || positions.every((position) => position < 0)) return undefined;
  const fields = to.fields.map(({ name }, index) => `${quoteName(name)} := ${values[index]}`);
  return `invoke(lambda ${item}: CASE WHEN ${item} IS NOT NULL THEN struct_pack(${fields.join(", ")}) END, ${sql})`;
}

/** The types that the binary formats lack, and hold as text. */
function isHeldAsText({ kind }: DataType): boolean {
  return /^(?:uuid|time|interval|jsonb?|bignumeric|bit|varbit|\w+range)$/.test(kind);
}

interface Reading {
  readonly spelled?: boolean | undefined;
  readonly underflows?: boolean | undefined;
  /** Makes an error of SQL for a problem's text. */
  readonly refuse: (problem: string) => string;
}

function conversion(sql: string, from: DataType, to: DataType, reading: Reading): string | undefined {
  const { spelled, underflows, refuse } = reading;
  const isParsed = from.kind === "text" && (spelled || isHeldAsText(to)) && !isNested(to);
  if (!isParsed && !spelled && widens(from, to)) return `CAST(${sql} AS ${kernelType(to)})`;
  if (isNested(to)) {
    if (JSON.stringify(from) === JSON.stringify(to) && !JSON.stringify(to).includes('"map"')) return sql;
    return rebuilt(sql, from, to, (part, held, wanted) => conversion(part, held, wanted, reading));
  }
  if (isParsed && to.kind === "text" && !to.maxLength) return sql;
  if (!isParsed && !checkedConversion("value", from, to)) return undefined;
  return once(sql, (raw) => {
    const value = !isParsed
      ? checkedConversion(raw, from, to)
      : to.kind === "bytes"
        ? `TRY(from_base64(${raw}))`
        : parseText(raw, to, "sql");
    const problem = `'"' || left(CAST(${raw} AS VARCHAR), 80) || ${quoteText(`" does not fit ${typeName(to)}`)}`;
    const zero = isParsed && underflows && isFloat(to) ? `${parseText(raw, to, "scope")}, ` : "";
    return `COALESCE(${value}, ${zero}CASE WHEN ${raw} IS NOT NULL THEN ${refuse(problem)} END)`;
  });
}

export function converted(sql: string, source: Source, to: DataType, reading: Reading): string {
  return conversion(sql, source.type, to, { ...reading, spelled: source.spelled }) as string;
}

/** The kernel's records need fields, with names that differ by more than case. */
function isReadable(type: DataType): boolean {
  const names = type.kind === "record" ? type.fields.map(({ name }) => name.toLowerCase()) : ["only"];
  const areFine =
    names.length > 0 && new Set(names).size === names.length && names.every((name) => /^[^\0]+$/.test(name));
  return areFine && childTypesOf(type).every(isReadable);
}

export function heldColumn(name: string, type: DataType | undefined): HeldColumn {
  const kernelName = type ? "record without distinct fields" : "record that holds itself";
  return { name, type: type && isReadable(type) ? type : undefined, kernelName };
}

/** As Hive shows a union: the number of the choice, and a field for each, of which only that one is not null. */
export function unionType(choices: readonly DataType[]): DataType {
  const fields = choices.map((type, tag) => ({ name: `field${tag}`, type }));
  return { kind: "record", fields: [{ name: "tag", type: types.int32 }, ...fields] };
}

/** The source of a field that is to be read from one of a file's columns. */
export function sourceAmong(
  columns: readonly HeldColumn[],
  column: HeldColumn | undefined,
  field: Field,
  fileName: string,
): Source | undefined {
  if (!column) return undefined;
  const { name, type } = column;
  if (!type || !conversion("value", type, field.type, { refuse: String })) throw unfitColumn(field, column, fileName);
  return { position: columns.indexOf(column), name, type };
}

/** The source of a field whose values are written as text. */
export function spelledSource({ name, type }: Field, position: number): Source {
  return { position, name, type: withLeaves(type, () => types.text), spelled: true };
}

const signedTypes: Readonly<Record<string, DataType>> = {
  uint8: types.int16,
  uint16: types.int32,
  uint32: types.int64,
  uint64: decimal(20, 0),
};

/** What holds a type that is not nested in Hive's files, which have no unsigned numbers, UUIDs or times of day. */
export function hiveType(type: DataType): DataType {
  if (isHeldAsText(type) || type.kind === "char" || type.kind === "null" || type.kind === "text") return types.text;
  return signedTypes[type.kind] ?? type;
}

/** Converts each part of a value that is not nested. */
export function eachLeaf(sql: string, type: DataType, leaf: (sql: string, type: DataType) => string): string {
  return isNested(type)
    ? (rebuilt(sql, type, type, (part, held) => eachLeaf(part, held, leaf)) as string)
    : leaf(sql, type);
}

/** A value as `carried`, which differs from its type only where that is not nested. */
export function carriedValue(sql: string, type: DataType, carried: DataType): { sql: string; type: DataType } {
  const needsPrinting = /"(?:interval|jsonb?)"/.test(JSON.stringify(type));
  const printed = needsPrinting
    ? eachLeaf(sql, type, (part, own) => (isHeldAsText(own) ? printText(part, own, "sql") : part))
    : sql;
  return { sql: `CAST(${printed} AS ${kernelType(carried)})`, type: carried };
}
