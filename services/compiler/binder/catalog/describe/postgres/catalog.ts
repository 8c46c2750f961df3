// pg_catalog, as far as psql, JDBC and their like need it to list tables and columns.
import type { ObjectName } from "../../../../syntax/ast.ts";
import type { Binding, NamedRowset } from "../../../context.ts";
import { listing } from "../listing.ts";
import { systemFunctions } from "./functions.ts";
import { type PgObjects, postgresObjects } from "./objects.ts";
import { pgTables } from "./tables.ts";

const known = new WeakMap<Binding["catalog"], Promise<PgObjects>>();

export function objectsOf(binding: Binding): Promise<PgObjects> {
  const objects = known.get(binding.catalog) ?? postgresObjects(binding);
  known.set(binding.catalog, objects);
  return objects;
}

export async function loadSystemFunctions(binding: Binding): Promise<void> {
  binding.system.functions ??= systemFunctions(await objectsOf(binding));
}

export async function postgresTable(name: ObjectName, binding: Binding): Promise<NamedRowset | undefined> {
  const wanted = name.text.replace(/^pg_catalog\./, "");
  const table = Object.hasOwn(pgTables, wanted) && pgTables[wanted];
  if (!table) return undefined;
  const columns = table.columns.split(/\s+/).map((column) => column.split("="));
  const cells = (table.rows?.(await objectsOf(binding)) ?? []).map((row) =>
    columns.map(([typed = "", usual]) => row[typed.replace(/:.*/, "")] ?? usual),
  );
  return { name, use: () => listing(columns.map(([typed]) => typed).join(" "), cells, binding) };
}
