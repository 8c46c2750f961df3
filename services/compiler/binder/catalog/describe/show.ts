// SHOW and DESCRIBE.

import { filesByPartition } from "#lib/catalog/editor.ts";
import { partitionPath } from "#lib/catalog/hive-paths.ts";
import { defaultHome, shownSchema } from "#lib/catalog/names.ts";
import { type Partition, partitionKey, rowsIn, sortOf, type Table, type TableFile } from "#lib/catalog/table.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { allSettings, showSetting } from "#lib/session/definitions.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { ObjectName, Show } from "../../../syntax/ast.ts";
import type { Binding } from "../../context.ts";
import { routinesNamed } from "../../routines/overloads.ts";
import type { Relation } from "../../scope.ts";
import { attachedCatalog, tablesOfSchema } from "../attached/attach.ts";
import { folderOf } from "../external/partitions.ts";
import { externalSource } from "../external/rows.ts";
import { databaseNamed, findObject, findTable, homeOf, missingHome, partsOf, unknownTable } from "../lookup.ts";
import { partitionColumns } from "../partitions.ts";
import { trashOf } from "../trash.ts";
import { showFunctions } from "./functions.ts";
import { type Cell, listing } from "./listing.ts";
import { columnsOf, databaseNames, relationsIn, schemasIn } from "./relations.ts";

function totals(files: readonly TableFile[]): Cell[] {
  return [rowsIn(files), files.reduce((sum, { size }) => sum + size, 0)];
}

function pathOf(table: Table, partition: Partition): string {
  return partitionPath(
    partitionColumns(table).map(({ name }) => name),
    partition,
  );
}

async function showSchemas(database: ObjectName | undefined, binding: Binding): Promise<Relation> {
  const attached = database && (await attachedCatalog(database, binding));
  const home = { ...defaultHome, database: database ? databaseNamed(database, binding) : binding.home.database };
  const missing = missingHome(home, binding);
  if (missing) throw missing;
  const names = attached ? (await attached.schemas()).sort() : schemasIn(home.database, binding);
  return listing(
    "name",
    names.map((name) => [name]),
    binding,
  );
}

async function showTables(schema: ObjectName | undefined, binding: Binding): Promise<Relation> {
  const [database, own] = schema ? partsOf(schema) : [];
  const attached = database && own && (await attachedCatalog(database, binding));
  if (own && attached) {
    const names = (await tablesOfSchema(attached, own)).sort();
    return listing(
      "schema name type",
      names.map((name) => [own.text, name, "external table"]),
      binding,
    );
  }
  const home = homeOf(schema ? partsOf(schema) : [], binding);
  const missing = missingHome(home, binding);
  if (missing) throw missing;
  const rows = relationsIn(home.database, binding)
    .filter((each) => !schema || each.schema === shownSchema(home))
    .map(({ schema, name, table }) => [
      schema,
      name,
      table ? (table.external ? "external table" : sortOf(table)) : "view",
    ]);
  return listing("schema name type", rows, binding);
}

async function showColumns(name: ObjectName, binding: Binding): Promise<Relation> {
  const [table, view] = [findTable(name, binding), findObject("view", name, binding)];
  if (!table && !view) throw unknownTable(name, binding);
  const keys = table ? partitionColumns(table) : [];
  const rows = (await columnsOf(table ? { table } : { view }, binding)).map((column) => [
    ...[column.name, typeName(column.type), column.nullable, column.default],
    ...[keys.some((key) => key === column), column.comment],
  ]);
  return listing("column type nullable:boolean default partition:boolean comment", rows, binding);
}

async function showPartitions(name: ObjectName, binding: Binding): Promise<Relation> {
  const table = findTable(name, binding);
  if (!table) throw unknownTable(name, binding);
  if (!table.partitionedBy) throw invalidQuery(`the table "${table.name}" has no partitions`).at(name.span);
  const found = table.external?.discovers && (await externalSource(table, binding)).source.files;
  const all = found ? found.map(({ virtualValues }) => virtualValues) : (table.partitions ?? []);
  const held = filesByPartition(table);
  const rows = [...new Map(all.map((partition) => [pathOf(table, partition), partition]))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, partition]) => [
      path,
      ...(table.external ? [folderOf(table, partition)] : totals(held.get(partitionKey(partition)) ?? [])),
    ]);
  return listing(table.external ? "partition location" : "partition rows:int64 bytes:int64", rows, binding);
}

function showIndexes(name: ObjectName, binding: Binding): Relation {
  const table = findTable(name, binding);
  if (!table) throw unknownTable(name, binding);
  const rows = (table.indexes ?? []).map(({ id, name, columns, written }) => {
    const segments = (table.segments ?? []).filter(({ index }) => index === id);
    const keys = written?.keys ?? columns.map((key) => table.columns.find((column) => column.id === key)?.name);
    return [name, keys.join(", "), segments.length, segments.reduce((sum, { size }) => sum + size, 0)];
  });
  return listing("name columns files:int32 bytes:int64", rows, binding);
}

async function showDefinition(name: ObjectName, binding: Binding): Promise<Relation> {
  const entry = findTable(name, binding) ?? findObject("view", name, binding) ?? findObject("data type", name, binding);
  const entries = [...(entry ? [entry] : []), ...routinesNamed(name, binding)];
  if (entries.length === 0) throw unknownTable(name, binding);
  const { dumpEntry } = await import("../../../dump/catalog.ts");
  return listing(
    "definition",
    entries.map((each) => [dumpEntry(each, binding.catalog)]),
    binding,
  );
}

function showTrash(binding: Binding): Relation {
  const rows = trashOf(binding).map(({ id, time, cause, table, partition }) => [
    ...[id, table.name, partition && pathOf(table, partition), cause],
    ...[new Date(time).toISOString(), ...(table.external ? [] : totals(table.files))],
  ]);
  return listing("id table partition cause time:timestamptz rows:int64 bytes:int64", rows, binding);
}

export async function bindShow(node: Show, binding: Binding): Promise<Relation> {
  switch (node.what) {
    case "setting": {
      const { name, value } = showSetting(node.name, binding.settings);
      return listing([{ name, type: types.text, nullable: false }], [[value]], binding);
    }
    case "all":
      return listing(
        "name setting",
        allSettings(binding.settings).map(({ name, value }) => [name, value]),
        binding,
      );
    case "databases":
      return listing(
        "name",
        databaseNames(binding).map((name) => [name]),
        binding,
      );
    case "schemas":
      return showSchemas(node.database, binding);
    case "tables":
      return showTables(node.schema, binding);
    case "columns":
      return showColumns(node.table, binding);
    case "partitions":
      return showPartitions(node.table, binding);
    case "functions":
      return showFunctions(node.pattern, binding);
    case "indexes":
      return showIndexes(node.table, binding);
    case "definition":
      return showDefinition(node.table, binding);
    case "trash":
      return showTrash(binding);
  }
}
