import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import {
  type CatalogEntry,
  defaultHome,
  isSameHome,
  isTemporary,
  localName,
  shownSchema,
  temporaryHome,
} from "#lib/catalog/names.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Source } from "#lib/errors/source.ts";
import type { Suggestion } from "#lib/language/assistance.ts";
import { keywords, typeWords } from "#lib/language/keywords.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { Field } from "#lib/types/data-type.ts";
import { type Dialect, typeName } from "#lib/types/forms.ts";
import { type JobSource, parseJobs } from "../compile.ts";
import { parametersText, resultText } from "../dump/user-defined.ts";
import { scopeName } from "../functions/scope/types.ts";
import { quotedIfNeeded } from "../syntax/sql/quoting.ts";
import { functionsOf, scopeBuiltIns, scopeMembers, sqlBuiltIns } from "./built-ins.ts";
import { beforeTable, type Cursor } from "./cursor.ts";

/** What the language service may know of the place where the script would run. */
export interface Insight {
  readonly catalog: CatalogSnapshot;
  readonly settings: Settings | undefined;
  readonly files: Source["files"];
  /** Compiles them in turn, and runs nothing. */
  explain(jobs: readonly JobSource[]): AsyncIterable<{ readonly plan: JobPlan }>;
}

function spelled(name: string, dialect: Dialect): string {
  if (dialect === "scope")
    return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !keywords.scope.includes(name)
      ? name
      : `[${name.replaceAll("]", "]]")}]`;
  // A name without quotes matches in any case.
  return quotedIfNeeded(name.toLowerCase()) === name.toLowerCase() ? name : quotedIfNeeded(name);
}

/** The compiler is asked, so this works alike for tables, views, files, subqueries and rowsets. */
async function fieldsOf(source: string, cursor: Cursor, insight: Insight): Promise<readonly Field[] | undefined> {
  const { dialect, earlier } = cursor;
  const shaping = earlier.filter(([first]) =>
    dialect === "sql"
      ? /^(?:CREATE|ALTER|DROP|USE|SET|REFERENCE)$/i.test(first?.text ?? "") || first?.kind === "code"
      : first?.text !== "OUTPUT",
  );
  const before = shaping.map((tokens) => cursor.textOf(tokens)).join("\n");
  const probe =
    dialect === "sql"
      ? `${cursor.commonTables.text} SELECT * FROM ${source} AS probe`
      : `@probe = SELECT * FROM ${source} AS probe; OUTPUT @probe TO "/probe.parquet" USING Outputters.Parquet();`;
  // An earlier statement may be unfinished, or have been run already.
  for (const text of new Set([`${before}\n${probe}`, `\n${probe}`])) {
    try {
      let last: JobPlan | undefined;
      for await (const { plan } of insight.explain(parseJobs({ name: "<probe>", text, files: insight.files }, dialect)))
        last = plan;
      return last?.outputs.findLast(({ target }) => target.kind === "result" || target.kind === "file")?.fields;
    } catch (error) {
      if (!(error instanceof OrreryError) || error.code === "CANCELLED") throw error;
    }
  }
  return undefined;
}

async function columnsOf(source: string, cursor: Cursor, insight: Insight): Promise<Suggestion[] | undefined> {
  const { dialect } = cursor;
  return (await fieldsOf(source, cursor, insight))?.map(({ name, type }) => ({
    text: spelled(name, dialect),
    kind: "column",
    detail: dialect === "sql" ? typeName(type) : scopeName(type),
  }));
}

export async function columnLines(source: string, cursor: Cursor, insight: Insight): Promise<string[] | undefined> {
  return (await columnsOf(source, cursor, insight))?.map(({ text, detail }) => `${text} ${detail}`);
}

