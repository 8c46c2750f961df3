import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { outputOf } from "../plan/columns.ts";
import { type Column, call, type Expr, literal, type Operation } from "../plan/expr.ts";
import { and, caseWhen, compare, fail, or, random, rowNumber } from "../plan/operations.ts";
import { compute, filter, type Plan } from "../plan/plan.ts";
import type { Expression, TableSample } from "../syntax/ast.ts";
import type { Sample } from "../syntax/nodes/reshaping.ts";
import { bindConstant } from "./constants.ts";
import { type Binding, blaming, type QueryContext } from "./context.ts";
import { bindExpr } from "./expression.ts";
import { Projection } from "./projection.ts";
import { type Relation, refuseDuplicates, requireColumn, Scope } from "./scope.ts";

const [zero, one] = [literal(0, types.float64), literal(1, types.float64)];
const reciprocal: Operation = { name: "reciprocal", total: true, emit: ([share]) => `(1 / ${share})` };

/** From 0 up to 1. By the keys' text, so that an int and a long agree, in any version of the kernel. */
const keyDraw: Operation = {
  name: "key_draw",
  total: true,
  emit: (keys) =>
    `((md5_number_lower(CAST([${keys.map((key) => `CAST(${key} AS VARCHAR)`).join(", ")}] AS VARCHAR)) >> 11) / ${2 ** 53})`,
};

function bindNumber(node: Expression, what: string, binding: Binding): Expr {
  return blaming(node.span, () => binding.library.cast(bindConstant(node, what, binding), types.float64, false));
}

function upTo(most: number, value: Expr, what: string): Expr {
  const refusal = fail(outOfRange, literal(`${what} must be from 0 to ${most}`, types.text), types.float64);
  const isValid = and([compare(">=", value, zero), compare("<=", value, literal(most, types.float64))]);
  return caseWhen([[isValid, value]], refusal);
}

/** Rows have no identity but their values, so a seed draws by those. */
export function bindTableSample(
  { percent, seed }: TableSample,
  { plan, columns }: Relation,
  context: QueryContext,
): Plan {
  const { library } = context.binding;
  const bind = (node: Expression): Expr => {
    const expr = bindExpr(node, { ...context, scope: new Scope([], [], context.outer), clause: "TABLESAMPLE" });
    return blaming(node.span, () => library.assign(expr, types.float64));
  };
  const keys = seed && [bind(seed), ...columns.map(({ column }) => column)];
  const draw = library.operator("*", [
    call(keys ? keyDraw : random, keys ?? [], types.float64),
    literal(100, types.float64),
  ]);
  return filter(plan, [compare("<", draw, upTo(100, bind(percent), "a sample's percentage"))]);
}

export function bindSample(node: Sample, { plan: input, columns }: Relation, binding: Binding): Relation {
  const { ids } = binding;
  const written = bindNumber(node.share, "a sample's share", binding);
  const share = upTo(1, written, "a sample's share");
  const keys = node.keys.map((name) => requireColumn(columns, name).column);
  const drawn = (expr: Expr): { column: Column; expr: Expr } => ({ column: ids.column("draw", types.float64), expr });
  const draw = drawn(node.method === "UNIVERSE" ? call(keyDraw, keys, types.float64) : call(random, [], types.float64));
  let plan: Plan = compute(input, [draw]);
  let isCertain: Expr = literal(false, types.boolean);
  if (node.least) {
    // A draw of its own, or the rows that are left to chance would be those with the highest.
    const [shuffle, rank] = [drawn(call(random, [], types.float64)), ids.column("row_number", types.int64)];
    const order = [{ column: shuffle.column, descending: false, nullsFirst: false }];
    plan = {
      kind: "window",
      input: compute(plan, [shuffle]),
      partitionBy: keys,
      order,
      reductions: [{ column: rank, reducer: rowNumber, args: [] }],
    };
    isCertain = compare(
      "<=",
      binding.library.cast(rank, types.float64, true),
      bindNumber(node.least, "a number of rows", binding),
    );
  }
  plan = filter(plan, [or([isCertain, compare("<", draw.column, share)])]);
  if (!node.weight) return { plan, columns, order: [] };
  refuseDuplicates("column", [...columns.map(({ name }) => ({ text: name, span: node.span })), node.weight]);
  const projection = new Projection(ids, outputOf(plan));
  const column = projection.column(
    caseWhen([[isCertain, one]], call(reciprocal, [share], types.float64)),
    node.weight.text,
  );
  return {
    plan: projection.over(plan),
    columns: [...columns, { name: node.weight.text, column, nullable: false }],
    order: [],
  };
}
