// The statement of SQL that a request for rows stands for. Only the catalog's names are in its text.

import { defaultHome, placed, publicSchema, shownSchema } from "#lib/catalog/names.ts";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import type { Argument } from "#lib/cluster/job.ts";
import { type Values, widthOf } from "#lib/cluster/row-values.ts";
import type { RowsApi } from "#lib/cluster/rows-api.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import { quoteName } from "#lib/kernel/sql.ts";

export interface RowStatement {
  readonly text: string;
  readonly arguments?: Argument[];
  /** A table that only this statement sees. */
  readonly given?: Table;
}

export function checkWidth(what: string, width: number | undefined, columns: readonly TableColumn[]): void {
  if (width !== undefined && width !== columns.length)
    throw badRequest(`a ${what} has ${width} value(s) for (${listOf(columns)})`);
}

export function listOf(columns: readonly TableColumn[]): string {
  return columns.map(({ name }) => quoteName(name)).join(", ");
}

/** What the catalog calls `schema.name` or `database.schema.name`. */
function catalogName(name: string): string {
  const [local = "", schema = publicSchema, ...rest] = name.split(".").reverse();
  const database = rest.reverse().join(".") || defaultHome.database;
  return placed({ database, schema: schema === publicSchema ? defaultHome.schema : schema }, local).name;
}

/** A managed table with a primary key. */
export class KeyedTable {
  readonly table: Table;
  readonly key: readonly TableColumn[];

  constructor(name: string, tables: ReadonlyMap<string, Table>) {
    const table = tables.get(name) ?? tables.get(catalogName(name));
    if (!table) throw notFound(`table "${name}"`).hinting(didYouMean(name, tables.keys()));
    const key = table.constraints?.find(({ kind }) => kind === "primary key");
    if (!key || table.external) throw badRequest(`the table "${name}" has no primary key`).hinting("use a query");
    this.table = table;
    this.key = key.columns.map((id) => present(table.columns.find((column) => column.id === id)));
  }

  get sqlName(): string {
    const { name, owner, home = defaultHome } = this.table;
    const prefix = [owner, this.table.home?.database, this.table.home?.schema].filter((part) => part !== undefined);
    const local = name.slice(prefix.reduce((length, part) => length + part.length + 1, 0));
    return [...(owner ? [owner] : []), home.database, shownSchema(home), local].map(quoteName).join(".");
  }

  columnsNamed(names: readonly string[] | undefined): TableColumn[] | undefined {
    const columns = new Map(this.table.columns.map((column) => [column.name, column]));
    const unknown = names?.find((name) => !columns.has(name));
    if (unknown !== undefined) throw unknownName("column", unknown).hinting(didYouMean(unknown, columns.keys()));
    if (names && new Set(names).size < names.length) throw badRequest("a column is named twice");
    return names?.map((name) => present(columns.get(name)));
  }
}

/** Collects the values that a statement's text refers to. */
class Arguments {
  readonly list: Argument[] = [];

  add(values: Values): string[] {
    if (values.includes(null)) throw badRequest("a key cannot have a null");
    return values.map((value) => `$${this.list.push({ value })}`);
  }
}

function hasKey({ key }: KeyedTable, keys: readonly Values[], given: Arguments): string {
  checkWidth("key", widthOf(keys), key);
  if (keys.length === 0) return "false";
  const rows = keys.map((each) => given.add(each));
  // The test of each column by itself is the one that prunes files and row groups.
  const tests = key.map(({ name }, at) => `${quoteName(name)} IN (${rows.map((row) => row[at]).join(", ")})`);
  // Outside a CASE, the kernel would take seconds to plan a thousand alternatives.
  if (key.length > 1 && rows.length > 1)
    tests.push(`CASE WHEN (${listOf(key)}) IN (${rows.map((row) => `(${row})`)}) THEN true END`);
  return tests.join(" AND ");
}

export function getStatement(keyed: KeyedTable, { keys, columns }: InputOf<RowsApi["getRows"]>): RowStatement {
  const given = new Arguments();
  const list = listOf(keyed.columnsNamed(columns) ?? keyed.table.columns);
  const text = `SELECT ${list} FROM ${keyed.sqlName} WHERE ${hasKey(keyed, keys, given)} ORDER BY ${listOf(keyed.key)}`;
  return { text, arguments: given.list };
}

const comparisons = { from: ">=", after: ">", through: "<=", before: "<" } as const;

/** Each row ends with its key. The key's first column goes no further than `horizon`. */
export function scanStatement(
  keyed: KeyedTable,
  request: InputOf<RowsApi["scanRows"]>,
  rows: number,
  horizon?: string,
): RowStatement {
  const [{ key }, given, tests] = [keyed, new Arguments(), ["true"]];
  for (const [name, comparison] of Object.entries(comparisons)) {
    const bound = request[name as keyof typeof comparisons];
    if (!bound) continue;
    if (bound.length > key.length) throw badRequest(`${name} has ${bound.length} values for (${listOf(key)})`);
    const [values, first] = [given.add(bound), listOf(key.slice(0, 1))];
    if (values.length === 1) tests.push(`${first} ${comparison} ${values}`);
    else {
      tests.push(`${first} ${comparison[0]}= ${values[0]}`);
      tests.push(`(${listOf(key.slice(0, values.length))}) ${comparison} (${values})`);
    }
  }
  if (horizon !== undefined) tests.push(`${listOf(key.slice(0, 1))} <= ${given.add([horizon])}`);
  const columns = [...(keyed.columnsNamed(request.columns) ?? keyed.table.columns), ...key];
  const order = key.map((_, at) => columns.length - key.length + at + 1);
  const text = `SELECT ${listOf(columns)} FROM ${keyed.sqlName} WHERE ${tests.join(" AND ")} ORDER BY ${order} LIMIT ${rows}`;
  return { text, arguments: given.list };
}

export function deleteStatement(keyed: KeyedTable, keys: readonly Values[]): RowStatement {
  const given = new Arguments();
  return { text: `DELETE FROM ${keyed.sqlName} WHERE ${hasKey(keyed, keys, given)}`, arguments: given.list };
}
