// SQL's DROP VIEW, DROP SCHEMA and DROP DATABASE.
import { type CatalogEntry, isSameHome } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { DropObjects } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { findObject, findTable } from "./lookup.ts";
import { dropObject } from "./objects.ts";
import { dropDependents } from "./views.ts";

/** Returns the names of what a view could use. */
function emptySchema(schema: CatalogObject, { catalog }: Binding): string[] {
  const isMember = (entry: CatalogEntry): boolean => entry !== schema && isSameHome(entry.home, schema.home);
  const [tables, objects] = [
    [...catalog.tables.values()].filter(isMember),
    [...catalog.objects.values()].filter(isMember),
  ];
  for (const { name, id } of tables)
    catalog.change({ kind: "drop-table", name, tableId: id, ifExists: true, toTrash: true });
  for (const { kind, name, id } of objects)
    catalog.change({ kind: "drop", object: { kind, name, id }, ifExists: true });
  return [...tables, ...objects.filter(({ kind }) => kind === "view")].map(({ name }) => name);
}

export function bindDropObjects({ names, cascade, ...drop }: DropObjects, binding: Binding): void {
  const gone = names.flatMap((name) => {
    const object = findObject(drop.sort, name, binding);
    if (drop.sort === "view" && !object && findTable(name, binding))
      throw invalidQuery(`"${name.text}" is a table, not a view`).at(name.span);
    if (object?.kind === "database" && object.name === binding.home.database)
      throw invalidQuery(`the database "${object.name}" is in use`).at(name.span).hinting("USE another first");
    const members = object?.kind === "schema" && cascade ? emptySchema(object, binding) : [];
    return [...members, ...dropObject({ ...drop, name }, binding)];
  });
  dropDependents(gone, cascade, binding);
}
