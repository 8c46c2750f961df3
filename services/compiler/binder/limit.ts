import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { type Check, lower, message } from "../functions/core/lowering.ts";
import { isCorrelated } from "../plan/columns.ts";
import { type Expr, literal } from "../plan/expr.ts";
import { coalesce, compare, rank, rowNumber } from "../plan/operations.ts";
import { filter, largestRowCount, type Plan } from "../plan/plan.ts";
import type { Expression, Query } from "../syntax/ast.ts";
import { blaming, type QueryContext } from "./context.ts";
import { bindExpr } from "./expression.ts";
import { type Relation, Scope, sequenceOf } from "./scope.ts";

export function limited(relation: Relation, node: Query, context: QueryContext): Relation {
  // Correlated rows are numbered, which forgets the order that a plain limit would have met them in.
  const { plan: input } = relation;
  const order = isCorrelated(input) ? sequenceOf(relation) : relation.order;
  const { rowCounts } = context.binding;
  if (node.ties && relation.order.length === 0) throw invalidQuery("WITH TIES needs ORDER BY").at(node.span);
  if ([node.limit, node.offset].some((clause) => clause && !rowCounts.has(clause)))
    return { ...relation, plan: byNumbering(relation, node, context) };
  const rows = (clause: Expression | undefined): bigint | undefined => clause && rowCounts.get(clause);
  const [count, offset = 0n] = [rows(node.limit), rows(node.offset)];
  if (count === undefined && offset === 0n) return relation;
  return {
    ...relation,
    plan: { kind: "limit", input, order, count, offset, ...(node.ties && count && { ties: true }) },
  };
}

/** For counts that come from a subquery or from an enclosing query's row. */
function byNumbering(
  { plan: input, ...ordering }: Relation,
  { limit, offset, ties }: Query,
  context: QueryContext,
): Plan {
  const { ids, library } = context.binding;
  const bind = (clause: Expression | undefined, otherwise: bigint): Expr => {
    const fallback = literal(String(otherwise), types.int64);
    if (!clause) return fallback;
    const expr = bindExpr(clause, { ...context, scope: new Scope([], [], context.outer), clause: "LIMIT or OFFSET" });
    const rows = coalesce(
      blaming(clause.span, () => library.assign(expr, types.int64)),
      fallback,
    );
    const checks = (n: string): Check[] => [[`${n} < 0`, outOfRange, message`a number of rows cannot be negative`]];
    return lower("row count", [rows], types.int64, (n) => `least(${n}, ${largestRowCount})`, { checks });
  };
  const [count, skipped] = [bind(limit, largestRowCount), bind(offset, 0n)];
  const [number, ranking] = [ids.column("row_number", types.int64), ids.column("rank", types.int64)];
  const reductions = [
    { column: number, reducer: rowNumber, args: [] },
    { column: ranking, reducer: rank, args: [] },
  ];
  return filter({ kind: "window", input, partitionBy: [], order: sequenceOf(ordering), reductions }, [
    compare(">", number, skipped),
    compare(">", count, literal(0, types.int64)),
    compare("<=", ties ? ranking : number, library.operator("+", [skipped, count])),
  ]);
}
