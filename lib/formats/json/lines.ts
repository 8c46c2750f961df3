// The lines of a JSON output, as kernel SQL.
import { once, quoteName, quoteText } from "../../kernel/sql.ts";
import { type DataType, isJson } from "../../types/data-type.ts";
import { printText } from "../../types/print-text.ts";
import { eachLeaf } from "../blocks/values.ts";

function jsonValue(sql: string, type: DataType): string {
  const text = (value: string): string => printText(value, type, "sql");
  switch (type.kind) {
    case "bytes":
      return `to_base64(${sql})`;
    case "float32":
    case "float64":
      // JSON has no number for NaN, and the kernel would print a real with a double's digits.
      return once(sql, (value) => {
        const finite = type.kind === "float32" ? `CAST(CAST(${value} AS VARCHAR) AS DOUBLE)` : value;
        return `CASE WHEN isfinite(${value}) THEN to_json(${finite}) WHEN ${value} IS NOT NULL THEN to_json(${text(value)}) END`;
      });
    case "timestamp":
    case "timestamptz":
      return `replace(regexp_replace(${text(sql)}, ' ', 'T'), '+00', 'Z')`;
    case "date":
    case "interval":
      return text(sql);
    default:
      return sql;
  }
}

type Member = { sql: string; name: string; type: DataType };

function holdsJson(type: DataType): boolean {
  if (type.kind === "record") return type.fields.some((field) => holdsJson(field.type));
  return type.kind === "array" ? holdsJson(type.element) : type.kind === "map" ? holdsJson(type.value) : isJson(type);
}

/** The kernel would turn the numbers in a JSON value into doubles, so what holds one is put together as text. */
function jsonText(sql: string, type: DataType, depth: number): string {
  const item = `item${depth}`;
  const joined = (list: string, each: string): string =>
    `array_to_string(list_transform(${list}, lambda ${item}: ${each}), ',')`;
  const parts = (): string => {
    if (!holdsJson(type)) return `CAST(to_json(${eachLeaf(sql, type, jsonValue)}) AS VARCHAR)`;
    if (type.kind === "array") return `'[' || ${joined(sql, jsonText(item, type.element, depth + 1))} || ']'`;
    if (type.kind === "map") {
      const key = `CAST(to_json(${printText(`${item}.key`, type.key, "sql")}) AS VARCHAR)`;
      return `'{' || ${joined(`map_entries(${sql})`, `${key} || ':' || ${jsonText(`${item}.value`, type.value, depth + 1)}`)} || '}'`;
    }
    if (type.kind !== "record") return `translate(${sql}, chr(10) || chr(13), '  ')`;
    return objectText(
      type.fields.map((field, at) => ({ ...field, sql: `struct_extract_at(${sql}, ${at + 1})` })),
      depth,
    );
  };
  return `CASE WHEN ${sql} IS NULL THEN 'null' ELSE ${parts()} END`;
}

function objectText(members: readonly Member[], depth: number): string {
  const texts = members.map(
    ({ sql, name, type }) => `${quoteText(`${JSON.stringify(name)}:`)} || ${jsonText(sql, type, depth)}`,
  );
  return `'{' || concat_ws(',', ${texts.join(", ")}) || '}'`;
}

export function jsonLine(values: readonly Member[]): string {
  if (values.some(({ type }) => holdsJson(type))) return objectText(values, 0);
  const members = values.map(({ sql, name, type }) => `${quoteName(name)} := ${eachLeaf(sql, type, jsonValue)}`);
  return `CAST(to_json(struct_pack(${members.join(", ")})) AS VARCHAR)`;
}
