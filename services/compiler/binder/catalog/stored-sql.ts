// Expressions of SQL that the catalog keeps as text: defaults and checks.

import type { TableColumn } from "#lib/catalog/table.ts";
import type { Span } from "#lib/errors/source.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { wasReadAsInstant } from "../../functions/core/written-instants.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { Expression } from "../../syntax/ast.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blamingAsync } from "../context.ts";
import type { Scope } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";
import { partitionTexts } from "./partitions.ts";

export function textAt({ start, end }: Span, { script }: Binding): string {
  return script.text.slice(start, end);
}

function* instantsIn(node: unknown): Iterable<Expression & { kind: "string" }> {
  if (typeof node !== "object" || node === null) return;
  if (wasReadAsInstant(node)) yield node as Expression & { kind: "string" };
  else for (const child of Object.values(node)) yield* instantsIn(child);
}

/** It has an offset, or follows the clock. */
const needsNoZone = /:\d\d(?:\.\d+)? ?(?:Z|[+-]\d[\d:]*)$|now|today|tomorrow|yesterday|infinity/i;

/**
 * The text with its instants in UTC, so that it means the same in every session's zone. `syntax` is its tree, once
 * that has been bound.
 */
export async function withSettledInstants(text: string, syntax: object, binding: Binding): Promise<string> {
  const nodes = [...new Set(instantsIn(syntax))].filter((node) => !needsNoZone.test(node.text));
  nodes.sort((a, b) => b.span.start - a.span.start);
  const values = await partitionTexts(
    nodes.map((node) => binding.library.cast(literal(node.text, types.text), types.timestamptz, true)),
    binding,
  );
  return nodes.reduce((own, { span }, at) => `${own.slice(0, span.start)}'${values[at]}'${own.slice(span.end)}`, text);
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

export async function bindStoredExpression(
  text: string,
  label: string,
  type: TableColumn["type"],
  caller: Binding,
  scope?: Scope,
  syntax?: Expression,
): Promise<Expr> {
  const script = { name: label, text };
  const binding = await enter({ script, home: caller.home, label, dialect: "sql" }, caller);
  return within(script, () =>
    binding.library.assign(bindConstant(syntax ?? parseStoredExpression(text), label, binding, scope), type),
  );
}

export function defaultText(span: Span, { name, type }: Field, binding: Binding): Promise<string> {
  return storedText(span, `the default of "${name}"`, type, binding);
}

export async function defaultOfColumn({ name, type, default: text }: TableColumn, binding: Binding): Promise<Expr> {
  return text === undefined
    ? literal(null, type)
    : bindStoredExpression(text, `the default of "${name}"`, type, binding);
}
