// The lines of a JSON output, as kernel SQL.
import { once, quoteName } from "../../kernel/sql.ts";
import type { DataType } from "../../types/data-type.ts";
import { printText } from "../../types/print-text.ts";
import { eachLeaf } from "../blocks/values.ts";

function jsonValue(sql: string, type: DataType): string {
  const text = (value: string): string => printText(value, type, "sql");
  if (type.kind.startsWith("json")) return `CAST(${text(sql)} AS JSON)`;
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

export function jsonLine(values: readonly { sql: string; name: string; type: DataType }[]): string {
  const members = values.map(({ sql, name, type }) => `${quoteName(name)} := ${eachLeaf(sql, type, jsonValue)}`);
  return `CAST(to_json(struct_pack(${members.join(", ")})) AS VARCHAR)`;
}
