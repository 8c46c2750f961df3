// usql.tables and its like: the catalog as rows, with U-SQL's names for the columns.

import { createHash } from "node:crypto";
import { type CatalogEntry, defaultHome, type Home, isTemporary, localName, schemaName } from "#lib/catalog/names.ts";
import { type Partition, partitionKey, type Table } from "#lib/catalog/table.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { type DataType, type Field, isNested, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { systemTypes } from "../../../functions/scope/types.ts";
import type { ObjectName } from "../../../syntax/ast.ts";
import type { Binding, NamedRowset } from "../../context.ts";
import { fieldsOfColumns, parseStored } from "../../script/definitions.ts";
import { objectsOf, partsOf, systemDatabase } from "../lookup.ts";
import { type Cell, listing } from "./listing.ts";

/** One database's part of the catalog. */
interface Contents {
  readonly database: string;
  readonly databases: readonly CatalogEntry[];
  readonly schemas: readonly Home[];
  readonly tables: readonly Table[];
  readonly views: readonly Defined[];
  readonly functions: readonly Defined[];
  readonly tableTypes: readonly (CatalogEntry & { readonly columns: readonly Field[] })[];
}
type Defined = CatalogEntry & { readonly definition?: { readonly text: string } | undefined };

/** `columns` lists `name:type`, where the type is a kind of DataType. A name that ends in `_guid` or `_date` needs none. */
interface SystemView {
  readonly columns: string;
  rows(contents: Contents): Cell[][];
}

/** A lasting id for what the catalog keeps none for. */
function guidOf(...names: readonly string[]): string {
  return createHash("sha256")
    .update(JSON.stringify(names))
    .digest("hex")
    .replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}

const schemaGuid = (home: Home = defaultHome): string => guidOf("schema", schemaName(home));
const typeGuid = (type: DataType): string => guidOf("type", typeName(type, "scope"));
const partitionGuid = ({ id }: Table, partition: Partition): string => guidOf(id, partitionKey(partition));
const positionOf = ({ columns }: Table, id: number): number => columns.findIndex((column) => column.id === id) + 1;

const objectColumns = "object_id_guid name:text schema_id_guid type:text type_desc:text create_date modify_date";
const objectTypes = { U: "USER_TABLE", V: "VIEW", TF: "TABLE_VALUED_FUNCTION", TT: "TABLE_TYPE" };
const distributionTypes = { HASH: 2, RANGE: 5, "ROUND ROBIN": 6, "DIRECT HASH": 17 };

function objectRow(entry: CatalogEntry, type: keyof typeof objectTypes): Cell[] {
  return [entry.id, localName(entry), schemaGuid(entry.home), type, objectTypes[type], entry.created, null];
}

function byteLength({ kind }: DataType): number {
  const bits = /\d+$/.exec(kind)?.[0];
  return bits ? Number(bits) / 8 : ({ boolean: 1, char: 2, timestamp: 8, decimal: 16, uuid: 16 }[kind as string] ?? -1);
}

function typeRows({ tables, tableTypes, database }: Contents): Cell[][] {
  const qualified = new Map([...systemTypes].map(([name, type]) => [typeName(type, "scope"), `System.${name}`]));
  qualified.set(typeName(types.bytes, "scope"), "System.Byte[]");
  const used = [...tables, ...tableTypes].flatMap(({ columns }) => columns.map(({ type }) => type));
  const scalars = new Map(
    [...systemTypes.values(), types.bytes, ...used].map((type) => [typeName(type, "scope"), type]),
  );
  const own = schemaGuid({ database, schema: "usql" });
  return [
    ...[...scalars].map(([name, type]) => [
      typeGuid(type),
      name,
      "C#",
      qualified.get(name) ?? name,
      own,
      false,
      false,
      isNested(type),
    ]),
    ...tableTypes.map((type) => [type.id, localName(type), "SQL", type.name, schemaGuid(type.home), true, true, false]),
  ];
}

const ofTables = (rowsOf: (table: Table) => Cell[][]) => (contents: Contents) => contents.tables.flatMap(rowsOf);

