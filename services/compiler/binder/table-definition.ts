// CREATE TABLE and DROP TABLE.
import { randomUUID } from "node:crypto";
import type { CatalogChange, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { describeFiles } from "../files/describe.ts";
import { matchLocation } from "../files/file-set.ts";
import type { CreateTable, DropTable, FileReference } from "../syntax/ast.ts";
import { bindClustering } from "./clustering.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { writeTable } from "./insert.ts";
import { bindRootQuery, type Effects, fieldsOf } from "./job.ts";
import { renamed } from "./query.ts";
import { refuseDuplicates } from "./scope.ts";
import { findTable, unknownTable } from "./sources.ts";
import { bindField } from "./types.ts";

export async function bindCreateTable(node: CreateTable, binding: Binding): Promise<Effects> {
  const { name, query, location, ifNotExists } = node;
  if (binding.surroundings.catalog.has(name.text)) {
    if (ifNotExists) return { writes: [], catalogChanges: [] };
    throw alreadyExists("table", name.text).at(name.span);
  }
  refuseDuplicates(
    "column",
    node.columns.map((column) => column.name),
  );
  const define = (fields: readonly Field[]): TableDefinition => ({
    id: randomUUID(),
    name: name.text,
    columns: fields.map((field, id) => ({ ...field, type: field.type.kind === "null" ? types.text : field.type, id })),
  });
  const defineManaged = async (fields: readonly Field[]): Promise<TableDefinition> => {
    const table = define(fields);
    if (!node.clustered) return table;
    const { partitioning, sortedBy } = await bindClustering(node.clustered, table.columns, binding);
    const { keys, partitions: buckets } = present(partitioning);
    // In a new table, a column's id is its position.
    const order = sortedBy.map(({ field, descending }) => ({ column: field, descending }));
    return { ...table, clustered: { keys, buckets, sortedBy: order } };
  };
  const creating = (table: TableDefinition): CatalogChange[] => [{ kind: "create-table", table, ifNotExists }];

  if (node.external || location) {
    if (!location) throw invalidQuery("an external table needs a LOCATION");
    if (node.clustered) throw notSupported("CLUSTERED BY on an external table").at(node.clustered.span);
    if (query) throw notSupported("CREATE TABLE AS with a LOCATION").at(location.span);
    const { fields, format } = await describeExternal(node, location, binding);
    return {
      writes: [],
      catalogChanges: creating({ ...define(fields), external: { location: location.location, format } }),
    };
  }
  if (node.using && node.using.text !== "parquet")
    throw notSupported(`a managed table USING ${node.using.text}`).at(node.using.span);
  if (node.options[0]) throw notSupported("an option on a managed table").at(node.options[0].name.span);
  if (!query) {
    if (node.columns.length === 0) throw invalidQuery("a table needs columns, or AS and a query");
    return { writes: [], catalogChanges: creating(await defineManaged(declaredFields(node, binding))) };
  }

  const selected = await bindRootQuery(query, binding);
  const relation = {
    ...selected,
    columns: renamed(
      selected.columns,
      node.columns.map((column) => column.name),
    ),
  };
  const fields = fieldsOf(relation).map((field, index) => {
    const declared = node.columns[index];
    return declared?.type ? bindField(declared.name, declared.type, binding.library) : field;
  });
  refuseDuplicates(
    "column",
    fields.map((field) => ({ text: field.name, span: query.span })),
  );
  const table = await defineManaged(fields);
  return { writes: [writeTable(table, table.columns, selected, undefined, binding)], catalogChanges: creating(table) };
}

function declaredFields({ columns }: CreateTable, { library }: Binding): Field[] {
  return columns.map(({ name, type }) => {
    if (!type) throw invalidQuery(`the column "${name.text}" needs a type`).at(name.span);
    return bindField(name, type, library);
  });
}

async function describeExternal(
  node: CreateTable,
  { location, span }: FileReference,
  binding: Binding,
): ReturnType<typeof describeFiles> {
  const { workspace, signal } = binding.surroundings;
  refuseDuplicates(
    "option",
    node.options.map(({ name }) => name),
  );
  const options = new Map(node.options.map(({ name, value }) => [name.text, value]));
  const declared = node.columns.length > 0 ? declaredFields(node, binding) : undefined;
  const files = await blamingAsync(span, () => matchLocation(workspace.volume, location));
  return describeFiles(workspace, files, { using: node.using?.text, options, declared }, signal);
}

export function bindDropTable({ names, ifExists }: DropTable, binding: Binding): Effects {
  refuseDuplicates("table", names);
  const catalogChanges = names.flatMap((name): CatalogChange[] => {
    const table = findTable(name, binding);
    if (!table && !ifExists) throw unknownTable(name, binding);
    return table ? [{ kind: "drop-table", name: table.name, tableId: table.id, ifExists }] : [];
  });
  return { writes: [], catalogChanges };
}
