// CREATE TABLE and DROP TABLE.
import { randomUUID } from "node:crypto";
import type { TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { describeFiles } from "../../files/describe.ts";
import { matchLocation } from "../../files/file-set.ts";
import type { CreateTable, DropTable, FileReference } from "../../syntax/ast.ts";
import { type Binding, blamingAsync } from "../context.ts";
import { bindRootQuery, fieldsOf } from "../job.ts";
import { renamed } from "../query.ts";
import { refuseDuplicates } from "../scope.ts";
import { bindField } from "../types.ts";
import { asTableRows } from "./insert.ts";
import { laidOut } from "./layout.ts";
import { findTable, freeTablePlace, refuseGranted, unknownTable } from "./lookup.ts";

export async function bindCreateTable(node: CreateTable, binding: Binding): Promise<void> {
  const { query, location, ifNotExists } = node;
  const { catalog } = binding;
  const place = freeTablePlace(node.name, ifNotExists, binding);
  if (!place) return;
  refuseDuplicates(
    "column",
    node.columns.map((column) => column.name),
  );
  const define = (fields: readonly Field[]): TableDefinition => ({
    id: randomUUID(),
    ...place,
    created: binding.now,
    columns: fields.map((field, id) => ({ ...field, type: field.type.kind === "null" ? types.text : field.type, id })),
  });
  const create = (table: TableDefinition): void => catalog.change({ kind: "create-table", table, ifNotExists });

  if (node.external || location) {
    if (!location) throw invalidQuery("an external table needs a LOCATION");
    if (node.clustered) throw notSupported("CLUSTERED BY on an external table").at(node.clustered.span);
    if (query) throw notSupported("CREATE TABLE AS with a LOCATION").at(location.span);
    const { fields, format } = await describeExternal(node, location, binding);
    return create({ ...define(fields), external: { location: location.location, format } });
  }
  if (node.using && node.using.text !== "parquet")
    throw notSupported(`a managed table USING ${node.using.text}`).at(node.using.span);
  if (node.options[0]) throw notSupported("an option on a managed table").at(node.options[0].name.span);
  if (!query) {
    if (node.columns.length === 0) throw invalidQuery("a table needs columns, or AS and a query");
    return create(await laidOut(define(declaredFields(node, binding)), node, binding));
  }
  if (node.partitionedBy)
    throw notSupported("PARTITIONED BY in CREATE TABLE AS").hinting("create the table, add its partitions and INSERT");

  const selected = await bindRootQuery(query, binding);
  if (selected.columns.length === 0) throw invalidQuery("a table needs columns").at(query.span);
  const relation = {
    ...selected,
    columns: renamed(
      selected.columns,
      node.columns.map((column) => column.name),
    ),
  };
  const fields = fieldsOf(relation).map((field, index) => {
    const declared = node.columns[index];
    return declared?.type ? bindField(declared.name, declared.type, binding) : field;
  });
  refuseDuplicates(
    "column",
    fields.map((field) => ({ text: field.name, span: query.span })),
  );
  create(await laidOut(define(fields), node, binding));
  const table = present(catalog.tables.get(place.name));
  catalog.add(table.id, {
    relation: asTableRows(selected, table, table.columns, binding),
    columns: table.columns,
    partitions: [],
  });
}

function declaredFields({ columns }: CreateTable, binding: Binding): Field[] {
  return columns.map(({ name, type }) => {
    if (!type) throw invalidQuery(`the column "${name.text}" needs a type`).at(name.span);
    return bindField(name, type, binding);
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

export function bindDropTable({ names, ifExists }: DropTable, binding: Binding): void {
  refuseDuplicates("table", names);
  for (const name of names) {
    const table = findTable(name, binding);
    if (!table && !ifExists) throw unknownTable(name, binding);
    if (!table) continue;
    refuseGranted("table", table);
    binding.catalog.change({ kind: "drop-table", name: table.name, tableId: table.id, ifExists });
  }
}
