// The statements that make again what is not a table.

import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import {
  type CatalogEntry,
  defaultHome,
  isSameHome,
  isTemporary,
  publicSchema,
  schemaName,
} from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { parseStoredQuery } from "../syntax/sql/statement.ts";
import { commentOn, dollarQuoted, fullName, inScope, names, scopeName, text } from "./spelling.ts";
import { indexStatements } from "./table.ts";

/** `*` may give more columns by now, and files may not be there. */
function isOpenEnded(node: unknown): boolean {
  if (typeof node !== "object" || node === null) return node === "natural";
  const { kind } = node as { kind?: unknown };
  return kind === "star" || kind === "file" || kind === "function-source" || Object.values(node).some(isOpenEnded);
}

function columnComments(entry: CatalogEntry, columns: readonly Pick<TableColumn, "name" | "comment">[]): string[] {
  return columns.flatMap(({ name, comment }) => commentOn(`COLUMN ${fullName(entry)}.${quoteName(name)}`, comment));
}

export class ObjectDump {
  private readonly plainViews = new Map<CatalogObject, boolean>();

  constructor(private readonly catalog: CatalogSnapshot) {}

  statements(object: CatalogObject): string[] {
    const { kind, home = defaultHome, comment, bound } = object;
    const what =
      kind === "schema" ? `SCHEMA ${quoteName(home.database)}.${quoteName(home.schema)}` : `VIEW ${fullName(object)}`;
    return [...this.creation(object), ...commentOn(what, comment), ...columnComments(object, bound?.columns ?? [])];
  }

  /** It comes without rows, until REFRESH. */
  materialized(table: Table): string[] {
    const [{ text: query, bound }, name] = [present(table.view), fullName(table)];
    const columns = names(table.columns.map((column) => column.name));
    return [
      `CREATE MATERIALIZED VIEW ${name} ${columns}\nINFERRED ${text(JSON.stringify(bound))}\nAS ${query}\nWITH NO DATA`,
      ...indexStatements(table),
      ...commentOn(`MATERIALIZED VIEW ${name}`, table.comment),
      ...columnComments(table, table.columns),
    ];
  }

  viewNamed(name: string): CatalogObject | undefined {
    return this.catalog.objects.get(objectKey({ kind: "view", name }));
  }

  private creation(object: CatalogObject): string[] {
    const { kind, name, home = defaultHome, definition } = object;
    // SQL takes `default` and `public` for the ones that are always there.
    if (kind === "database")
      return [name === "default" ? inScope("CREATE DATABASE [default]") : `CREATE DATABASE ${quoteName(name)}`];
    if (kind === "schema") {
      const statement = (quote: typeof quoteName): string =>
        `CREATE SCHEMA ${quote(home.database)}.${quote(home.schema)}`;
      return [home.schema === publicSchema ? inScope(statement(scopeName)) : statement(quoteName)];
    }
    const { language, text: body } = present(definition);
    if (language === "package") return [`CREATE MODULE ${fullName(object)} AS ${dollarQuoted(body)}`];
    if (language === "sql") return this.sqlView(object);
    const moves = isSameHome(home)
      ? []
      : [`USE DATABASE ${scopeName(home.database)}`, `USE SCHEMA ${scopeName(home.schema)}`];
    return [inScope(...moves, body)];
  }

  private sqlView(view: CatalogObject): string[] {
    const bound = present(view.bound);
    const columns = names(bound.columns.map(({ name }) => name));
    const moves = this.isPlain(view) && !isSameHome(bound.path[0]);
    const name = (moves && !view.home ? `${schemaName(defaultHome)}.` : "") + fullName(view);
    const head = `CREATE ${isTemporary(view.home) ? "TEMP " : ""}VIEW ${name} ${columns}`;
    const query = `AS ${present(view.definition).text}${view.checkOption ? ` WITH ${view.checkOption} CHECK OPTION` : ""}`;
    if (!this.isPlain(view)) return [`${head}\nINFERRED ${text(JSON.stringify(bound))}\n${query}`];
    const { database, schema } = present(bound.path[0]);
    if (!moves) return [`${head} ${query}`];
    return [`USE ${quoteName(database)}.${quoteName(schema)}`, `${head} ${query}`, `USE ${defaultHome.database}`];
  }

  /** Whether its query alone is sure to mean what it did, in a place that has only this catalog. */
  private isPlain(view: CatalogObject | undefined): boolean {
    if (!view?.bound) return false;
    const known = this.plainViews.get(view);
    if (known !== undefined) return known;
    this.plainViews.set(view, false);
    const { uses, path } = view.bound;
    const [home = defaultHome] = path;
    const { tables, objects } = this.catalog;
    const container =
      home.schema === defaultHome.schema
        ? objectKey({ kind: "database", name: home.database })
        : objectKey({ kind: "schema", name: schemaName(home) });
    const isPlain =
      path.length === 1 &&
      !view.bound.renamed &&
      (isSameHome(home) || objects.has(container)) &&
      uses.every((name) => (tables.has(name) ? !tables.get(name)?.external : this.isPlain(this.viewNamed(name)))) &&
      !isOpenEnded(parseStoredQuery(present(view.definition).text));
    this.plainViews.set(view, isPlain);
    return isPlain;
  }
}
