// Finding a view, routine or table type, and binding its text apart from its caller's names.

import { type CatalogEntry, defaultHome, type Home } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import { present } from "#lib/errors/assert.ts";
import { duplicateName, limitExceeded, unknownName } from "#lib/errors/codes/compile.ts";
import { fileNotFound, noFilesMatch } from "#lib/errors/codes/data.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import type { Field } from "#lib/types/data-type.ts";
import { inSessionOf } from "../../functions/core/session.ts";
import type { DeclareObject, Definition, ObjectName, Query, RowType, TypedColumn } from "../../syntax/ast.ts";
import { parseScopeScript } from "../../syntax/scope/script.ts";
import { findObject, requireObject } from "../catalog/lookup.ts";
import type { Binding, NamedRowset } from "../context.ts";
import { bindRootQuery, emptyScope } from "../job.ts";
import { shareRowset } from "../query.ts";
import { type Relation, refuseDuplicates } from "../scope.ts";
import { bindField } from "../types.ts";
import { settleFacts } from "./facts.ts";
import { setPlaceholders } from "./values.ts";

export const maxDepth = 50;
/** A function that calls itself twice would otherwise stay within the depth for ever. */
export const maxCalls = 20_000;

/** A definition with what its text can see. */
export interface Found<Sort = Definition> {
  readonly definition: Sort;
  /** Such as `the function "Far"`. */
  readonly label: string;
  readonly script: Source;
  readonly home: Home;
  /** Unset is SCOPE. */
  readonly dialect?: "sql";
  /** Where DECLARE made it. It sees the modules, aliases and other declared objects there. */
  readonly outer?: Binding;
}

type OfSort<Sort> = Found<Definition & { readonly sort: Sort }>;

/** Errors in `work` point into `script`. */
export async function within<T>(script: Source, work: () => Promise<T> | T): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof OrreryError && error.span) error.place ??= placeOf(script, error.span);
    throw error;
  }
}

export async function enter(
  { script, home, outer, label, dialect }: Omit<Found, "definition">,
  caller: Binding,
): Promise<Binding> {
  if (caller.depth >= maxDepth) throw limitExceeded(`the depth of calls at ${label}`, maxDepth);
  if (++caller.tally.calls > maxCalls) throw limitExceeded("the number of calls of views and routines", maxCalls);
  const binding = {
    ...caller,
    ...emptyScope(),
    // Each dialect reads the other's views too.
    library: dialect
      ? inSessionOf((await import("../../functions/sql/library.ts")).sqlLibrary, () => caller)
      : (await import("../../functions/scope/library.ts")).scopeLibrary,
    modules: outer?.modules ?? caller.modules.forScript(script),
    typeAliases: new Map(outer?.typeAliases),
    script,
    home,
    path: undefined,
    uses: undefined,
    renamed: undefined,
    spellings: undefined,
    outer,
    hasReturned: false,
    depth: caller.depth + 1,
  };
  if (outer) setPlaceholders(outer.placeholders, binding);
  return binding;
}

const parsed = new WeakMap<CatalogObject, Found>();

export async function parseStored(object: CatalogObject): Promise<Found> {
  const known = parsed.get(object);
  if (known) return known;
  const { kind, name, home = defaultHome } = object;
  const script = { name: `${kind} ${name}`, text: `${present(object.definition).text};` };
  const [statement] = await within(script, () => parseScopeScript(script.text).statements);
  const definition = present(statement?.kind === "create" ? statement.definition : undefined) as Definition;
  const found = { definition, label: `the ${kind} "${name}"`, script, home };
  parsed.set(object, found);
  return found;
}

function findDeclared(name: string, binding: Binding | undefined): Found | undefined {
  return binding && (binding.declared.get(name) ?? findDeclared(name, binding.outer));
}

export async function findDefinition<Sort extends Definition["sort"]>(
  sort: Sort,
  name: ObjectName,
  binding: Binding,
): Promise<OfSort<Sort> | undefined> {
  const isDeclared = name.text.startsWith("@") && !name.parts;
  const object = isDeclared ? undefined : findObject(sort, name, binding);
  const found = object ? await parseStored(object) : findDeclared(name.text, binding);
  return found?.definition.sort === sort ? (found as OfSort<Sort>) : undefined;
}

export async function requireDefinition<Sort extends Definition["sort"]>(
  sort: Sort,
  name: ObjectName,
  binding: Binding,
): Promise<OfSort<Sort>> {
  const found = await findDefinition(sort, name, binding);
  if (found) return found;
  if (name.parts) requireObject(sort, name, binding);
  throw unknownName(sort, name.text).at(name.span);
}

export function fieldsOfColumns(columns: readonly TypedColumn[], binding: Binding): Field[] {
  refuseDuplicates(
    "column",
    columns.map(({ name }) => name),
  );
  return columns.map(({ name, type }) => bindField(name, type, binding));
}

export async function bindRowType(node: RowType, binding: Binding): Promise<Field[]> {
  if (!("text" in node)) return fieldsOfColumns(node, binding);
  const { definition, script } = await requireDefinition("type", node, binding);
  return within(script, () => fieldsOfColumns(definition.columns, binding));
}

async function bindView(query: Query, found: Omit<Found, "definition">, caller: Binding): Promise<Relation> {
  const binding = await enter(found, caller);
  const bind = (): Promise<Relation> => settleFacts(query, binding).then(() => bindRootQuery(query, binding));
  const relation = await within(found.script, bind).catch((error: unknown) => {
    const isHidden = error instanceof OrreryError && error.code === unknownName.code && !error.hint;
    const hint = "a view sees no variables, rowsets or user code; a function can";
    throw isHidden && !found.outer && /variable|rowset|function|operator/.test(error.message)
      ? error.hinting(hint)
      : error;
  });
  refuseDuplicates(
    "column",
    relation.columns.map(({ name }) => ({ text: name, span: query.span })),
  );
  return relation;
}

export async function viewRowset(found: OfSort<"view">, name: ObjectName, binding: Binding): Promise<NamedRowset> {
  return shareRowset(name, await bindView(found.definition.query, found, binding), binding);
}

/** What can be told before its first use. A view's files may come later. */
export async function checkDefinition(
  definition: Definition,
  { name, home = defaultHome }: CatalogEntry,
  binding: Binding,
): Promise<void> {
  if (definition.sort === "type") fieldsOfColumns(definition.columns, binding);
  else if (definition.sort === "view") {
    const found = { label: `the view "${name}"`, script: binding.script, home };
    await bindView(definition.query, found, binding).catch((error: OrreryError) => {
      if (error.code !== fileNotFound.code && error.code !== noFilesMatch.code) throw error;
    });
  } else {
    const { parameters, results } = definition;
    refuseDuplicates(
      "variable",
      [...parameters, ...results].map((each) => each.name),
    );
  }
}

export function declareObject({ name, definition }: DeclareObject, binding: Binding): void {
  const { declared, variables, rowsets, script, home } = binding;
  if ([declared, variables, rowsets].some((names) => names.has(name.text)))
    throw duplicateName("variable", name.text).at(name.span);
  declared.set(name.text, { definition, label: `the ${definition.sort} ${name.text}`, script, home, outer: binding });
}
