// Expressions of SQL that the catalog keeps as text: defaults and checks.

import { defaultHome, type Home, isSameHome, isTemporary } from "#lib/catalog/names.ts";
import type { TableColumn } from "#lib/catalog/table.ts";
import type { Span } from "#lib/errors/source.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { wasReadAsInstant } from "../../functions/core/written-instants.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { Expression } from "../../syntax/ast.ts";
import { quotedIfNeeded } from "../../syntax/sql/quoting.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blamingAsync } from "../context.ts";
import type { Scope } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";
import { sessionHome } from "../session/session.ts";
import { resolveSources } from "../sources.ts";
import { partitionTexts } from "./partitions.ts";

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
  if (!home || isSameHome(home)) return;
  const above = isTemporary(home)
    ? ["pg_temp"]
    : home.database === defaultHome.database
      ? [home.schema]
      : [home.database, home.schema];
  const text = [...above, name].map(quotedIfNeeded).join(".");
  fullNames.set(node, isQuoted ? quoteText(text) : text);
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
  type: TableColumn["type"],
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
  type: TableColumn["type"],
  caller: Binding,
  scope?: Scope,
  syntax?: Expression,
): Promise<Expr> {
  const script = { name: label, text };
  const entered = await enter({ script, home: caller.home, label, dialect: "sql" }, caller);
  const binding = syntax ? { ...entered, path: caller.path } : { ...entered, ...storedPlace(caller) };
  return within(script, async () => {
    const node = syntax ?? parseStoredExpression(text);
    await resolveSources(node, binding);
    return binding.library.assign(bindConstant(node, label, binding, scope), type);
  });
}

export function defaultText(span: Span, { name, type }: Field, binding: Binding): Promise<string> {
  return storedText(span, `the default of "${name}"`, type, binding);
}

export async function defaultOfColumn({ name, type, default: text }: TableColumn, binding: Binding): Promise<Expr> {
  return text === undefined
    ? literal(null, type)
    : bindStoredExpression(text, `the default of "${name}"`, type, binding);
}
