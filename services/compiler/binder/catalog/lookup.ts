// From a name in a script to what the catalog holds under it.
import {
  type CatalogEntry,
  defaultHome,
  type Home,
  isSameHome,
  isTemporary,
  type Place,
  placed,
  publicSchema,
  schemaName,
} from "#lib/catalog/names.ts";
import { type CatalogObject, type ObjectKind, objectKey } from "#lib/catalog/object.ts";
import { sortOf, type Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { forbidden } from "#lib/errors/codes/cluster.ts";
import { alreadyExists, invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Name, ObjectName } from "../../syntax/ast.ts";
import { previousRowset } from "../../syntax/scope/sources.ts";
import type { Binding } from "../context.ts";
import { parentOf } from "./divided/tree.ts";

export function partsOf(name: ObjectName): readonly Name[] {
  return name.parts ?? [name];
}

export function objectsOf(kind: ObjectKind, { catalog }: Binding): CatalogObject[] {
  return [...catalog.objects.values()].filter((object) => object.kind === kind);
}

/** As the catalog spells it. An unquoted name of SQL matches in any case. */
function spelled(kind: "database" | "schema", prefix: string, { text, exact }: Name, binding: Binding): string {
  if (exact || binding.catalog.objects.has(objectKey({ kind, name: prefix + text }))) return text;
  const alike = objectsOf(kind, binding).find(
    ({ name }) => name.startsWith(prefix) && name.slice(prefix.length).toLowerCase() === text,
  );
  return alike?.name.slice(prefix.length) ?? text;
}

/** Tajo and Hive call the first one `default`. */
export function databaseNamed(name: Name, binding: Binding): string {
  const database = spelled("database", "", name, binding);
  return database === "default" && !binding.catalog.hasDatabase(database) ? defaultHome.database : database;
}

export function schemaIn(database: string, name: Name, binding: Binding): Home {
  const home = { database, schema: spelled("schema", `${database}.`, name, binding) };
  if (binding.catalog.hasSchema(home)) return isTemporary(home) ? { database, schema: "pg_temp" } : home;
  const session = name.text === "pg_temp" && binding.path?.find(isTemporary);
  return session || (home.schema === publicSchema ? { ...defaultHome, database } : home);
}

/** Of `[[database.]schema]`. It may not exist. */
export function homeOf(qualifiers: readonly Name[], binding: Binding): Home {
  const [schema, named] = [qualifiers.at(-1), qualifiers.at(-2)];
  if (!schema) return binding.home;
  const home = schemaIn(named ? databaseNamed(named, binding) : binding.home.database, schema, binding);
  if (named || binding.library.dialect !== "sql" || binding.catalog.hasSchema(home)) return home;
  // Tajo and Hive write `database.table`.
  const other = databaseNamed(schema, binding);
  return binding.catalog.hasDatabase(other) ? { ...defaultHome, database: other } : home;
}

/** The database that a name such as `[database.]usql.tables` describes. */
export function systemDatabase(name: ObjectName, binding: Binding): string {
  const named = partsOf(name).at(-3);
  const database = named ? databaseNamed(named, binding) : binding.home.database;
  const missing = missingHome({ ...defaultHome, database }, binding);
  if (missing) throw missing;
  return database;
}

export function missingHome(home: Home, binding: Binding): OrreryError | undefined {
  if (binding.catalog.hasSchema(home)) return undefined;
  const [kind, name] = binding.catalog.hasDatabase(home.database)
    ? (["schema", schemaName(home)] as const)
    : (["database", home.database] as const);
  const names = objectsOf(kind, binding).map((object) => object.name);
  return unknownName(kind, name).hinting(didYouMean(name, names));
}

function find<T extends CatalogEntry>(
  name: ObjectName,
  entries: ReadonlyMap<string, T>,
  prefix: string,
  binding: Binding,
): T | undefined {
  const parts = partsOf(name);
  const last = present(parts.at(-1));
  const [owner, ...rest] = parts;
  const nameIn = (qualifiers: readonly Name[]): string => placed(homeOf(qualifiers, binding), last.text).name;
  const keys = parts.length === 4 ? [`${owner?.text}.${nameIn(rest.slice(0, -1))}`] : [nameIn(parts.slice(0, -1))];
  // What another virtual cluster has granted is in the catalog as OWNER.NAME.
  if (parts.length === 2) keys.push(name.text);
  const isAlike = (entry: T, key: string): boolean => {
    const loose = parts.length === 4 ? 0 : key.length - last.text.length;
    return (
      entry.name.startsWith(key.slice(0, loose)) &&
      entry.name.slice(loose).toLowerCase() === key.slice(loose).toLowerCase()
    );
  };
  for (const key of keys) {
    const found =
      entries.get(prefix + key) ??
      (last.exact
        ? undefined
        : [...entries].find(([own, entry]) => own.startsWith(prefix) && isAlike(entry, key))?.[1]);
    if (found) return found;
  }
  return undefined;
}

/** Tables and views share their names, so the first schema of the path that has either hides the others. */
function onPath(name: ObjectName, binding: Binding): Binding {
  const { path = [], catalog } = binding;
  const holds = (at: Binding): unknown =>
    find(name, catalog.tables, "", at) ?? find(name, catalog.objects, objectKey({ kind: "view", name: "" }), at);
  const places = partsOf(name).length === 1 ? path.map((home) => ({ ...binding, home })) : [];
  return places.find(holds) ?? binding;
}

/** The schemas in which to look for it, in order. */
export function homesFor(name: ObjectName, binding: Binding): readonly Home[] {
  const parts = partsOf(name);
  return (parts.length === 1 && binding.path) || [homeOf(parts.slice(0, -1), binding)];
}

export function findTable(name: ObjectName, binding: Binding): Table | undefined {
  return find(name, binding.catalog.tables, "", onPath(name, binding));
}

export function findObject(kind: ObjectKind, name: ObjectName, binding: Binding): CatalogObject | undefined {
  const { objects } = binding.catalog;
  if (kind === "database") return objects.get(objectKey({ kind, name: spelled("database", "", name, binding) }));
  if (kind === "schema") return objects.get(objectKey({ kind, name: schemaName(homeOf(partsOf(name), binding)) }));
  const inSchema = (home: Home): CatalogObject | undefined =>
    find(name, objects, objectKey({ kind, name: "" }), { ...binding, home });
  if (kind === "data type" && binding.path && partsOf(name).length === 1)
    return binding.path.map(inSchema).find(Boolean);
  return find(name, objects, objectKey({ kind, name: "" }), kind === "view" ? onPath(name, binding) : binding);
}

/** The name and home of something new. `forced` is the only home that it may have. */
export function newPlace(name: ObjectName, binding: Binding, forced?: Home): Place {
  const parts = partsOf(name);
  if (parts.length > 3) throw forbidden("create anything in another virtual cluster").at(name.span);
  const home = forced && parts.length === 1 ? forced : homeOf(parts.slice(0, -1), binding);
  if (forced && !isSameHome(home, forced))
    throw invalidQuery("what is temporary cannot be put in a schema").at(name.span);
  const missing = missingHome(home, binding);
  if (missing) throw missing.at(name.span);
  return placed(home, present(parts.at(-1)).text);
}

/** False where a table has the place and `mayExist` allows that. */
export function checkFreePlace(
  place: Place,
  mayExist: boolean,
  { span }: Name,
  { catalog }: Binding,
  hint?: string,
): boolean {
  const isView = catalog.objects.has(objectKey({ kind: "view", ...place }));
  if (!isView && !catalog.tables.has(place.name)) return true;
  if (mayExist && !isView) return false;
  throw alreadyExists(isView ? "view" : sortOf(present(catalog.tables.get(place.name))), place.name)
    .at(span)
    .hinting(hint);
}

export function unknownObject(
  kind: string,
  name: ObjectName,
  candidates: Iterable<string>,
  binding: Binding,
): OrreryError {
  const parts = partsOf(name);
  const missing = parts.length === 3 && missingHome(homeOf(parts.slice(0, -1), binding), binding);
  if (missing) return missing.at(name.span);
  const names = [...candidates];
  const elsewhere = names.find((other) => other.split(".").at(-1) === parts.at(-1)?.text);
  const whole = elsewhere?.includes(".") ? elsewhere : `${schemaName(defaultHome)}.${elsewhere}`;
  return unknownName(kind, name.text)
    .at(name.span)
    .hinting(elsewhere === undefined ? didYouMean(name.text, names) : `did you mean "${whole}"?`);
}

export function requireObject(kind: ObjectKind, name: ObjectName, binding: Binding): CatalogObject {
  const object = findObject(kind, name, binding);
  if (object) return object;
  throw unknownObject(
    kind,
    name,
    objectsOf(kind, binding).map((other) => other.name),
    binding,
  );
}

export function unknownTable(name: ObjectName, binding: Binding, otherNames: readonly string[] = []): OrreryError {
  if (name.text === previousRowset)
    return invalidQuery("this names no input, and no statement before it gives rows").at(name.span);
  if (binding.variables.has(name.text) && name.text.startsWith("@"))
    return invalidQuery(`${name.text} is a value, not a rowset`).at(name.span);
  if (findObject("view", name, binding)) return invalidQuery(`"${name.text}" is a view, not a table`).at(name.span);
  const views = objectsOf("view", binding).map((view) => view.name);
  const candidates = [...otherNames, ...binding.rowsets.keys(), ...binding.catalog.tables.keys(), ...views].filter(
    (other) => other && !other.includes(".pg_temp_"),
  );
  const error = unknownObject(name.text.startsWith("@") ? "rowset" : "table", name, candidates, binding);
  if (findObject("function", name, binding)) return error.hinting(`it is a function: call it as ${name.text}(...)`);
  const isPath = /[./]/.test(name.text) && binding.library.dialect === "sql" && !error.hint;
  return error.hinting(isPath ? "a file's path goes in single quotes" : undefined);
}

export function refuseGranted(kind: string, { owner, name }: CatalogEntry): void {
  if (owner !== undefined) throw forbidden(`change the ${kind} "${name}", which was granted for reading`);
}

export function refuseProgress(table: Table, { span }: Name): void {
  if (!table.progress) return;
  throw notSupported(`changing ${table.name}, which holds a continuous job's progress`)
    .at(span)
    .hinting("DROP TABLE starts the job over");
}

export function checkSort(table: Table, name: Name, ...sorts: string[]): void {
  if (!sorts.includes(sortOf(table)))
    throw invalidQuery(`"${name.text}" is a ${sortOf(table)}, not a ${sorts[0]}`).at(name.span);
}

/** `others` are the sorts that may stand for a table. */
export function writableTable(name: ObjectName, binding: Binding, ...others: string[]): Table {
  const table = findTable(name, binding);
  if (!table) throw unknownTable(name, binding);
  refuseGranted("table", table);
  checkSort(table, name, "table", ...others);
  refuseProgress(table, name);
  return table;
}

/** A table whose rows and definition a script of SCOPE's may change by `statement`. */
export function managedTable(name: ObjectName, statement: string, binding: Binding): Table {
  const table = writableTable(name, binding);
  if (table.external) throw notSupported(`${statement} an external table`).at(name.span).hinting("SQL can");
  if (table.divided || parentOf(table, binding.catalog.tables))
    throw notSupported(`${statement} a table with partitions by RANGE or LIST, or one of those`)
      .at(name.span)
      .hinting("SQL can");
  return table;
}
