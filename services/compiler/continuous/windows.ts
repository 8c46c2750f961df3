// A grouping by windows of time, as a step sees it: the open windows and the new rows give the windows that the
// watermark has now passed, and those that stay open.
import { present } from "#lib/errors/assert.ts";
import { notIncremental } from "#lib/errors/codes/continuous.ts";
import type { Span } from "#lib/errors/source.ts";
import { noWatermark } from "#lib/plan/step.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { lower, nullAware, type Template } from "../functions/core/lowering.ts";
import { type TimeWindow, timeWindowOf } from "../functions/core/time-windows.ts";
import { columnsIn, isOver, outputOf } from "../plan/columns.ts";
import { type Column, type Expr, isLiteral, isVolatile, literal, type Reducer, someExpr } from "../plan/expr.ts";
import { halved, isMergeable } from "../plan/merging.ts";
import { count, kernelReducer, not } from "../plan/operations.ts";
import { type Aggregate, aggregate, compute, filter, join, type Plan, uniqueColumns } from "../plan/plan.ts";
import { type Ids, type Program, plansOf, type SharedRowset, type Sink, useShared } from "../plan/program.ts";
import { exprsOf, hasSubquery, visitPlan } from "../plan/traverse.ts";

export interface Windowing extends TimeWindow {
  readonly lateness: Expr;
  /** The key that holds each window's start. */
  readonly start: Column;
  /** As it was bound. Later rewrites keep its `reductions`, by which it is known. */
  readonly node: Aggregate;
}

/** Follows a grouping's keys back to a call of TUMBLE, or to an element of what HOP gives. */
export function windowFinder(program: Program): (node: Aggregate, span: Span) => Windowing | undefined {
  const [values, lists] = [new Map<Column["id"], Expr>(), new Map<Column["id"], Column>()];
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      if (node.kind === "compute") for (const { column, expr } of node.items) values.set(column.id, expr);
      if (node.kind === "unnest") lists.set(node.element.id, node.list);
      if (node.kind !== "shared") return;
      for (const { column, source } of node.reads) if (column.id !== source.id) values.set(column.id, source);
    });
  }
  const resolved = (expr: Expr): Expr => {
    const value = expr.kind === "column" && values.get(expr.id);
    return value ? resolved(value) : expr;
  };
  const windowOf = (key: Column): TimeWindow | undefined => {
    const value = resolved(key);
    const list = value.kind === "column" && lists.get(value.id);
    return list ? timeWindowOf(resolved(list), "hop") : timeWindowOf(value, "tumble");
  };
  const isConstant = (expr: Expr): boolean =>
    columnsIn(expr).size === 0 && !hasSubquery(expr) && !isVolatile(expr) && !isLiteral(expr, null);

  return (node, span) => {
    const start = node.keys.find(windowOf);
    if (!start) return undefined;
    const { time, size, lateness } = present(windowOf(start));
    if (!lateness) {
      throw notIncremental("the window does not say how long to wait for rows that are out of order")
        .at(span)
        .hinting("give TUMBLE or HOP a lateness as its last argument");
    }
    if (![size, lateness].every(isConstant))
      throw notIncremental("a window's size and lateness must be constants").at(span);
    // The watermark computes it a second time.
    if (someExpr(time, (part) => part.kind === "call" && !!part.operation.volatile && !part.operation.user))
      throw notIncremental("a window's time cannot be random").at(span);
    return { node, start, time, size, lateness };
  };
}

export interface WindowTerms {
  readonly ids: Ids;
  /** In milliseconds, before this step. */
  readonly watermark: number | undefined;
  readonly closesAll: boolean;
  /** The rows that the last step left, which have columns like these. */
  stored(like: readonly Column[]): Pick<Sink, "plan" | "columns">;
  define(rowset: SharedRowset): void;
}

export interface WindowStep {
  /** Takes the grouping's place. */
  readonly closed: Plan;
  readonly open: Sink;
  /** One row: the number of late rows, and the new watermark. */
  readonly counts: Sink;
}

const endOf9999 = Date.UTC(10_000, 0) - 1;

const latest: Reducer = kernelReducer("max", { ignoresDuplicates: true, merge: () => latest });

const formula = (name: string, args: readonly Expr[], type: DataType, sql: Template): Expr =>
  lower(name, args, type, sql, nullAware);

