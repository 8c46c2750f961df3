// An external table whose rows lie in PostgreSQL.
import type { Table, TableDefinition } from "#lib/catalog/table.ts";
import { shownPath } from "#lib/connectors/paths.ts";
import { type Description, describeTable } from "#lib/connectors/postgres/describe.ts";
import { type PostgresTable, relationOf, shareOf, tablePath } from "#lib/connectors/postgres/share.ts";
import { present } from "#lib/errors/assert.ts";
import { badOption, invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { PostgresTarget } from "#lib/plan/output.ts";
import { type DataType, type Field, innermost, types, withInnermost } from "#lib/types/data-type.ts";
import { typeKey, typeName } from "#lib/types/forms.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import { Options } from "../../../files/option-values.ts";
import { sqlLibrary } from "../../../functions/sql/library.ts";
import type { CreateTable } from "../../../syntax/ast.ts";
import { parseQuotedName, parseStoredExpression } from "../../../syntax/sql/statement.ts";
import { type Binding, connectorsOf, type NamedRowset } from "../../context.ts";
import { sinkOf, type Write } from "../../job.ts";
import { scan } from "../../query.ts";
import type { Relation } from "../../scope.ts";
import { bindType } from "../../types.ts";
import { partsOf } from "../lookup.ts";
import { rowsOver } from "../table-rows.ts";
import { optionValues } from "./definition.ts";

const pagesPerShare = { least: 512, usual: 8192 };
const [fewShares, maxShares] = [8, 2000];
/** For a view, and a table that was never analysed. */
const guessed = { rows: 100_000, rowBytes: 100 };

/** The kernel reads PostgreSQL's spelling of these. */
const plainKinds = /^(?:boolean|int\d+|float\d+|decimal|text|date|time|timestamp|timestamptz|uuid)$/;

/** Undefined for one that Orrery lacks. */
function typeOf({ type: written, isBuiltIn }: Description["columns"][number]): DataType | undefined {
  try {
    const cast =
      isBuiltIn && !/^(?:reg|"char"|record)/.test(written) && parseStoredExpression(`CAST(NULL AS ${written})`);
    const type = cast && cast.kind === "cast" ? bindType(cast.type, sqlLibrary) : undefined;
    const inner = type && innermost(type);
    // A numeric without a scale has any number of digits.
    return type && inner?.kind === "decimal" && inner.trimmed ? withInnermost(type, types.bignumeric) : type;
  } catch (error) {
    if (error instanceof OrreryError) return undefined;
    throw error;
  }
}

export async function describe(table: PostgresTable, binding: Binding): Promise<Description | undefined> {
  binding.surroundings.onFleeting?.();
  return describeTable(
    await connectorsOf(binding).named(table.connection, "postgres"),
    table,
    binding.surroundings.signal,
  );
}

async function described(table: PostgresTable, binding: Binding): Promise<Description> {
  const found = await describe(table, binding);
  if (!found)
    throw unknownName("table", `${table.schema}.${table.table}`).hinting(
      `see SHOW TABLES FROM ${table.connection}.${table.schema}`,
    );
  return found;
}

export function fieldsIn({ columns }: Description): Field[] {
  return columns.map((column) => ({ name: column.name, type: typeOf(column) ?? types.text, nullable: true }));
}

export function externalFor(table: PostgresTable): NonNullable<TableDefinition["external"]> {
  const options = { connection: table.connection, table: relationOf(table) };
  return { location: shownPath(tablePath(table)), format: { kind: "postgres", ...table }, using: "postgres", options };
}

/** Of `USING postgres`. Declared columns need no look at the server, so that a dump loads without it. */
export async function shapeInPostgres(
  node: CreateTable,
  declared: readonly Field[] | undefined,
  binding: Binding,
): Promise<{ external: TableDefinition["external"]; fields: readonly Field[] }> {
  if (node.location || node.partitionColumns || node.clustered)
    throw notSupported("a LOCATION, partitions or buckets with USING postgres");
  const options = new Options("the format postgres", optionValues(node), ["connection", "table"]);
  const [connection, written] = [options.text("connection"), options.text("table")];
  if (!connection) throw badOption("USING postgres needs WITH (connection = 'NAME')");
  const names = written ? partsOf(parseQuotedName(written, node.span)) : partsOf(node.name).slice(-1);
  if (names.length > 2) throw badOption("the option table is NAME or SCHEMA.NAME");
  const table = { connection, schema: names.at(-2)?.text ?? "public", table: present(names.at(-1)).text };
  return { external: externalFor(table), fields: declared ?? fieldsIn(await described(table, binding)) };
}

/** The first range has no start and the last no end, so they hold every row whatever the table's size by then. */
function pageRanges(pages: number): string[] {
  const fitting = Math.min(pagesPerShare.usual, Math.max(pagesPerShare.least, Math.ceil(pages / fewShares)));
  const size = Math.max(fitting, Math.ceil(pages / maxShares));
  const count = Math.max(1, Math.ceil(pages / size));
  return Array.from({ length: count }, (_, at) => {
    const bounds = [at > 0 && `ctid >= '(${at * size},0)'`, at < count - 1 && `ctid < '(${(at + 1) * size},0)'`];
    return bounds.filter(Boolean).join(" AND ") || "true";
  });
}

/** A name that differs only in case is taken too, since unquoted names are folded. */
function columnOf(
  { name, source = name }: Table["columns"][number],
  { columns }: Description,
  table: PostgresTable,
): Description["columns"][number] {
  const found =
    columns.find((each) => each.name === source) ??
    columns.find((each) => each.name.toLowerCase() === source.toLowerCase());
  if (!found) throw invalidQuery(`PostgreSQL's table ${relationOf(table)} has no column "${source}"`);
  return found;
}

export async function postgresRowset(
  table: Table,
  remote: PostgresTable,
  name: NamedRowset["name"],
  binding: Binding,
): Promise<NamedRowset> {
  const description = await described(remote, binding);
  const held = table.columns
    .map((column) => columnOf(column, description, remote))
    .map((each) => ({ name: each.name, type: typeOf(each) }));
  const isPlain = (type: DataType | undefined): type is DataType => plainKinds.test(type?.kind ?? "");
  const fields = held.map(({ name, type }) => ({ name, type: isPlain(type) ? type : types.text, nullable: true }));
  const comparable = held.flatMap(({ type }, at) =>
    isPlain(type) && (description.isUtf8 || type.kind !== "text") ? at : [],
  );
  const rows =
    description.rows >= 0 ? description.rows : Math.ceil(description.bytes / guessed.rowBytes) || guessed.rows;
  const ranges = pageRanges(description.pages);
  const size = Math.ceil((description.bytes || rows * guessed.rowBytes) / ranges.length);
  const files = ranges.map((range, at) => ({ ...shareOf(remote, at, size, range), virtualValues: [] }));
  const source = {
    format: { kind: "postgres", ...remote, rows, comparable } as const,
    fields,
    virtualFields: [],
    files,
    table: table.name,
  };
  return {
    name,
    use() {
      const { plan, columns } = scan(
        { name: table.name, columns: table.columns.map(({ name }, field) => ({ name, field })), source },
        binding,
      );
      const values = table.columns.map(({ type }, at) => {
        const { column } = present(columns[at]);
        const own = present(held[at]).type ?? types.text;
        const value = own === column.type || own.kind === "text" ? column : sqlLibrary.cast(column, own, true);
        return typeKey(own) === typeKey(type) ? value : sqlLibrary.cast(value, type, true);
      });
      return rowsOver(plan, values, table, binding);
    },
  };
}

/** As PostgreSQL writes it in CREATE TABLE. */
function declaredAs(type: DataType): string {
  const inner = innermost(type);
  if (inner.kind === "record" || inner.kind === "map")
    throw notSupported(`a column of type ${typeName(type)} in PostgreSQL`).hinting("make JSON of it");
  const isSized =
    (inner.kind === "decimal" && !inner.trimmed) || (inner.kind === "text" && inner.maxLength) || "length" in inner;
  return (isSized ? typeName(inner) : postgresTypeOf(inner).standardName) + (type.kind === "array" ? "[]" : "");
}

/** `rows` has the columns `targets`. PostgreSQL gives the others their defaults. */
export async function postgresWrite(
  rows: Relation,
  targets: Table["columns"],
  remote: PostgresTable,
  how: "insert" | "overwrite" | "create",
  binding: Binding,
): Promise<Write> {
  const description = how === "create" ? undefined : await described(remote, binding);
  const { connection, schema, table } = remote;
  const target: PostgresTarget = {
    ...{ kind: "postgres", connection, schema, table, overwrite: how === "overwrite" },
    columns: targets.map((column) => (description ? columnOf(column, description, remote) : column).name),
    ...(how === "create" && { createdTypes: targets.map(({ type }) => declaredAs(type)) }),
  };
  const format = {
    kind: "text",
    delimiter: ",",
    rowDelimiter: "\n",
    quoting: true,
    nullText: "",
    spelling: "sql",
    header: false,
  } as const;
  const fields = targets.map(({ name, type }) => ({ name, type, nullable: true }));
  return { sink: sinkOf(rows), output: { format, fields, target } };
}
