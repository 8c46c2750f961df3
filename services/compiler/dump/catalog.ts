// A whole catalog as a script of SQL.

import type { SavedCatalog } from "#lib/backup/catalog.ts";
import { type CatalogSnapshot, catalogOf } from "#lib/catalog/editor.ts";
import type { CatalogEntry } from "#lib/catalog/names.ts";
import type { CatalogObject, ObjectKind } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { ObjectDump } from "./objects.ts";
import { foreignKeyStatements, tableStatements } from "./table.ts";

function scriptOf(statements: readonly string[]): string {
  return statements.map((statement) => `${statement};`).join("\n");
}

export function dumpEntry(entry: Table | CatalogObject, catalog: CatalogSnapshot): string {
  return scriptOf(
    "kind" in entry
      ? new ObjectDump(catalog).statements(entry)
      : [...tableStatements(entry), ...foreignKeyStatements(entry, catalog.tables)],
  );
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
  const [views, seen] = [[] as CatalogObject[], new Set<CatalogObject>()];
  const visit = (view: CatalogObject | undefined): void => {
    if (!view || seen.has(view)) return;
    seen.add(view);
    for (const name of view.bound?.uses ?? []) visit(dump.viewNamed(name));
    views.push(view);
  };
  for (const view of ofKinds("view")) visit(view);
  const groups = [
    // What a view of U-SQL's uses may come later, or be gone.
    ["SET check_function_bodies = off"],
    ...ofKinds("database", "schema", "module").map((object) => dump.statements(object)),
    ...byName(tables).map(tableStatements),
    byName(tables).flatMap((table) => foreignKeyStatements(table, catalog.tables)),
    ...[...ofKinds("type", "package", "function", "procedure"), ...views].map((object) => dump.statements(object)),
  ];
  return `-- An Orrery catalog. Run it in an empty place with: orrery sql -f FILE\n${groups.map(scriptOf).filter(Boolean).join("\n\n")}\n`;
}