/** Computed once. The first use keeps the columns, and `again` gives each a new one. */
function sharing(name: string, plan: Plan, columns: readonly Column[], { ids, define }: WindowTerms) {
  const id = ids.rowset();
  define({ id, name, plan });
  const again = (): { plan: Plan; own(column: Column): Column } => {
    const copies = new Map(columns.map((column) => [column.id, ids.like(column)]));
    const own = (column: Column): Column => present(copies.get(column.id));
    return { plan: useShared(id, columns, own), own };
  };
  return { plan: useShared(id, columns), again };
}

export function stepOfWindows(node: Aggregate, windowing: Windowing, span: Span, terms: WindowTerms): WindowStep {
  const [{ start, size, lateness }, { ids, closesAll }, { keys }] = [windowing, terms, node];
  if (!isOver(windowing.time, outputOf(node.input))) {
    throw notIncremental("the window is computed in a rowset that is used twice")
      .at(span)
      .hinting("call TUMBLE or HOP in the statement that groups");
  }
  const before = literal(terms.watermark ?? noWatermark, types.int64);
  // A window without a time ends only when the job is closed.
  const endsBy = (from: Column, mark: Expr): Expr =>
    formula(
      "window has ended",
      [from, size, mark],
      types.boolean,
      (first, length, ms) => `COALESCE(epoch_us(${first}) + epoch_us(${length}) <= ${ms} * 1000, false)`,
    );

  const used = uniqueColumns(exprsOf(node).filter((expr) => expr.kind === "column"));
  const [time, isLate] = [ids.column("time", windowing.time.type), ids.column("late", types.boolean)];
  const judged = compute(node.input, [
    { column: time, expr: windowing.time },
    { column: isLate, expr: endsBy(start, before) },
  ]);

  // Where aggregates can be merged, a window keeps one row for each group. Otherwise it keeps its rows.
  const halves = node.reductions.every(isMergeable) ? node.reductions.map((each) => halved(each, ids)) : undefined;
  const kept = halves ? [...keys, ...halves.map(({ part }) => part.column)] : used;
  const [newest, weight] = [halves ? ids.like(time) : time, ids.column("rows", types.int64)];
  const pieces = halves
    ? aggregate(
        judged,
        [...keys, isLate],
        [
          ...halves.map(({ part }) => part),
          { column: newest, reducer: latest, args: [time] },
          { column: weight, reducer: count, args: [] },
        ],
      )
    : compute(judged, [{ column: weight, expr: literal(1, types.int64) }]);
  const arrived = sharing("new rows", pieces, [...kept, isLate, newest, weight], terms);

  const [seen, late, last, mark] = [
    arrived.again(),
    ids.column("late rows", types.int64),
    ids.like(time),
    ids.column("watermark", types.int64),
  ];
  const totals = aggregate(
    seen.plan,
    [],
    [
      { column: late, reducer: present(count.merge)(), args: [seen.own(weight)], filter: seen.own(isLate) },
      { column: last, reducer: latest, args: [seen.own(newest)] },
    ],
  );
  const advanced = formula(
    "watermark",
    [last, lateness, before],
    types.int64,
    (at, wait, ms) => `least(greatest(${ms}, epoch_ms(${at}) - (epoch_us(${wait}) + 999) // 1000), ${endOf9999})`,
  );
  const counts = sharing("watermark", compute(totals, [{ column: mark, expr: advanced }]), [late, mark], terms);

  const fresh = arrived.again();
  const branches = [
    terms.stored(kept),
    { plan: filter(fresh.plan, [not(fresh.own(isLate))]), columns: kept.map(fresh.own) },
  ];
  const united: Plan = { kind: "set", operator: "union all", columns: kept, branches };
  const merges = halves?.map(({ merge }) => merge);
  const held = merges ? [...keys, ...merges.map(({ column }) => column)] : kept;
  const all = sharing("open windows", merges ? aggregate(united, keys, merges) : united, held, terms);

  const those = (plan: Plan, from: Column, haveEnded: boolean): Plan => {
    if (closesAll) return filter(plan, [literal(haveEnded, types.boolean)]);
    const now = counts.again();
    const hasEnded = endsBy(from, now.own(mark));
    return join("inner", plan, now.plan, [haveEnded ? hasEnded : not(hasEnded)]);
  };
  const [ended, rest] = [those(all.plan, start, true), all.again()];
  return {
    closed: merges ? ended : { ...node, input: ended },
    open: { plan: those(rest.plan, rest.own(start), false), columns: held.map(rest.own), order: [] },
    counts: { plan: counts.plan, columns: [late, mark], order: [] },
  };
}
