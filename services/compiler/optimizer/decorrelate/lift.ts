import { tooManyRows } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { isCorrelated } from "../../plan/columns.ts";
import {
  argsOf,
  type Call,
  canFail,
  type Expr,
  falseLiteral,
  isLiteral,
  isVolatile,
  literal,
  type Subquery,
  trueLiteral,
} from "../../plan/expr.ts";
import {
  and,
  anyValue,
  caseOperation,
  caseWhen,
  coalesce,
  coalesceOperation,
  compare,
  count,
  fail,
  isNull,
  not,
  notOperation,
} from "../../plan/operations.ts";
import { aggregate, type Plan } from "../../plan/plan.ts";
import { exprsOf, hasSubquery, visitPlan } from "../../plan/traverse.ts";
import { applyJoin, type Rewriter } from "./apply.ts";
import { withOwnColumns } from "./copy.ts";
import { anyAsScalars } from "./quantified.ts";

/** Takes subqueries out of expressions over a plan, and joins to the plan a column for each. The plan keeps its rows. */
export class Lifter {
  constructor(
    public plan: Plan,
    private readonly rewriter: Rewriter,
  ) {}

  /** `guard` holds for the rows in which the expression is evaluated at all. */
  lift(expr: Expr, guard: Expr = trueLiteral): Expr {
    if (!hasSubquery(expr)) return expr;
    if (expr.kind === "call") return this.liftArguments(expr, guard);
    if (expr.kind !== "subquery") return expr;
    if (expr.mode === "scalar") return this.liftScalar(withOwnColumns(expr, this.rewriter.ids), guard);
    const { found, unknown, summarize } = anyAsScalars(this.withoutNested(expr, guard), this.rewriter);
    if (summarize) this.joinRow(summarize, guard);
    return this.lift(
      caseWhen(
        [
          [found, trueLiteral],
          [unknown, literal(null, types.boolean)],
        ],
        falseLiteral,
      ),
      guard,
    );
  }

  /** Like `lift`, for a filter's condition: the plan may lose rows for which it does not hold. */
  liftCondition(condition: Expr): Expr {
    const [negated] = argsOf(condition, notOperation) ?? [];
    if (negated?.kind !== "subquery" || negated.mode !== "any") return this.lift(condition);
    const { matches, found, unknown, summarize } = anyAsScalars(
      this.withoutNested(negated, trueLiteral),
      this.rewriter,
    );
    if (summarize) this.joinRow(summarize, trueLiteral);
    if (matches) this.plan = applyJoin("anti", this.plan, matches, this.rewriter);
    return this.lift(and([...(matches ? [] : [not(coalesce(found, falseLiteral))]), not(unknown)]));
  }

  /** In `(SELECT ...) IN (SELECT ...)`, the first belongs to this plan's rows. */
  private withoutNested(subquery: Subquery, guard: Expr): Subquery {
    return withOwnColumns({ ...subquery, value: this.lift(subquery.value, guard) }, this.rewriter.ids);
  }

  private liftArguments(expr: Call, guard: Expr): Expr {
    const [isCase, isCoalesce] = [argsOf(expr, caseOperation), argsOf(expr, coalesceOperation)];
    let reached = guard;
    let chosen = guard;
    const args = expr.args.map((arg, index) => {
      const lifted = this.lift(arg, isCase && index % 2 === 1 ? chosen : reached);
      // Nested, so that each part is evaluated only where the ones before it allow.
      const then = (condition: Expr): Expr =>
        isVolatile(condition)
          ? reached
          : isLiteral(reached, true)
            ? condition
            : caseWhen([[reached, condition]], falseLiteral);
      if (isCoalesce) reached = then(isNull(lifted));
      if (isCase && index % 2 === 0 && index < expr.args.length - 1)
        [chosen, reached] = [then(lifted), then(not(coalesce(lifted, falseLiteral)))];
      return lifted;
    });
    return { ...expr, args };
  }

  private liftScalar({ plan, value, type }: Subquery, guard: Expr): Expr {
    if (rowsOf(plan) !== "many") {
      this.joinRow(plan, guard);
      return value;
    }
    // Checked where the value is used, so that an untaken branch cannot fail.
    const [only, rows] = [this.rewriter.ids.column("value", type), this.rewriter.ids.column("rows", types.int64)];
    const reductions = [
      { column: only, reducer: anyValue, args: [value] },
      { column: rows, reducer: count, args: [] },
    ];
    this.joinRow(aggregate(plan, [], reductions), guard);
    const refusal = fail(tooManyRows, literal("a subquery used as a value gave more than one row", types.text), type);
    return caseWhen([[compare(">", rows, literal(1, types.int64)), refusal]], only);
  }

  private joinRow(row: Plan, guard: Expr): void {
    const needed = isCorrelated(row) && mayFail(row) ? guard : trueLiteral;
    const type = rowsOf(row) === "one" && isLiteral(needed, true) ? "inner" : "left";
    this.plan = applyJoin(type, this.plan, row, this.rewriter, needed);
  }
}

function rowsOf(plan: Plan): "one" | "at most one" | "many" {
  if (plan.kind === "compute" || plan.kind === "window") return rowsOf(plan.input);
  if (plan.kind === "aggregate" && plan.keys.length === 0) return "one";
  if (plan.kind === "values" && plan.rows.length === 1) return "one";
  if (plan.kind === "limit" && plan.count !== undefined && plan.count <= 1n && !plan.ties) return "at most one";
  return (plan.kind === "filter" || plan.kind === "limit") && rowsOf(plan.input) !== "many" ? "at most one" : "many";
}

function mayFail(plan: Plan): boolean {
  let found = false;
  visitPlan(plan, (node) => {
    found ||= exprsOf(node).some(canFail);
  });
  return found;
}
