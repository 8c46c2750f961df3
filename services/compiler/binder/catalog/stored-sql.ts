// Expressions of SQL that the catalog keeps as text: defaults and checks.

import { defaultHome, type Home, isSameHome, isTemporary } from "#lib/catalog/names.ts";
import type { TableColumn } from "#lib/catalog/table.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source, type Span } from "#lib/errors/source.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { wasReadAsInstant } from "../../functions/core/written-instants.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { Expression } from "../../syntax/ast.ts";
import { quotedIfNeeded } from "../../syntax/sql/quoting.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blamingAsync } from "../context.ts";
import { emptyScope } from "../job.ts";
import type { Scope } from "../scope.ts";
import { enter, maxDepth, within } from "../script/definitions.ts";
import { sessionHome } from "../session/session.ts";
import { resolveSources } from "../sources.ts";
import { partitionTexts } from "./partitions.ts";
import { conforming, domainDefault, inSql } from "./user-types.ts";

export function textAt({ start, end }: Span, { script }: Binding): string {
  return script.text.slice(start, end);
}

function* nodesIn(node: unknown, test: (node: object) => boolean): Iterable<object> {
  if (typeof node !== "object" || node === null) return;
  if (test(node)) yield node;
  else for (const child of Object.values(node)) yield* nodesIn(child, test);
}

const fullNames = new WeakMap<object, string>();

/** Says what a name in an expression stands for. A stored one must mean that in every session, whatever its path. */
export function noteName(node: object, home: Home | undefined, name: string, isQuoted = false): void {
  if (!isSameHome(home)) fullNames.set(node, isQuoted ? quoteText(writtenName(home, name)) : writtenName(home, name));
}

/** What finds it from the default schema. */
export function writtenName(home: Home = defaultHome, name: string): string {
  const { database, schema } = home;
  const above = isSameHome(home)
    ? []
    : isTemporary(home)
      ? ["pg_temp"]
      : database === defaultHome.database
        ? [schema]
        : [database, schema];
  return [...above, name].map(quotedIfNeeded).join(".");
}

/** Binds a stored expression where the binder cannot wait, and so in SQL already. */
export function inStoredText<T>(
  label: string,
  text: string,
  caller: Binding,
  bind: (node: Expression, binding: Binding) => T,
): T {
  const binding = { ...entered(label, text, caller), ...storedPlace(caller) };
  return pointingInto(binding.script, () => bind(parseStoredExpression(text), binding));
}

export function entered(label: string, text: string, caller: Binding): Binding {
  if (caller.depth >= maxDepth) throw limitExceeded(`the depth of calls at ${label}`, maxDepth);
  const own = { script: { name: label, text }, uses: undefined, renamed: undefined, spellings: undefined };
  return { ...caller, ...emptyScope(), ...own, depth: caller.depth + 1 };
}

export function pointingInto<T>(script: Source, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof OrreryError && error.span) error.place ??= placeOf(script, error.span);
    throw error;
  }
}

/** It has an offset, or follows the clock. */
const needsNoZone = /:\d\d(?:\.\d+)? ?(?:Z|[+-]\d[\d:]*)$|now|today|tomorrow|yesterday|infinity/i;

/**
 * The text with its instants in UTC and its names in full, so that it means the same in every session. `syntax` is its tree, once
 * that has been bound.
 */
export async function withSettledInstants(text: string, syntax: object, binding: Binding): Promise<string> {
  const instants = new Set(nodesIn(syntax, wasReadAsInstant)) as Set<Expression & { kind: "string" }>;
  const nodes = [...instants].filter((node) => !needsNoZone.test(node.text));
  const values = await partitionTexts(
    nodes.map((node) => binding.library.cast(literal(node.text, types.text), types.timestamptz, true)),
    binding,
  );
  const named = new Set(nodesIn(syntax, (node) => fullNames.has(node))) as Set<{ span: Span }>;
  const edits = [
    ...nodes.map(({ span }, at) => ({ ...span, text: `'${values[at]}'` })),
    ...[...named].map((node) => ({ ...node.span, text: fullNames.get(node) })),
  ];
  edits.sort((a, b) => b.start - a.start);
  return edits.reduce((own, edit) => own.slice(0, edit.start) + edit.text + own.slice(edit.end), text);
}

/** A default's or a check's text, as the catalog is to keep it. */
export async function storedText(
  span: Span,
  label: string,
  type: TableColumn["type"] | undefined,
  binding: Binding,
  scope?: Scope,
): Promise<string> {
  const text = textAt(span, binding);
  const syntax = parseStoredExpression(text);
  await blamingAsync(span, () => bindStoredExpression(text, label, type, binding, scope, syntax));
  return withSettledInstants(text, syntax, binding);
}

/** Where the names of a stored expression are looked for. */
export function storedPlace(binding: Binding): Pick<Binding, "home" | "path"> {
  return { home: defaultHome, path: [defaultHome, sessionHome(binding)] };
}

export async function bindStoredExpression(
  text: string,
  label: string,
  type: TableColumn["type"] | undefined,
  caller: Binding,
  scope?: Scope,
  syntax?: Expression,
): Promise<Expr> {
  const script = { name: label, text };
  const inner = await enter({ script, home: caller.home, label, dialect: "sql" }, caller);
  const binding = syntax ? { ...inner, path: caller.path } : { ...inner, ...storedPlace(caller) };
  return within(script, async () => {
    const node = syntax ?? parseStoredExpression(text);
    await resolveSources(node, binding);
    const value = bindConstant(node, label, binding, scope);
    return type ? binding.library.assign(value, type) : binding.library.settle(value);
  });
}

export function defaultText(span: Span, { name, type }: Field, binding: Binding): Promise<string> {
  return storedText(span, `the default of "${name}"`, type, binding);
}

export async function defaultOfColumn(column: TableColumn, binding: Binding): Promise<Expr> {
  const { name, type, declared, default: text = domainDefault(column, binding) } = column;
  const value =
    text === undefined
      ? literal(null, type)
      : await bindStoredExpression(text, `the default of "${name}"`, type, binding);
  return declared ? conforming(value, column, await inSql(binding)) : value;
}
