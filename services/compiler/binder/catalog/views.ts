// SQL's views, and what may not be done to the tables and views that they use.

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { defaultHome, isSameHome, isTemporary, placed } from "#lib/catalog/names.ts";
import { type Bound, boundSchema, type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import { sortOf, type Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { alreadyExists, invalidQuery } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { type DataType, isPadded } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { sqlLibrary } from "../../functions/sql/library.ts";
import { outputOf } from "../../plan/columns.ts";
import type { CreateView, Name, Query } from "../../syntax/ast.ts";
import { parseStoredQuery } from "../../syntax/sql/statement.ts";
import type { Binding, NamedRowset } from "../context.ts";
import { bindRootQuery, fieldsOf } from "../job.ts";
import { Projection } from "../projection.ts";
import { renamed, shareRowset } from "../query.ts";
import { type Relation, refuseDuplicates } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";
import { dropTemporary, sessionHome } from "../session/session.ts";
import { redefine } from "./alter-table.ts";
import { newPlace, objectsOf } from "./lookup.ts";
import { textAt, withSettledInstants } from "./stored-sql.ts";

const parsed = new WeakMap<object, Query>();

/** A view of SQL's, or a materialized one. */
export type View = Pick<CatalogObject, "name" | "home" | "definition" | "bound">;

export function viewOf({ name, home, view }: Table): View {
  return { name, home, definition: { language: "sql", text: present(view).text }, bound: view?.bound };
}

async function bindText(
  { name, home = defaultHome, definition }: View,
  { path, renamed }: Pick<Bound, "path" | "renamed">,
  caller: Binding,
): Promise<{ relation: Relation; uses: string[]; spellings: Map<string, string> }> {
  const stored = present(definition);
  const script = { name: `view ${name}`, text: stored.text };
  const binding = await enter(
    { label: `the view "${name}"`, script, home: path.at(-1) ?? home, dialect: "sql" },
    caller,
  );
  const [uses, spellings] = [new Set<string>(), new Map<string, string>()];
  const relation = await within(script, () => {
    const query = parsed.get(stored) ?? parseStoredQuery(stored.text);
    parsed.set(stored, query);
    return bindRootQuery(query, { ...binding, path, uses, renamed, spellings, openViews: [...caller.openViews, name] });
  });
  return { relation, uses: [...uses].sort(), spellings };
}

/** A stored view may have the plainer type for what its query gives, and keeps it. */
function isFinerThan(given: DataType, stored: DataType): boolean {
  if (given.kind === "array" && stored.kind === "array") return isFinerThan(given.element, stored.element);
  if (given.kind === "timetz") return stored.kind === "time";
  if (given.kind !== "text" || stored.kind !== "text") return false;
  if (given.alias === '"char"') return typeName(stored) === "varchar(1)";
  return (isPadded(given) || given.alias === "name") && typeName(stored) === "text";
}

/** With the columns that it had when it was made, though `*` may give more by now. */
export async function bindView(view: View, binding: Binding): Promise<Relation> {
  const bound = present(view.bound);
  const { relation, uses } = await bindText(view, bound, binding);
  const changed = (what: string): OrreryError =>
    invalidQuery(`the view "${view.name}" no longer has ${what}`).hinting("create it again");
  const lost = bound.uses.find((name) => !uses.includes(name));
  if (lost) throw changed(`"${lost}" under that name`);
  const left = [...relation.columns];
  const projection = new Projection(binding.ids, outputOf(relation.plan));
  const columns = bound.columns.map(({ name, source, type }) => {
    const at = left.findIndex((each) => each.name === source);
    const [found] = at < 0 ? [] : left.splice(at, 1);
    if (found && isDeepStrictEqual(JSON.parse(JSON.stringify(found.column.type)), type))
      return { name, column: found.column };
    if (!found || !isFinerThan(found.column.type, type)) throw changed(`the column "${name}" as it was`);
    return { name, column: projection.column(sqlLibrary.cast(found.column, type, true), name) };
  });
  return { ...relation, plan: projection.over(relation.plan), columns };
}

export async function sqlViewRowset(view: CatalogObject, name: Name, binding: Binding): Promise<NamedRowset> {
  if (!binding.openViews.includes(view.name)) return shareRowset(name, await bindView(view, binding), binding);
  // A common table of the same name may hide it.
  const use = (): never => {
    throw invalidQuery(`the view "${view.name}" would use itself`).at(name.span);
  };
  return { name, use };
}

/** Only a use counts, since a common table may hide it. */
export function populated(rowset: NamedRowset, { name, view }: Table, { isDryRun }: Binding): NamedRowset {
  if (!view || view.isPopulated || isDryRun) return rowset;
  const use = (): never => {
    throw invalidQuery(`the materialized view "${name}" has not been populated`)
      .at(rowset.name.span)
      .hinting("use REFRESH MATERIALIZED VIEW");
  };
  return { ...rowset, use };
}

/** A column that was added later has no old name, and is hidden. */
export function underOldNames(rowset: NamedRowset, names: readonly (readonly [string, string])[] = []): NamedRowset {
  if (names.length === 0) return rowset;
  const [before, taken] = [new Map(names), new Set(names.map(([, old]) => old))];
  const use = (): Relation => {
    const { columns, primaryKey, ...rest } = rowset.use();
    const known = columns.filter(({ name }) => before.get(name) ?? !taken.has(name));
    const key = primaryKey && { primaryKey: primaryKey.map((name) => before.get(name) ?? name) };
    return { ...rest, ...key, columns: known.map((each) => ({ ...each, name: before.get(each.name) ?? each.name })) };
  };
  return { ...rowset, use };
}

export async function meaningOf(
  { inferred, columns: names }: CreateView,
  view: View,
  binding: Binding,
): Promise<Bound> {
  if (inferred) {
    const { data } = boundSchema.safeParse(inferred);
    if (data?.columns.length !== names.length) throw invalidQuery("INFERRED does not describe the view's columns");
    return { ...data, columns: data.columns.map((column, at) => ({ ...column, name: present(names[at]).text })) };
  }
  const path = [...(binding.path ?? [binding.home])];
  const { relation, uses } = await bindText(view, { path }, { ...binding, isDryRun: true });
  const named = { ...relation, columns: renamed(relation.columns, names) };
  const columns = fieldsOf(named).map((field, at) => ({ ...field, source: present(relation.columns[at]).name }));
  return { columns, uses, path };
}

export function settledText({ definition }: View, binding: Binding): Promise<string> {
  return withSettledInstants(present(definition).text, parsed.get(present(definition)) ?? {}, binding);
}

function queryText({ query, recursive, name, columns }: CreateView, binding: Binding): string {
  const text = textAt(query, binding);
  const [own, names] = [
    quoteName((name.parts?.at(-1) ?? name).text),
    columns.map((each) => quoteName(each.text)).join(", "),
  ];
  return recursive ? `WITH RECURSIVE ${own} (${names}) AS (${text}) SELECT ${names} FROM ${own}` : text;
}

export async function bindCreateView(node: CreateView, binding: Binding): Promise<void> {
  if (node.materialized) return (await import("./materialized-views.ts")).bindCreateMaterialized(node, binding);
  const { catalog } = binding;
  const { ifPresent, name: written } = node;
  const definition = { language: "sql", text: queryText(node, binding) } as const;
  const session = sessionHome(binding);
  let place = newPlace(written, binding, node.temporary ? session : undefined);
  if (ifPresent === "keep" && catalog.objects.has(objectKey({ kind: "view", ...place }))) return;
  const { columns, uses, path: whole, ...rest } = await meaningOf(node, { ...place, definition }, binding);
  const isBrief = node.temporary || uses.some((name) => name.startsWith(placed(session, "").name));
  if (isBrief) place = newPlace(written, binding, session);
  if (isTemporary(place.home)) dropTemporary(false, binding);

  refuseDuplicates(
    "column",
    columns.map(({ name }) => ({ text: name, span: node.query })),
  );
  const earlier = catalog.objects.get(objectKey({ kind: "view", ...place }));
  if (catalog.tables.has(place.name)) throw alreadyExists("table", place.name).at(written.span);
  if (earlier && ifPresent !== "replace") throw alreadyExists("view", place.name).at(written.span);
  const text = await settledText({ ...place, definition }, binding);
  const bound = { ...rest, columns, uses, path: whole.filter((home) => isBrief || !isSameHome(home, session)) };
  const object = {
    kind: "view",
    id: randomUUID(),
    ...place,
    created: binding.clock.now,
    definition: { ...definition, text },
    bound,
    ...(node.checkOption && { checkOption: node.checkOption }),
  } as const;
  catalog.change({ kind: "create", object, ifPresent });
  if (earlier) await checkDependents(place.name, binding);
}

function dependentsOf(name: string, binding: Binding): (CatalogObject | Table)[] {
  const all = [...objectsOf("view", binding), ...binding.catalog.tables.values()];
  return all.filter((each) => !each.owner && ("kind" in each ? each.bound : each.view?.bound)?.uses.includes(name));
}

const asView = (entry: CatalogObject | Table): View => ("kind" in entry ? entry : viewOf(entry));
const sortOfView = (entry: CatalogObject | Table): string => ("kind" in entry ? entry.kind : sortOf(entry));

function dropView(entry: CatalogObject | Table, binding: Binding): void {
  const [{ name, id }, { catalog }] = [entry, binding];
  if (catalog.tables.has(name)) catalog.change({ kind: "drop-table", name, tableId: id, ifExists: true });
  else if (catalog.objects.has(objectKey({ kind: "view", name })))
    catalog.change({ kind: "drop", object: { kind: "view", name, id }, ifExists: true });
  else return;
  binding.warnings.push(`the ${sortOfView(entry)} "${name}" is dropped too`);
  dropDependents([name], true, binding);
}

export function rebind(entry: CatalogObject | Table, bound: Bound, binding: Binding): void {
  if ("kind" in entry) binding.catalog.change({ kind: "create", object: { ...entry, bound }, ifPresent: "replace" });
  else redefine(entry, { view: { ...present(entry.view), bound } }, binding);
}

/** Before the table or view `name` becomes `to`, or one of its columns is renamed or, with no old name, added. The views' texts stay as they are. */
export async function followRename(
  name: string,
  to: string,
  column: readonly [old: string, now: string] | undefined,
  binding: Binding,
): Promise<void> {
  const updates: [CatalogObject | Table, Bound][] = [];
  for (const entry of dependentsOf(name, binding)) {
    const view = asView(entry);
    const bound = present(view.bound);
    // A new column can only be mistaken for another where the text has its name, or joins by names.
    const text = present(view.definition).text.toLowerCase();
    if (column?.[0] === "" && !text.includes(column[1].toLowerCase()) && !/\*|natural/.test(text)) continue;
    const { spellings } = await bindText(view, bound, { ...binding, isDryRun: true });
    const renamed = new Map(Object.entries(bound.renamed ?? {}));
    for (const [written] of [...spellings].filter(([, key]) => key === name)) {
      const columns = new Map(renamed.get(written)?.columns);
      if (column) columns.set(column[1], columns.get(column[0]) ?? column[0]).delete(column[0]);
      renamed.set(written, { name: to, columns: [...columns] });
    }
    const uses = bound.uses.map((each) => (each === name ? to : each));
    updates.push([entry, { ...bound, uses, renamed: Object.fromEntries(renamed) }]);
  }
  for (const [entry, bound] of updates) rebind(entry, bound, binding);
}

/** After these tables or views are gone. */
export function dropDependents(names: readonly string[], cascade: boolean | undefined, binding: Binding): void {
  for (const name of names) {
    for (const view of dependentsOf(name, binding)) {
      if (!cascade) throw stillUsed(name, view.name, sortOfView(view)).hinting("drop the view first, or add CASCADE");
      dropView(view, binding);
    }
  }
}

/** After a change to a table or view, the views that use it must still mean what they did. */
export async function checkDependents(name: string, binding: Binding, cascade = false): Promise<void> {
  for (const view of dependentsOf(name, binding)) {
    await bindView(asView(view), { ...binding, isDryRun: true }).catch((error: unknown) => {
      if (!(error instanceof OrreryError) || error.fault !== "user" || binding.surroundings.signal?.aborted)
        throw error;
      if (!cascade)
        throw stillUsed(name, view.name, sortOfView(view)).hinting(
          `after this change, ${error.message}; drop the view first`,
        );
      dropView(view, binding);
    });
  }
}
