// What classic SCOPE lets a SELECT leave unsaid.
import { columnSet, columnsIn, mentionsAny } from "../plan/columns.ts";
import type { Column, Expr } from "../plan/expr.ts";
import { substitute } from "../plan/traverse.ts";
import type { Expression } from "../syntax/ast.ts";
import { walkSyntax } from "../syntax/ast.ts";
import { bindCondition, type ExprContext } from "./expression.ts";
import { Scope } from "./scope.ts";
import type { SelectedItem } from "./select-list.ts";

/** Without GROUP BY, the items that are not aggregated are the keys. */
export function impliedKeys(items: readonly SelectedItem[], { aggregates, windows }: ExprContext): Expr[] {
  if (!aggregates?.pending.length) return [];
  const reduced = columnSet([...aggregates.pending, ...(windows?.pending ?? [])].map(({ column }) => column));
  return items.map(({ expr }) => expr).filter((expr) => columnsIn(expr).size > 0 && !mentionsAny(expr, reduced));
}

/** A HAVING that sees the aliases. It is finished once the items are columns, which are given in their order. */
export function bindLateHaving(
  node: Expression,
  items: readonly SelectedItem[],
  context: ExprContext,
): (results: readonly Column[], lift: (expr: Expr) => Expr) => Expr {
  const { scope, binding } = context;
  const inAggregates = new Set<string>();
  walkSyntax(node, (part) => {
    if (
      part.kind !== "call" ||
      !(binding.library.aggregates.has(part.name.text) || binding.modules.find(part.name)?.kind === "aggregate")
    )
      return;
    walkSyntax(part.args, (inner) => inner.kind === "name" && inAggregates.add(inner.name.text));
  });
  const aliases = items.map(({ name, expr }) => ({
    name,
    column: binding.ids.column(name, binding.library.settle(expr).type),
  }));
  // In `SUM(km) AS km ... HAVING MAX(km) > 1`, the input's column is meant.
  const visible = aliases.filter(({ name }) => !inAggregates.has(name));
  const inputs = scope.columns.filter(({ name }) => !visible.some((alias) => alias.name === name));
  const widened = new Scope(scope.ranges, [...visible, ...inputs], scope.outer);
  const condition = bindCondition(node, { ...context, scope: widened, clause: "HAVING", windows: undefined });
  return (results, lift) =>
    substitute(lift(condition), new Map(aliases.map(({ column }, at) => [column.id, results[at] ?? column])));
}
