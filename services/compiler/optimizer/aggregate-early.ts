// Groups one side of a join before it, where the join then has far fewer rows to match and the final keys are wide.
import { type DataType, isInteger } from "#lib/types/data-type.ts";
import { typicalWidth } from "#lib/types/forms.ts";
import { columnSet, columnsInAll, isOver, outputOf } from "../plan/columns.ts";
import { type Column, canFail } from "../plan/expr.ts";
import { halved, isMergeable } from "../plan/merging.ts";
import { type Aggregate, aggregate, compute, type Join, type Plan } from "../plan/plan.ts";
import { type Ids, mapProgram } from "../plan/program.ts";
import { mapInputs, reductionInputs } from "../plan/traverse.ts";
import { Estimator } from "./estimate.ts";
import type { Pass } from "./pass.ts";
import { isMovable } from "./predicates.ts";

/** Below this, the gain is less than planning it costs. */
const leastRows = 50_000;
/** A join that drops many rows also filters the scan, which beats grouping them. */
const leastMatchedShare = 0.6;
/** In bytes of key: what a row costs to be grouped at all, and to be matched. */
const [groupingCost, matchingCost] = [12, 16];

/** Values of other types can be equal and yet be told apart by a condition. */
function isExactKey({ kind }: DataType): boolean {
  return /^(?:boolean|text|decimal|date|timestamp|timestamptz|uuid)$/.test(kind);
}

const widthOf = (columns: readonly Column[]): number => columns.reduce((sum, { type }) => sum + typicalWidth(type), 0);

function early(node: Aggregate, side: "left" | "right", estimator: Estimator, ids: Ids): Plan | undefined {
  const [items, below] = node.input.kind === "compute" ? [node.input.items, node.input.input] : [[], node.input];
  if (below.kind !== "join" || (below.type !== "inner" && below.type !== "left")) return undefined;
  const source = below[side];
  const rows = estimator.rows(source);
  if (rows < leastRows || estimator.rows(below) < leastMatchedShare * rows) return undefined;

  // Only a column is surely null in a padded row, and so left out of the aggregate as the missing part is.
  const isPadded = below.type === "left" && side === "right";
  const isEarly = ({ expr }: (typeof items)[number]): boolean =>
    !isPadded && isOver(expr, outputOf(source)) && isMovable(expr) && !canFail(expr);
  const [lowered, later] = [compute(source, items.filter(isEarly)), items.filter((item) => !isEarly(item))];
  const own = outputOf(lowered);
  const fits = node.reductions.every(
    (reduction) =>
      isMergeable(reduction) &&
      !reduction.reducer.orderSensitive &&
      reductionInputs(reduction).every((input) => isOver(input, own)) &&
      (!isPadded || (/^(?:sum|count|min|max)$/.test(reduction.reducer.name) && reduction.args[0]?.kind === "column")),
  );
  const laterExprs = [below.condition, ...later.map(({ expr }) => expr)];
  const keys = [...columnSet(columnsInAll([...node.keys, ...laterExprs])).values()].filter(({ id }) => own.has(id));
  if (!fits || keys.length === 0 || !laterExprs.every(isMovable)) return undefined;
  if (!keys.every(({ type }) => isInteger(type) || isExactKey(type))) return undefined;

  const halves = node.reductions.map((reduction) => halved(reduction, ids));
  const parts = aggregate(
    lowered,
    keys,
    halves.map(({ part }) => part),
  );
  const saved = (rows - estimator.rows(parts)) * (matchingCost + groupingCost + widthOf(node.keys));
  if (saved <= 1.5 * rows * (groupingCost + widthOf(keys))) return undefined;
  const joined: Join = { ...below, [side]: parts };
  return { ...node, input: compute(joined, later), reductions: halves.map(({ merge }) => merge) };
}

export const aggregateEarly: Pass = {
  name: "aggregate-early",
  run(program, { ids, rowCounts }) {
    const estimator = new Estimator(rowCounts);
    const rewrite = (plan: Plan): Plan => {
      const isGrouping = plan.kind === "aggregate" && plan.keys.length > 0 && plan.reductions.length > 0;
      const moved = isGrouping && (early(plan, "left", estimator, ids) ?? early(plan, "right", estimator, ids));
      return mapInputs(moved || plan, rewrite);
    };
    return mapProgram(program, rewrite, (rowset) => estimator.define(rowset));
  },
};