/** By their shortest names, or after a qualifier by the rest of a longer one. */
function tablesOf({ dialect, qualifier }: Cursor, { catalog, settings = {} }: Insight): Suggestion[] {
  const own = temporaryHome(settings.session_id ?? "");
  const database = (settings.database ?? defaultHome.database).toLowerCase();
  const views = [...catalog.objects.values()].filter(({ kind }) => kind === "view");
  const entries: CatalogEntry[] = [...[...catalog.tables.values()].filter(({ sequence }) => !sequence), ...views];
  return entries.flatMap((entry): Suggestion[] => {
    const { home = defaultHome, owner } = entry;
    if (isTemporary(home) && !isSameHome(home, own)) return [];
    const parts = [home.database, dialect === "sql" ? shownSchema(home) : home.schema, localName(entry)];
    const skipped = isTemporary(home)
      ? 2
      : home.database.toLowerCase() !== database
        ? 0
        : home.schema === defaultHome.schema
          ? 2
          : 1;
    const ways = owner ? [entry.name.split(".")] : qualifier ? [parts, parts.slice(1)] : [parts.slice(skipped)];
    return ways
      .map((way) => way.map((part) => spelled(part, dialect)).join("."))
      .filter((name) => name.toLowerCase().startsWith(qualifier.toLowerCase()))
      .map((name) => ({
        text: name.slice(qualifier.length),
        kind: "table",
        detail: "kind" in entry ? "view" : "table",
      }));
  });
}

/** What the script itself has named before the cursor. */
function ownNames(cursor: Cursor): Suggestion[] {
  const named = cursor.earlier.flatMap((tokens): Suggestion[] => {
    const text = cursor.textOf(tokens.slice(0, 12));
    const [, rowset, variable, table] =
      /^(@[\p{L}\p{N}_]+)\s*=|^DECLARE\s+(?:\w+\s+)?(@[\p{L}\p{N}_]+)|^CREATE\s+(?:\w+\s+){0,3}?(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(]+)/iu.exec(
        text,
      ) ?? [];
    if (variable)
      return [
        {
          text: variable,
          kind: "variable",
          detail: text
            .slice(text.indexOf(variable) + variable.length)
            .replace(/;$/, "")
            .trim(),
        },
      ];
    return rowset || table ? [{ text: rowset ?? String(table), kind: "table" }] : [];
  });
  return [...cursor.commonTables.names.map((text) => ({ text, kind: "table" as const })), ...named];
}

function functionsIn(dialect: Dialect, { catalog }: Insight): Suggestion[] {
  const routines = [...catalog.objects.values()].flatMap(({ routine }) => routine ?? []);
  const own = functionsOf(
    routines.map((each) => [each.name, `${each.name}(${parametersText(each)}) → ${resultText(each)}`]),
  );
  return dialect === "sql" ? [...own, ...sqlBuiltIns] : scopeBuiltIns;
}

async function candidates(cursor: Cursor, insight: Insight): Promise<Suggestion[]> {
  const { dialect, qualifier, previous, word } = cursor;
  const own = ownNames(cursor);
  if (beforeTable.test(previous))
    return [...own.filter(({ kind }) => kind === "table" && !qualifier), ...tablesOf(cursor, insight)];
  if (previous === "USE" || previous === "DATABASE") {
    const names = [...insight.catalog.objects.values()].flatMap(({ kind, name }) => (kind === "database" ? name : []));
    return [defaultHome.database, ...names].map((name) => ({ text: spelled(name, dialect), kind: "database" }));
  }
  const isLower = dialect === "sql" && /[a-z]/.test(cursor.text.slice(word.start, word.end));
  const words = keywords[dialect].map(
    (text): Suggestion => ({ text: isLower ? text.toLowerCase() : text, kind: "keyword" }),
  );
  if (previous === "" && !qualifier) return words;
  const types = typeWords[dialect].map((text): Suggestion => ({ text, kind: "type" }));
  if (previous === "::") return types;
  const wanted = qualifier
    .slice(0, -1)
    .replace(/["[\]]/g, "")
    .toLowerCase();
  const sources = cursor.sources.filter(({ alias }) => !qualifier || alias.toLowerCase() === wanted);
  const columns: Suggestion[] = [];
  for (const { text } of sources) columns.push(...((await columnsOf(text, cursor, insight)) ?? []));
  if (qualifier) return dialect === "scope" && sources.length === 0 ? scopeMembers(qualifier) : columns;
  return [
    ...columns,
    ...own.filter(({ kind }) => kind === "variable"),
    ...words,
    ...functionsIn(dialect, insight),
    ...types,
  ];
}

export async function suggestionsAt(cursor: Cursor, insight: Insight): Promise<Suggestion[]> {
  const all = await candidates(cursor, insight);
  return [...new Map(all.map((each) => [`${each.kind} ${each.text}`, each])).values()];
}
