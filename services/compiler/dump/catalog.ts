// A whole catalog as a script of SQL.

import type { SavedCatalog } from "#lib/backup/catalog.ts";
import { type CatalogSnapshot, catalogOf } from "#lib/catalog/editor.ts";
import type { CatalogEntry } from "#lib/catalog/names.ts";
import type { CatalogObject, ObjectKind } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { sortOf } from "#lib/catalog/table.ts";
import { ObjectDump } from "./objects.ts";
import { ownerStatements, sequenceStatements } from "./sequence.ts";
import { attachStatements, foreignKeyStatements, tableStatements } from "./table.ts";
import { functionStatements, inOrderOfUse, typeRules, typeStatement } from "./user-defined.ts";

function scriptOf(statements: readonly string[]): string {
  return statements.map((statement) => `${statement};`).join("\n");
}

function statementsOf(entry: Table | CatalogObject, catalog: CatalogSnapshot): string[] {
  const dump = new ObjectDump(catalog);
  if ("kind" in entry) {
    if (entry.dataType) return [typeStatement(entry), ...typeRules(entry)];
    return entry.routine ? functionStatements(entry) : dump.statements(entry);
  }
  if (entry.sequence) return [...sequenceStatements(entry), ...ownerStatements(entry, catalog.tables)];
  return entry.view
    ? dump.materialized(entry)
    : [
        ...tableStatements(entry),
        ...attachStatements(entry, catalog.tables),
        ...foreignKeyStatements(entry, catalog.tables),
      ];
}

export function dumpEntry(entry: Table | CatalogObject, catalog: CatalogSnapshot): string {
  return scriptOf(statementsOf(entry, catalog));
}

function byName<Entry extends CatalogEntry>(entries: readonly Entry[]): Entry[] {
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** The same catalog gives the same text, in whatever order it was made. */
export function dumpCatalog({ tables, objects }: SavedCatalog): string {
  const catalog = catalogOf(tables, objects);
  const dump = new ObjectDump(catalog);
  const ofKinds = (...kinds: ObjectKind[]): CatalogObject[] =>
    kinds.flatMap((kind) => byName(objects.filter((object) => object.kind === kind)));
  const ofSort = (sort: string): Table[] => byName(tables.filter((table) => sortOf(table) === sort && !table.progress));
  const [views, seen] = [[] as string[][], new Set<CatalogEntry>()];
  const visit = (view: CatalogObject | Table | undefined): void => {
    if (!view || seen.has(view) || !("kind" in view || view.view)) return;
    seen.add(view);
    for (const name of ("kind" in view ? view : view.view)?.bound?.uses ?? [])
      visit(dump.viewNamed(name) ?? catalog.tables.get(name));
    views.push("kind" in view ? dump.statements(view) : dump.materialized(view));
  };
  for (const view of [...ofKinds("view"), ...ofSort("materialized view")]) visit(view);
  const groups = [
    // What a view of U-SQL's uses may come later, or be gone.
    ["SET check_function_bodies = off"],
    ...ofKinds("database", "schema", "module").map((object) => dump.statements(object)),
    ...ofSort("sequence").map(sequenceStatements),
    inOrderOfUse(ofKinds("data type")).map(typeStatement),
    ...ofKinds("routine").map(functionStatements),
    ofKinds("data type").flatMap(typeRules),
    ...ofSort("table").map(tableStatements),
    ofSort("sequence").flatMap((table) => ownerStatements(table, catalog.tables)),
    byName(tables).flatMap((table) => attachStatements(table, catalog.tables)),
    byName(tables).flatMap((table) => foreignKeyStatements(table, catalog.tables)),
    ...ofKinds("type", "package", "function", "procedure").map((object) => dump.statements(object)),
    ...views,
  ];
  return `-- An Orrery catalog. Run it in an empty place with: orrery sql -f FILE\n${groups.map(scriptOf).filter(Boolean).join("\n\n")}\n`;
}
