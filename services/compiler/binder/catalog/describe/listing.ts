// Facts about the catalog, as rows.
import { arrayOf, type Field, types } from "#lib/types/data-type.ts";
import { falseLiteral, literal } from "../../../plan/expr.ts";
import { filter } from "../../../plan/plan.ts";
import type { Binding } from "../../context.ts";
import type { Relation } from "../../scope.ts";

const kinds = {
  ...types,
  oid: { kind: "uint32", alias: "oid" },
  int2vector: { kind: "array", element: types.int16, alias: "int2vector" },
} as const;

export type Cell = string | number | boolean | null | undefined;

/** `columns` lists `name:type`, where the type is a kind of DataType. `kindOf` gives it where it is left out. */
export function listing(
  columns: string | readonly Field[],
  cells: readonly (readonly Cell[])[],
  { ids }: Binding,
  kindOf = (_name: string): string => "text",
): Relation {
  const fieldOf = (written: string): Omit<Field, "nullable"> => {
    const [name = "", kind = kindOf(name)] = written.split(":");
    const type = kinds[kind.replace("[]", "") as keyof typeof kinds];
    return { name, type: kind.endsWith("[]") ? arrayOf(type) : type };
  };
  const fields = typeof columns === "string" ? columns.split(/\s+/).map(fieldOf) : columns;
  const listed = fields.map(({ name, type }) => ids.column(name, type));
  // VALUES needs a row.
  const rows = (cells.length > 0 ? cells : [[]]).map((row) =>
    listed.map(({ type }, at) => literal(row[at] ?? null, type)),
  );
  const plan = filter({ kind: "values", columns: listed, rows }, cells.length > 0 ? [] : [falseLiteral]);
  return { plan, columns: listed.map((column) => ({ name: column.name, column })), order: [] };
}