const views: Readonly<Record<string, SystemView>> = {
  databases: {
    columns: "database_id_guid name:text create_date",
    rows: ({ databases }) => databases.map(({ name, created }) => [guidOf("database", name), name, created]),
  },
  schemas: {
    columns: "schema_id_guid name:text database_id_guid",
    rows: ({ schemas }) => schemas.map((home) => [schemaGuid(home), home.schema, guidOf("database", home.database)]),
  },
  objects: {
    columns: objectColumns,
    rows: ({ tables, views, functions, tableTypes }) => [
      ...tables.map((table) => objectRow(table, "U")),
      ...views.map((view) => objectRow(view, "V")),
      ...functions.map((each) => objectRow(each, "TF")),
      ...tableTypes.map((type) => objectRow(type, "TT")),
    ],
  },
  tables: {
    columns: `${objectColumns} is_external:boolean data_source_id_guid`,
    rows: ofTables((table) => [[...objectRow(table, "U"), table.external !== undefined, null]]),
  },
  views: {
    columns: `${objectColumns} is_schema_inferred:boolean definition:text`,
    rows: ({ views }) => views.map((view) => [...objectRow(view, "V"), true, view.definition?.text]),
  },
  functions: {
    columns: `${objectColumns} is_user_defined:boolean definition:text`,
    rows: ({ functions }) => functions.map((each) => [...objectRow(each, "TF"), true, each.definition?.text]),
  },
  types: {
    columns:
      "type_id_guid name:text type_family:text qualified_name:text schema_id_guid is_user_defined:boolean is_table_type:boolean is_complex:boolean",
    rows: typeRows,
  },
  columns: {
    columns: "name:text object_id_guid column_id:int32 type_id_guid max_length:int32 is_nullable:boolean",
    rows: ({ tables, tableTypes }) =>
      [...tables, ...tableTypes].flatMap(({ id, columns }) =>
        columns.map(({ name, type, nullable }, at) => [name, id, at + 1, typeGuid(type), byteLength(type), nullable]),
      ),
  },
  indexes: {
    columns: "name:text object_id_guid index_id:int32 type:int32 type_desc:text",
    rows: ofTables(({ id, clustered, index }) => (clustered ? [[index?.name, id, 1, 1, "CLUSTERED"]] : [])),
  },
  index_columns: {
    columns:
      "object_id_guid index_id:int32 index_column_id:int32 column_id:int32 key_ordinal:int32 is_descending_key:boolean",
    rows: ofTables((table) =>
      (table.clustered?.sortedBy ?? []).map(({ column, descending }, at) => [
        table.id,
        1,
        at + 1,
        positionOf(table, column),
        at + 1,
        descending,
      ]),
    ),
  },
  stats: {
    columns: "object_id_guid name:text stats_id_guid",
    rows: ofTables(({ id, statistics = [] }) => statistics.map(({ name }) => [id, name, guidOf(id, name)])),
  },
  stats_columns: {
    columns: "object_id_guid stats_id_guid stats_column_id:int32 column_id:int32",
    rows: ofTables((table) =>
      (table.statistics ?? []).flatMap(({ name, columns }) =>
        columns.map((id, at) => [table.id, guidOf(table.id, name), at + 1, positionOf(table, id)]),
      ),
    ),
  },
  distributions: {
    columns:
      "object_id_guid index_id:int32 distribution_type:int32 distribution_type_desc:text distribution_count:int32",
    rows: ofTables(({ id, clustered, index }) => {
      const distribution = index?.distribution ?? "HASH";
      return clustered ? [[id, 1, distributionTypes[distribution], distribution, clustered.buckets]] : [];
    }),
  },
  distribution_columns: {
    columns: "object_id_guid index_id:int32 distribution_column_id:int32 column_id:int32 is_descending_key:boolean",
    rows: ofTables((table) => {
      const keys = table.index?.distribution === "ROUND ROBIN" ? [] : (table.clustered?.keys ?? []);
      return keys.map((id, at) => [table.id, 1, at + 1, positionOf(table, id), false]);
    }),
  },
  partitions: {
    columns: "partition_id_guid object_id_guid index_id:int32",
    rows: ofTables((table) =>
      (table.partitions ?? []).map((partition) => [partitionGuid(table, partition), table.id, 1]),
    ),
  },
  partition_range_values: {
    columns: "partition_id_guid parameter_id:int32 value:text",
    rows: ofTables((table) =>
      (table.partitions ?? []).flatMap((partition) =>
        partition.map((value, at) => [partitionGuid(table, partition), at + 1, value]),
      ),
    ),
  },
  partition_parameters: {
    columns: "object_id_guid index_id:int32 parameter_id:int32 column_id:int32",
    rows: ofTables((table) =>
      (table.partitionedBy ?? []).map((id, at) => [table.id, 1, at + 1, positionOf(table, id)]),
    ),
  },
};

async function contentsOf(database: string, binding: Binding): Promise<Contents> {
  const isOwn = ({ home = defaultHome, owner }: CatalogEntry): boolean =>
    home.database === database && !owner && !isTemporary(home);
  const tableTypes = [];
  for (const type of objectsOf("type", binding).filter(isOwn)) {
    const { definition } = await parseStored(type);
    const library = (await import("../../../functions/scope/library.ts")).scopeLibrary;
    if (definition.sort === "type")
      tableTypes.push({ ...type, columns: fieldsOfColumns(definition.columns, { ...binding, library }) });
  }
  const schemas = objectsOf("schema", binding)
    .filter(isOwn)
    .flatMap(({ home }) => home ?? []);
  return {
    database,
    databases: [{ id: "", name: defaultHome.database }, ...objectsOf("database", binding)],
    schemas: [{ ...defaultHome, database }, { database, schema: "usql" }, ...schemas],
    tables: [...binding.catalog.tables.values()].filter(isOwn),
    views: objectsOf("view", binding).filter(isOwn),
    functions: objectsOf("function", binding).filter(isOwn),
    tableTypes,
  };
}

export async function usqlView(name: ObjectName, binding: Binding): Promise<NamedRowset> {
  const [database, wanted] = [systemDatabase(name, binding), partsOf(name).at(-1)?.text ?? ""];
  const view = Object.hasOwn(views, wanted) && views[wanted];
  if (!view) throw unknownName("catalog view", name.text).hinting(didYouMean(wanted, Object.keys(views)));
  const cells = view.rows(await contentsOf(database, binding));
  const kindOf = (column: string): string => (column.endsWith("_guid") ? "uuid" : "timestamp");
  return { name, use: () => listing(view.columns, cells, binding, kindOf) };
}
