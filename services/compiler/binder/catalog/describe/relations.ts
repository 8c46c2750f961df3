// The tables and views that a session sees, under the names that SQL gives them.
import {
  type CatalogEntry,
  defaultHome,
  isSameHome,
  isTemporary,
  localName,
  publicSchema,
  shownSchema,
} from "#lib/catalog/names.ts";
import type { CatalogObject, ObjectKind } from "#lib/catalog/object.ts";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Binding } from "../../context.ts";
import { fieldsOf } from "../../job.ts";
import { parseStored, viewRowset } from "../../script/definitions.ts";
import { sessionHome } from "../../session/session.ts";
import { objectsOf } from "../lookup.ts";

export interface Described {
  readonly schema: string;
  readonly name: string;
  readonly table?: Table;
  readonly view?: CatalogObject;
}

/** What was granted lies in a schema that is named after its owner. */
function namesOf(entry: CatalogEntry): Pick<Described, "schema" | "name"> {
  const { owner, name } = entry;
  return owner
    ? { schema: owner, name: name.slice(owner.length + 1) }
    : { schema: shownSchema(entry.home), name: localName(entry) };
}

export function relationsIn(database: string, binding: Binding): Described[] {
  const isSeen = ({ home = defaultHome, owner }: CatalogEntry): boolean =>
    isTemporary(home) ? isSameHome(home, sessionHome(binding)) : owner !== undefined || home.database === database;
  const all: Described[] = [
    ...[...binding.catalog.tables.values()].filter(isSeen).map((table) => ({ ...namesOf(table), table })),
    ...objectsOf("view", binding)
      .filter(isSeen)
      .map((view) => ({ ...namesOf(view), view })),
  ];
  return all.sort((a, b) => (`${a.schema}\0${a.name}` < `${b.schema}\0${b.name}` ? -1 : 1));
}

/** The user's functions or types. */
export function objectsIn(
  kind: ObjectKind,
  database: string,
  binding: Binding,
): (CatalogObject & { readonly schema: string })[] {
  const isSeen = ({ home = defaultHome }: CatalogEntry): boolean =>
    isTemporary(home) ? isSameHome(home, sessionHome(binding)) : home.database === database;
  return objectsOf(kind, binding)
    .filter(isSeen)
    .map((object) => ({ ...object, schema: shownSchema(object.home) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function schemasIn(database: string, binding: Binding): string[] {
  const created = objectsOf("schema", binding).flatMap(({ home }) => (home?.database === database ? home.schema : []));
  return [...new Set([publicSchema, ...created, ...relationsIn(database, binding).map(({ schema }) => schema)])].sort();
}

export function databaseNames(binding: Binding): string[] {
  return [defaultHome.database, ...objectsOf("database", binding).map(({ name }) => name)].sort();
}

/** A view of SCOPE's has none while it cannot be compiled. */
export async function columnsOf(
  { table, view }: Pick<Described, "table" | "view">,
  binding: Binding,
): Promise<readonly Omit<TableColumn, "id">[]> {
  if (!view || view.bound) return table?.columns ?? view?.bound?.columns ?? [];
  const { definition, ...found } = await parseStored(view);
  const name = { text: view.name, exact: true, span: { start: 0, end: 0 } };
  try {
    return definition.sort === "view"
      ? fieldsOf((await viewRowset({ ...found, definition }, name, binding)).use())
      : [];
  } catch (error) {
    if (error instanceof OrreryError && error.fault === "user" && !binding.surroundings.signal?.aborted) return [];
    throw error;
  }
}
