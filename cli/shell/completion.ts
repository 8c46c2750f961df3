// What the tab key offers.

import { readdirSync } from "node:fs";
import { quotedIfNeeded } from "#services/compiler/syntax/sql/quoting.ts";
import { sqlReserved } from "#services/compiler/syntax/sql/tokens.ts";
import { commands } from "./commands.ts";
import type { Shell } from "./shell.ts";

const keywords = [
  ...sqlReserved,
  ...`ALTER ANALYZE BY COLUMN COPY DATABASE DATABASES DESCRIBE DROP EXISTS EXPLAIN EXTERNAL FILTER INDEX INSERT LOCATION OVER OVERWRITE
    PARTITION PARTITIONS RECURSIVE RESTORE SCHEMA SET SHOW TABLES TRUNCATE USE VALUES VIEW`.split(/\s+/),
];

const patienceMs = 3000;

interface Names {
  readonly databases: string[];
  readonly functions: string[];
  /** By table, with and without its schema. */
  readonly columns: Map<string, string[]>;
}

/** A name without quotes matches in any case. */
function spelled(name: string): string {
  return quotedIfNeeded(name.toLowerCase()) === name.toLowerCase() ? name : quotedIfNeeded(name);
}

function localFiles(typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
  try {
    return readdirSync(folder || ".", { withFileTypes: true }).map(
      (entry) => folder + entry.name + (entry.isDirectory() ? "/" : ""),
    );
  } catch {
    return [];
  }
}

export class Completion {
  private known: { readonly changes: number; readonly names: Names } | undefined;

  constructor(private readonly shell: Shell) {}

  /** The words that could finish `before`, and the part of it that they begin with. `statement` is all that is typed of it. */
  async complete(before: string, statement: string): Promise<[string[], string]> {
    const isPath = /^\s*\\ir?\s/.test(before);
    const word = (isPath ? /\S*$/ : /[\\:]?[\p{L}\p{N}_."?]*$/u).exec(before)?.[0] ?? "";
    const offered = isPath
      ? localFiles(word)
      : await this.candidates(before.slice(0, before.length - word.length), word, statement);
    const fitting = offered.filter(
      (each) => each.toLowerCase().startsWith(word.toLowerCase()) && !/\p{Cc}/u.test(each),
    );
    return [[...new Set(fitting.map((each) => word + each.slice(word.length)))].sort(), word];
  }

  private async candidates(before: string, word: string, statement: string): Promise<string[]> {
    if (word.startsWith("\\")) return Object.keys(commands).map((name) => `\\${name}`);
    if (word.startsWith(":")) return [...this.shell.session.parameters.keys()].map((name) => `:${name}`);
    const { databases, functions, columns } = await this.names();
    if (/(?:\\c|\bUSE|\bDATABASE)\s+$/i.test(before)) return databases;
    if (/\\df\s+$/.test(before)) return functions;
    if (/(?:\\d[tv]?|\b(?:FROM|JOIN|INTO|TABLE|VIEW|OVERWRITE|DESCRIBE|TRUNCATE|ANALYZE|PARTITIONS))\s+$/i.test(before))
      return [...columns.keys()].filter((name) => word !== "" || !name.includes("."));
    const mentioned = new Set(statement.toLowerCase().split(/[^\p{L}\p{N}_."]+/u));
    const named = [...columns].filter(([table]) => mentioned.has(table.toLowerCase()));
    const qualifier = word.slice(0, word.lastIndexOf(".") + 1);
    const near = (named.length > 0 ? named : [...columns]).flatMap(([, own]) => own.map((name) => qualifier + name));
    const cased = /[a-z]/.test(word) ? keywords.map((each) => each.toLowerCase()) : keywords;
    if (statement.trim() === word) return cased;
    return word === "" ? near : [...near, ...cased, ...functions.map((name) => `${name}(`)];
  }

  /** Without the catalog there are still the keywords. */
  private async names(): Promise<Names> {
    const { shell } = this;
    if (this.known?.changes === shell.changes) return this.known.names;
    const ask = (sql: string): Promise<string[][]> =>
      shell.rowsOf(sql, AbortSignal.timeout(patienceMs)).then(
        (rows) => rows.map((row) => row.map(String)),
        () => [],
      );
    const columns = new Map<string, string[]>();
    const all = await ask("SELECT table_schema, table_name, column_name FROM information_schema.columns");
    for (const [schema = "", table = "", column = ""] of all.map((row) => row.map(spelled))) {
      for (const key of [table, `${schema}.${table}`]) if (!columns.get(key)?.push(column)) columns.set(key, [column]);
    }
    const databases = (await ask("SHOW DATABASES")).map(([name = ""]) => spelled(name));
    const functions = this.known?.names.functions ?? (await ask("SHOW FUNCTIONS")).map(([name = ""]) => name);
    this.known = { changes: shell.changes, names: { databases, functions, columns } };
    return this.known.names;
  }
}
