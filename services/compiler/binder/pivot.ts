import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { columnSet, columnsInAll, outputOf } from "../plan/columns.ts";
import type { Expression } from "../syntax/ast.ts";
import { walkSyntax } from "../syntax/ast.ts";
import { operator } from "../syntax/expression.ts";
import type { Pivot } from "../syntax/nodes/reshaping.ts";
import type { QueryContext } from "./context.ts";
import { bindExpr } from "./expression.ts";
import type { BoundFrom } from "./from.ts";
import { group } from "./grouping.ts";
import { Projection } from "./projection.ts";
import { Reductions } from "./reductions.ts";
import { refuseDuplicates, Scope } from "./scope.ts";

/** An aggregate for each cell, over the rows that have its value, grouped by every column that it does not mention. */
export function bindPivot(
  { aggregate, by, cells, alias, span }: Pivot,
  left: BoundFrom,
  context: QueryContext,
): BoundFrom {
  const { ids } = context.binding;
  const [aggregates, windows] = [new Reductions(ids), new Reductions(ids)];
  const inner = { ...context, scope: new Scope(left.ranges, left.columns, context.outer), clause: "PIVOT", aggregates };
  if (aggregate.kind !== "call") throw invalidQuery("PIVOT needs an aggregate, such as SUM(x)").at(aggregate.span);
  const made = cells.map(({ value, name }) => {
    const filtered: Expression = { ...aggregate, filter: operator("==", [by, value], value.span) };
    return { name: name.text, expr: bindExpr(filtered, inner) };
  });
  const used = aggregates.pending.flatMap(({ args, filter }) => [...args, ...(filter ? [filter] : [])]);
  const mentioned = columnSet(columnsInAll(used));
  // Two names may share a column, of which only one is meant.
  const written = new Set<string>();
  walkSyntax(
    [aggregate, by],
    (part) => (part.kind === "name" || part.kind === "member") && written.add(part.name.text),
  );
  const kept = left.columns.filter(({ name, column }) => !(mentioned.has(column.id) && written.has(name)));
  refuseDuplicates("column", [...kept.map(({ name }) => ({ text: name, span })), ...cells.map(({ name }) => name)]);
  const keys = kept.map(({ column }) => ({ expr: column, span }));
  const { plan, lift } = group(
    left.plan,
    keys,
    { aggregates, windows, mentions: new Map(), columns: left.columns },
    ids,
  );
  const projection = new Projection(ids, outputOf(plan));
  const columns = [
    ...kept.map((each) => ({ ...each, column: projection.column(lift(each.column)) })),
    ...made.map(({ name, expr }) => ({ name, column: projection.column(lift(expr), name), nullable: true })),
  ];
  return { plan: projection.over(plan), columns, ranges: [{ name: alias, columns }], order: [] };
}
