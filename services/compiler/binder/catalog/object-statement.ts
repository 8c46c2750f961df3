// The statements for materialized views, sequences, functions and types.

import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { ObjectStatement } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { bindCreateFunction, namedFunction } from "../routines/definition.ts";
import { bindStatement } from "../sql-statement.ts";
import { bindAlterObject } from "./alter-objects.ts";
import { renameIndex } from "./indexes.ts";
import { checkSort, findObject, findTable, homeOf, partsOf, refuseGranted, unknownObject } from "./lookup.ts";
import { bindRefresh } from "./materialized-views.ts";
import { renameSchema } from "./rename-schema.ts";
import { bindSequence, findSequence } from "./sequences.ts";
import { bindAlterType, bindCreateType, namedType } from "./type-definition.ts";
import { dropDependents } from "./views.ts";

function dropTables(
  { sort, objects, ifExists, cascade }: ObjectStatement & { action: "drop" },
  binding: Binding,
): void {
  const gone = objects.flatMap(({ name }) => {
    const table = findTable(name, binding);
    if (!table && findObject("view", name, binding))
      throw invalidQuery(`"${name.text}" is a view, not a ${sort}`).at(name.span);
    if (!table && sort === "sequence" && findSequence(name, binding))
      throw invalidQuery(`"${name.text}" belongs to a serial column`)
        .at(name.span)
        .hinting("use ALTER COLUMN ... DROP DEFAULT");
    if (!table && !ifExists) throw unknownObject(sort, name, binding.catalog.tables.keys(), binding);
    if (!table) return [];
    refuseGranted(sort, table);
    checkSort(table, name, sort);
    binding.catalog.change({ kind: "drop-table", name: table.name, tableId: table.id, ifExists });
    return table.name;
  });
  dropDependents(gone, cascade, binding);
}

/** What uses them is settled when the statement ends. */
function dropObjects({ sort, objects, ifExists }: ObjectStatement & { action: "drop" }, binding: Binding): void {
  const found = objects.map((each) =>
    sort === "function" ? namedFunction(each, ifExists, binding) : namedType(each, sort, ifExists, binding),
  );
  for (const { kind, name, id } of new Set(found.filter((each) => each !== undefined)))
    binding.catalog.change({ kind: "drop", object: { kind, name, id }, ifExists });
}

/** As in PostgreSQL, sequences are made first, then tables, views and indexes. */
async function createSchema(
  { schema, elements }: ObjectStatement & { action: "create schema" },
  binding: Binding,
): Promise<void> {
  await bindStatement(schema, binding);
  const home = homeOf(partsOf(schema.name), binding);
  for (const kind of ["object", "create-table", "create-view", "create-index"])
    for (const element of elements)
      if (element.kind === kind && element.kind !== "explain")
        await bindStatement(element, { ...binding, home, path: [home, ...(binding.path ?? [])] });
}

export async function bindObjectStatement(node: ObjectStatement, binding: Binding): Promise<void> {
  switch (node.action) {
    case "refresh":
      return bindRefresh(node.name, node.isEmpty, binding);
    case "rename index":
      return renameIndex(node.name, node.to, node.lenient, binding);
    case "create sequence":
    case "alter sequence":
      return bindSequence(node, binding);
    case "drop":
      if (node.sort === "sequence" || node.sort === "materialized view") return dropTables(node, binding);
      return dropObjects(node, binding);
    case "create function":
      return bindCreateFunction(node, binding);
    case "alter":
      if (node.sort === "schema" && "move" in node.change) return renameSchema(node.name, node.change.move.to, binding);
      return bindAlterObject(node, binding);
    case "create schema":
      return createSchema(node, binding);
    case "alter type":
      return bindAlterType(node, binding);
    default:
      return bindCreateType(node, binding);
  }
}
