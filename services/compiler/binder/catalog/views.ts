// SQL's views, and what may not be done to the tables and views that they use.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { defaultHome, type Home, isSameHome, isTemporary, placed } from "#lib/catalog/names.ts";
import { type CatalogObject, catalogObjectSchema, objectKey } from "#lib/catalog/object.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { alreadyExists, invalidQuery } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { CreateView, Name, Query } from "../../syntax/ast.ts";
import { parseStoredQuery } from "../../syntax/sql/statement.ts";
import type { Binding, NamedRowset } from "../context.ts";
import { bindRootQuery, fieldsOf } from "../job.ts";
import { renamed, shareRowset } from "../query.ts";
import { type Relation, refuseDuplicates } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";
import { dropTemporary, sessionHome } from "../session/session.ts";
import { newPlace, objectsOf } from "./lookup.ts";
import { textAt, withSettledInstants } from "./stored-sql.ts";

const parsed = new WeakMap<object, Query>();

async function bindText(
  { name, home = defaultHome, definition }: Pick<CatalogObject, "name" | "home" | "definition">,
  path: readonly Home[],
  caller: Binding,
): Promise<{ relation: Relation; uses: string[] }> {
  const stored = present(definition);
  const script = { name: `view ${name}`, text: stored.text };
  const binding = await enter(
    { label: `the view "${name}"`, script, home: path.at(-1) ?? home, dialect: "sql" },
    caller,
  );
  const uses = new Set<string>();
  const relation = await within(script, () => {
    const query = parsed.get(stored) ?? parseStoredQuery(stored.text);
    parsed.set(stored, query);
    return bindRootQuery(query, { ...binding, path, uses, openViews: [...caller.openViews, name] });
  });
  return { relation, uses: [...uses].sort() };
}

/** With the columns that it had when it was made, though `*` may give more by now. */
async function bindView(view: CatalogObject, binding: Binding): Promise<Relation> {
  const bound = present(view.bound);
  const { relation, uses } = await bindText(view, bound.path, binding);
  const changed = (what: string): OrreryError =>
    invalidQuery(`the view "${view.name}" no longer has ${what}`).hinting("create it again");
  const lost = bound.uses.find((name) => !uses.includes(name));
  if (lost) throw changed(`"${lost}" under that name`);
  const left = [...relation.columns];
  const columns = bound.columns.map(({ name, source, type }) => {
    const at = left.findIndex((each) => each.name === source);
    const [found] = at < 0 ? [] : left.splice(at, 1);
    if (!found || !isDeepStrictEqual(JSON.parse(JSON.stringify(found.column.type)), type))
      throw changed(`the column "${name}" as it was`);
    return { name, column: found.column };
  });
  return { ...relation, columns };
}

export async function sqlViewRowset(view: CatalogObject, name: Name, binding: Binding): Promise<NamedRowset> {
  if (!binding.openViews.includes(view.name)) return shareRowset(name, await bindView(view, binding), binding);
  // A common table of the same name may hide it.
  const use = (): never => {
    throw invalidQuery(`the view "${view.name}" would use itself`).at(name.span);
  };
  return { name, use };
}

async function meaningOf(
  { inferred, columns: names }: CreateView,
  view: Parameters<typeof bindText>[0],
  binding: Binding,
): Promise<NonNullable<CatalogObject["bound"]>> {
  if (inferred) {
    const { data } = catalogObjectSchema.shape.bound.safeParse(inferred);
    if (data?.columns.length !== names.length) throw invalidQuery("INFERRED does not describe the view's columns");
    return { ...data, columns: data.columns.map((column, at) => ({ ...column, name: present(names[at]).text })) };
  }
  const path = [...(binding.path ?? [binding.home])];
  const { relation, uses } = await bindText(view, path, binding);
  const named = { ...relation, columns: renamed(relation.columns, names) };
  const columns = fieldsOf(named).map((field, at) => ({ ...field, source: present(relation.columns[at]).name }));
  return { columns, uses, path };
}

export async function bindCreateView(node: CreateView, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const { ifPresent, name: written } = node;
  const definition = { language: "sql", text: textAt(node.query, binding) } as const;
  const session = sessionHome(binding);
  let place = newPlace(written, binding, node.temporary ? session : undefined);
  if (ifPresent === "keep" && catalog.objects.has(objectKey({ kind: "view", ...place }))) return;
  const { columns, uses, path: whole } = await meaningOf(node, { ...place, definition }, binding);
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
  const text = await withSettledInstants(definition.text, parsed.get(definition) ?? {}, binding);
  const bound = { columns, uses, path: whole.filter((home) => isBrief || !isSameHome(home, session)) };
  const object = {
    kind: "view",
    id: randomUUID(),
    ...place,
    created: binding.now,
    definition: { ...definition, text },
    bound,
  } as const;
  catalog.change({ kind: "create", object, ifPresent });
  if (earlier) await checkDependents(place.name, binding);
}

function dependentsOf(name: string, binding: Binding): CatalogObject[] {
  return objectsOf("view", binding).filter(({ bound }) => bound?.uses.includes(name));
}

function dropView({ kind, name, id }: CatalogObject, binding: Binding): void {
  if (!binding.catalog.objects.has(objectKey({ kind, name }))) return;
  binding.catalog.change({ kind: "drop", object: { kind, name, id }, ifExists: true });
  binding.warnings.push(`the view "${name}" is dropped too`);
  dropDependents([name], true, binding);
}

/** After these tables or views are gone. */
export function dropDependents(names: readonly string[], cascade: boolean | undefined, binding: Binding): void {
  for (const name of names) {
    for (const view of dependentsOf(name, binding)) {
      if (!cascade) throw stillUsed(name, view.name).hinting("drop the view first, or add CASCADE");
      dropView(view, binding);
    }
  }
}

/** After a change to a table or view, the views that use it must still mean what they did. */
export async function checkDependents(name: string, binding: Binding, cascade = false): Promise<void> {
  for (const view of dependentsOf(name, binding)) {
    await bindView(view, binding).catch((error: unknown) => {
      if (!(error instanceof OrreryError) || error.fault !== "user" || binding.surroundings.signal?.aborted)
        throw error;
      if (!cascade)
        throw stillUsed(name, view.name).hinting(`after this change, ${error.message}; drop the view first`);
      dropView(view, binding);
    });
  }
}
