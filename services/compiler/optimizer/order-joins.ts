import { present } from "#lib/errors/assert.ts";
import { columnsIn, outputOf } from "../plan/columns.ts";
import type { Column, Expr } from "../plan/expr.ts";
import { compare, conjuncts } from "../plan/operations.ts";
import { filter, type Join, join, type Plan } from "../plan/plan.ts";
import { mapProgram } from "../plan/program.ts";
import { mapInputs } from "../plan/traverse.ts";
import { Estimator } from "./estimate.ts";
import type { Pass } from "./pass.ts";
import { asComparison } from "./predicates.ts";

/** Joins that may be done in any order. */
interface JoinGraph {
  readonly inputs: Plan[];
  /** Sets of columns that are all equal, so that any two of them make a join key. */
  readonly equalColumns: Column[][];
  readonly conditions: Expr[];
  /** Semi and anti joins, which only drop rows. Their left sides are among the inputs. */
  readonly tests: Join[];
}

/** Past this many inputs the search would take longer than most jobs, and the script's order stands. */
const mostReordered = 64;

/** In bytes carried: what a row costs however narrow it is. */
const rowCost = 64;

/** Greedily takes the join with the smallest estimated result next, so that wide rows are joined late. */
export const orderJoins: Pass = {
  name: "order-joins",
  run(program, { rowCounts }) {
    const estimator = new Estimator(rowCounts);
    const reorder = (plan: Plan): Plan => {
      const size = inputCount(plan);
      if (!isReorderable(plan) || size > mostReordered) return mapInputs(plan, reorder);
      const graph: JoinGraph = { inputs: [], equalColumns: [], conditions: [], tests: [] };
      collect(plan, graph, reorder);
      return assemble(graph, estimator);
    };
    return mapProgram(program, reorder, (rowset) => estimator.define(rowset));
  },
};

function isReorderable(plan: Plan): plan is Join & { readonly type: "inner" | "semi" | "anti" } {
  return plan.kind === "join" && plan.type !== "left" && plan.type !== "full";
}

function inputCount(plan: Plan): number {
  return isReorderable(plan) ? inputCount(plan.left) + (plan.type === "inner" ? inputCount(plan.right) : 1) : 1;
}

function collect(plan: Plan, graph: JoinGraph, reorder: (plan: Plan) => Plan): void {
  if (!isReorderable(plan)) {
    graph.inputs.push(reorder(plan));
    return;
  }
  collect(plan.left, graph, reorder);
  if (plan.type !== "inner") {
    graph.tests.push({ ...plan, right: reorder(plan.right) });
    return;
  }
  collect(plan.right, graph, reorder);
  for (const condition of conjuncts(plan.condition)) {
    const { symbol, left, right } = asComparison(condition) ?? {};
    if (symbol === "=" && left?.kind === "column" && right?.kind === "column" && left.id !== right.id)
      equate(graph.equalColumns, left, right);
    else graph.conditions.push(condition);
  }
}

function equate(sets: Column[][], a: Column, b: Column): void {
  const take = (column: Column): Column[] => {
    const index = sets.findIndex((set) => set.some(({ id }) => id === column.id));
    return index < 0 ? [column] : sets.splice(index, 1).flat();
  };
  const first = take(a);
  sets.push(first.some(({ id }) => id === b.id) ? first : [...first, ...take(b)]);
}

function assemble({ inputs, equalColumns, conditions, tests }: JoinGraph, estimator: Estimator): Plan {
  const gives = (plan: Plan, { id }: Column): boolean => outputOf(plan).has(id);
  const covers = (plans: readonly Plan[], expr: Expr): boolean =>
    [...columnsIn(expr).values()].every((column) => plans.some((plan) => gives(plan, column)));
  const open = new Set(conditions);
  const pending = new Set(tests);
  let parts = inputs.map((input) => {
    // One key per set joins two parts, so a part's own members must be equal already.
    const own = equalColumns.map((set) => set.filter((column) => gives(input, column)));
    return filter(
      input,
      own.flatMap(([first, ...rest]) => rest.map((column) => compare("=", present(first), column))),
    );
  });

  const pair = (a: Plan, b: Plan): Join => {
    const [large, small] = estimator.rows(a) >= estimator.rows(b) ? [a, b] : [b, a];
    const keys = equalColumns.flatMap((set) => {
      const [left, right] = [large, small].map((side) => set.find((column) => gives(side, column)));
      return left && right ? [compare("=", left, right)] : [];
    });
    return join("inner", large, small, [...keys, ...[...open].filter((condition) => covers([a, b], condition))]);
  };
  const stepsWith = (part: Plan, others: readonly Plan[]): { plan: Join; test?: Join }[] => [
    ...[...pending]
      .filter((test) => covers([part, test.right], test.condition))
      .map((test) => ({ plan: { ...test, left: part }, test })),
    ...others.map((other) => ({ plan: pair(part, other) })),
  ];
  // A cross join is the last resort, however small it looks.
  const cost = ({ plan }: { plan: Join }): number =>
    (estimator.rows(plan) * rowCost + estimator.bytes(plan, outputOf(plan))) *
    (plan.type === "inner" && conjuncts(plan.condition).length === 0 ? 1e30 : 1);

  let steps = parts.flatMap((part, index) => stepsWith(part, parts.slice(0, index)));
  while (steps.length > 0) {
    const { plan, test } = steps.reduce((best, step) => (cost(step) < cost(best) ? step : best));
    if (test) pending.delete(test);
    else for (const condition of [...open]) if (covers([plan], condition)) open.delete(condition);
    const isUsed = (part: Plan): boolean => part === plan.left || (!test && part === plan.right);
    parts = parts.filter((part) => !isUsed(part));
    steps = steps.filter(
      (step) => !isUsed(step.plan.left) && (step.test ? step.test !== test : !isUsed(step.plan.right)),
    );
    steps.push(...stepsWith(plan, parts));
    parts.push(plan);
  }
  return filter(present(parts[0]), [...open]);
}
