import { outputOf } from "../plan/columns.ts";
import { type Column, type Expr, someExpr } from "../plan/expr.ts";
import { kernelReducer } from "../plan/operations.ts";
import type { Frame, FrameBound, Plan, Window } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { Projection } from "./projection.ts";
import { type Ordering, type Reductions, sortKeys, structureKey, toReduction } from "./reductions.ts";

const countsRows = /^(?:row_number|ntile|lag|lead)$/;
const ranksRows = /^(?:(?:dense_|percent_)?rank|cume_dist)$/;
const allRows: Frame = { unit: "rows", start: { kind: "unbounded preceding" }, end: { kind: "unbounded following" } };
const firstValue = kernelReducer("first_value", { orderSensitive: true });

/** A node for each way of parting and sorting the rows. What counts or lists rows, and states no order, takes them in `inputOrder`. */
export function addWindows(
  input: Plan,
  inputOrder: readonly Ordering[],
  windows: Reductions,
  lift: (expr: Expr) => Expr,
  ids: Ids,
): Plan {
  const projection = new Projection(ids, outputOf(input));
  const toColumn = (expr: Expr): Column => projection.column(lift(expr));
  const placed = (bound: FrameBound): FrameBound =>
    bound.offset && someExpr(bound.offset, ({ kind }) => kind === "column" || kind === "subquery")
      ? { ...bound, offset: toColumn(bound.offset) }
      : bound;
  const preparations: Omit<Window, "input">[] = [];
  const nodes = new Map<string, Omit<Window, "input">>();
  for (const pending of windows.pending) {
    const { partitionBy: parts = [], order: stated = [], frame: written } = pending.window ?? {};
    const frame = written && { ...written, start: placed(written.start), end: placed(written.end) };
    const { name } = pending.reducer;
    const picks = !frame && /^(?:first_value|last_value|nth_value|array_agg|string_agg)\b/.test(name);
    const inherits =
      stated.length === 0 && inputOrder.length > 0 && (frame?.unit === "rows" || countsRows.test(name) || picks);
    const partitionBy = parts.map(toColumn);
    const order = sortKeys(inherits ? inputOrder : stated, toColumn);
    const node = { kind: "window", partitionBy, order } as const;
    const reduction = {
      ...toReduction(pending, toColumn),
      frame: countsRows.test(name) || ranksRows.test(name) ? undefined : (frame ?? (inherits ? allRows : undefined)),
    };
    const [tiles] = reduction.args;
    // The first row of a partition decides how many tiles it has.
    if (name === "ntile" && tiles?.kind === "column") {
      const column = ids.like(tiles);
      preparations.push({ ...node, reductions: [{ column, reducer: firstValue, args: [tiles] }] });
      reduction.args = [column];
    }
    const key = structureKey(node);
    nodes.set(key, { ...node, reductions: [...(nodes.get(key)?.reductions ?? []), reduction] });
  }
  return [...preparations, ...nodes.values()].reduce<Plan>(
    (plan, node) => ({ ...node, input: plan }),
    projection.over(input),
  );
}
