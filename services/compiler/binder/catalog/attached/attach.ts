// A connection to a Hive metastore or to PostgreSQL is a database of its name. What a statement names there is put in its
// draft of the catalog, so that the rest of the binder takes it for any external table.
import { randomUUID } from "node:crypto";
import { placed, schemaName } from "#lib/catalog/names.ts";
import { objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { kindOf } from "#lib/connectors/connection.ts";
import { present } from "#lib/errors/assert.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Name, ObjectName, SqlStatement } from "../../../syntax/ast.ts";
import { type Binding, connectorsOf } from "../../context.ts";
import { databaseNamed, homeOf } from "../lookup.ts";

export type AttachedTable = Pick<Table, "columns" | "external" | "partitionedBy" | "partitions" | "folders"> & {
  /** Rows that were added would break what other engines assume. */
  readonly isBucketed?: boolean;
};

export interface AttachedCatalog {
  schemas(): Promise<string[]>;
  /** Undefined if there is no such schema. */
  tables(schema: string): Promise<string[] | undefined>;
  table(schema: string, name: string): Promise<AttachedTable | undefined>;
}

async function postgresCatalog(name: string, binding: Binding): Promise<AttachedCatalog> {
  const [{ schemasOf, tablesIn }, { describe, externalFor, fieldsIn }] = await Promise.all([
    import("#lib/connectors/postgres/describe.ts"),
    import("../external/postgres.ts"),
  ]);
  const [connection, { signal }] = [await connectorsOf(binding).named(name, "postgres"), binding.surroundings];
  return {
    schemas: () => schemasOf(connection, signal),
    tables: (schema) => tablesIn(connection, schema, signal),
    async table(schema, table) {
      const found = await describe({ connection: name, schema, table }, binding);
      return (
        found && {
          columns: fieldsIn(found).map((field, id) => ({ ...field, id })),
          external: externalFor({ connection: name, schema, table }),
        }
      );
    },
  };
}

/** Undefined unless a connection has the name, and no database of Orrery's own does. */
export async function attachedCatalog(name: Name, binding: Binding): Promise<AttachedCatalog | undefined> {
  const { catalog, surroundings } = binding;
  if (!catalog.attached.has(name.text) && catalog.hasDatabase(databaseNamed(name, binding))) return undefined;
  const connection = (await connectorsOf(binding).all()).find((each) => each.name === name.text);
  const kind = connection && kindOf(connection);
  if (kind !== "hive" && kind !== "postgres") return undefined;
  surroundings.onFleeting?.();
  catalog.attached.set(name.text, kind);
  const database = { kind: "database", name: name.text, id: name.text } as const;
  catalog.objects.set(objectKey(database), database);
  if (kind === "postgres") return postgresCatalog(name.text, binding);
  return (await import("./hive.ts")).hiveCatalog(await connectorsOf(binding).named(name.text, kind), binding);
}

function addSchema(qualifiers: readonly Name[], binding: Binding): void {
  const home = homeOf(qualifiers, binding);
  const schema = { kind: "schema", name: schemaName(home), id: schemaName(home), home } as const;
  binding.catalog.objects.set(objectKey(schema), schema);
}

export async function tablesOfSchema(catalog: AttachedCatalog, { text, span }: Name): Promise<string[]> {
  const tables = await catalog.tables(text);
  if (!tables)
    throw unknownName("schema", text)
      .at(span)
      .hinting(didYouMean(text, await catalog.schemas()));
  return tables;
}

export async function attachTable({ parts = [] }: ObjectName, binding: Binding): Promise<void> {
  const [database, schema, table] = parts;
  const attached = database && parts.length === 3 && (await attachedCatalog(database, binding));
  if (!attached || !schema || !table) return;
  const { catalog } = binding;
  const place = placed(homeOf([database, schema], binding), table.text);
  if (catalog.attachedTables.has(place.name)) return;
  const { isBucketed, ...found } = (await attached.table(schema.text, table.text)) ?? {};
  if ("columns" in found)
    catalog.tables.set(place.name, { ...found, ...place, id: randomUUID(), version: 0, files: [] });
  else await tablesOfSchema(attached, schema);
  addSchema([database, schema], binding);
  catalog.attachedTables.set(place.name, {
    connection: database.text,
    database: schema.text,
    table: table.text,
    isBucketed,
  });
}

type Targets = Partial<
  Record<"name" | "table", ObjectName> & Record<"names" | "tables", ObjectName[]> & { body: Targets }
>;

/** The names that a statement acts on. Those that a query reads are attached as they are resolved. */
export async function attachTargets(statement: SqlStatement, binding: Binding): Promise<void> {
  const { name, table, names = [], tables = [], body } = statement as Targets;
  for (const each of [name, table, body?.table, ...names, ...tables]) if (each) await attachTable(each, binding);
  if (statement.kind !== "create" || name?.parts?.length !== 2) return;
  const attached = await attachedCatalog(present(name.parts[0]), binding);
  if (await attached?.tables(present(name.parts[1]).text)) addSchema(name.parts, binding);
}
