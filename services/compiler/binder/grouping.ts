import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { columnSet, columnsIn, mentionsAny, outputOf } from "../plan/columns.ts";
import { type Column, type Expr, exprKey, mapArgs } from "../plan/expr.ts";
import { aggregate, type Plan } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { Projection } from "./projection.ts";
import { type Reductions, toReduction } from "./reductions.ts";
import type { NamedColumn } from "./scope.ts";

export interface Grouped {
  readonly plan: Plan;
  /** Restates an expression over the input's rows as one over the groups. */
  lift(expr: Expr): Expr;
}

export interface Collected {
  readonly aggregates: Reductions;
  readonly windows: Reductions;
  /** The input as the script names it. */
  readonly columns: readonly NamedColumn[];
  readonly mentions: ReadonlyMap<Column["id"], Span>;
}

export function group(
  input: Plan,
  keys: readonly { readonly expr: Expr; readonly span: Span }[],
  { aggregates, windows, mentions, columns }: Collected,
  ids: Ids,
): Grouped {
  const reduced = columnSet([...aggregates.pending, ...windows.pending].map(({ column }) => column));
  const misplaced = keys.find(({ expr }) => mentionsAny(expr, reduced));
  if (misplaced) throw invalidQuery("an aggregate or window function is not allowed in GROUP BY").at(misplaced.span);

  const projection = new Projection(ids, outputOf(input));
  const keyColumns = new Map(keys.map(({ expr }) => [exprKey(expr), projection.column(expr)]));
  const reductions = aggregates.pending.map((pending) => toReduction(pending, (expr) => projection.column(expr)));
  const plan = aggregate(projection.over(input), [...keyColumns.values()], reductions);

  const replaceKeys = (expr: Expr): Expr => {
    // A literal may be a function's option, which must stay one.
    if (expr.kind === "literal") return expr;
    const key = keyColumns.get(exprKey(expr));
    if (key) return key;
    return expr.kind === "subquery" ? { ...expr, value: replaceKeys(expr.value) } : mapArgs(expr, replaceKeys);
  };
  const lift = (expr: Expr): Expr => {
    const lifted = replaceKeys(expr);
    for (const { id, name } of columnsIn(lifted).values()) {
      if (!outputOf(input).has(id) || outputOf(plan).has(id)) continue;
      const written = columns.find(({ column }) => column.id === id)?.name ?? name;
      const error = invalidQuery(`the column "${written}" must be in GROUP BY or inside an aggregate`);
      const span = mentions.get(id);
      throw span ? error.at(span) : error;
    }
    return lifted;
  };
  return { plan, lift };
}
