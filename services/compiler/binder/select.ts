import { present } from "#lib/errors/assert.ts";
import { ambiguousName, invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { types } from "#lib/types/data-type.ts";
import { equatable, sortedValue } from "../functions/core/keys.ts";
import { outputOf } from "../plan/columns.ts";
import { type Column, call, type Expr, exprKey, literal } from "../plan/expr.ts";
import { compare, rowNumber } from "../plan/operations.ts";
import { filter, type Plan, type SortKey, singleRow, type Window } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import type { Expression, OrderItem, Select } from "../syntax/ast.ts";
import { bindLateHaving, impliedKeys } from "./classic-select.ts";
import type { QueryContext } from "./context.ts";
import { distinctRows } from "./equal-rows.ts";
import { bindCondition, bindExpr, type ExprContext } from "./expression.ts";
import { type BoundFrom, bindFrom } from "./from.ts";
import { type Grouped, type GroupKey, group } from "./grouping.ts";
import { Projection } from "./projection.ts";
import { ordering, Reductions, sortKeys } from "./reductions.ts";
import { ascending, matchName, type NamedColumn, type Relation, Scope, sequenceOf } from "./scope.ts";
import { bindSelectList, type SelectedItem } from "./select-list.ts";
import { SetCalls } from "./set-functions.ts";
import { addWindows } from "./window-nodes.ts";

export function bindSelect(node: Select, orderBy: readonly OrderItem[], queryContext: QueryContext): Relation {
  const { ids, library } = queryContext.binding;
  const from: BoundFrom = node.from
    ? bindFrom(node.from, queryContext)
    : { plan: singleRow, ranges: [], columns: [], order: [] };
  const scope = new Scope(from.ranges, from.columns, queryContext.outer);
  const plain = (clause: string): ExprContext => ({ ...queryContext, scope, clause });
  const filtered = filter(from.plan, node.where ? [bindCondition(node.where, plain("WHERE"))] : []);

  const inputOrder =
    library.dialect === "sql" ? sequenceOf(from).map(({ column, ...way }) => ({ ...way, expr: column })) : [];
  const aggregates = new Reductions(ids, inputOrder);
  const windows = new Reductions(ids, [], node.windows);
  const mentions = new Map<Column["id"], Span>();
  const sets = new SetCalls(ids);
  const context: ExprContext = { ...plain("SELECT"), aggregates, windows, sets, mentions };
  // In GROUP BY an input column goes before an alias, and U-SQL sees no aliases at all.
  const isInput = (key: Expression): boolean =>
    library.dialect === "scope" ||
    (key.kind === "name" && matchName(scope.columns, ({ name }) => name, key.name).length > 0);
  const written = bindSelectList(node.items, context);
  const items = node.groupingSets
    ? withTwinsApart(
        written,
        node.groupBy.map((key) => (isInput(key) ? undefined : itemNamedBy(key, written, context))),
      )
    : written;
  const having =
    node.having && !node.classic
      ? bindCondition(node.having, { ...context, clause: "HAVING", windows: undefined, sets: undefined })
      : undefined;
  const lateHaving = node.having && node.classic ? bindLateHaving(node.having, items, context) : undefined;
  const itemOrExpr = (key: Expression): Expr =>
    selectedItem(key, items, context) ?? library.settle(bindExpr(key, context));
  const orderings = orderBy.map((item) => ordering(item, itemOrExpr(item.expr), context));
  const distinctOn = node.distinctOn.map(itemOrExpr);
  const keys = node.groupBy.map((key): GroupKey => {
    const item = isInput(key) ? undefined : selectedItem(key, items, context);
    return { expr: library.settle(item ?? bindExpr(key, { ...plain("GROUP BY"), sets })), span: key.span, item };
  });

  if (node.classic && keys.length === 0)
    keys.push(...impliedKeys(items, context).map((expr) => ({ expr, span: node.span })));
  const { groupingSets } = node;
  const groups = keys.length > 0 || groupingSets !== undefined || having !== undefined || aggregates.pending.length > 0;
  const grouped: Grouped = groups
    ? group(
        sets.expand(filtered, { neededBy: keys.map(({ expr }) => expr) }),
        keys,
        { aggregates, windows, mentions, columns: scope.columns, ranges: scope.ranges, groupingSets },
        ids,
      )
    : { plan: filtered, lift: (expr) => expr };
  const kept = filter(grouped.plan, having ? [grouped.lift(having)] : []);
  const windowed = addWindows(kept, groups ? [] : inputOrder, windows, grouped.lift, ids);

  const sortsBy = [...orderings.map(({ expr }) => expr), ...distinctOn];
  // Functions that give rows come last, and keep their rows in order, unless those are sorted or compared.
  const comparesAll = node.distinct && (distinctOn.length === 0 || orderings.length === 0);
  const expandsLast = sets.hasPending() && !sets.hasPending(sortsBy) && !comparesAll;
  const rows = expandsLast ? windowed : sets.expand(windowed, { lift: grouped.lift });
  const projection = new Projection(ids, outputOf(rows));
  const columnIn = (own: Projection) => (expr: Expr, name?: string) =>
    own.column(library.settle(grouped.lift(expr)), name);
  const selectedIn = (own: Projection): NamedColumn[] =>
    items.map(({ name, expr, nullable }) => ({
      name,
      nullable,
      column: columnIn(own)(expr, name),
      written: expr.kind === "literal" && grouped.lift(expr) === expr ? expr : undefined,
    }));
  const columns = expandsLast ? [] : selectedIn(projection);
  const selected = columns.map(({ column }) => column);
  const stated = sortKeys(orderings, columnIn(projection));
  const distinctKeys = distinctOn.map((expr) => columnIn(projection)(equatable(expr)));
  const projected = filter(projection.over(rows), lateHaving ? [lateHaving(selected, grouped.lift)] : []);
  const order = stated.length > 0 || groups || node.distinct ? stated : from.order;
  const preference = order.length > 0 || groups ? order : sequenceOf(from);
  const plan = distinctKeys.length > 0 ? firstOfEach(projected, distinctKeys, preference, ids) : projected;

  const arrival = groups || rows !== windowed ? undefined : from.arrival;
  if (expandsLast) {
    const ordinals: Column[] = [];
    const expanded = sets.expand(plan, { lift: grouped.lift, ordinals });
    const last = new Projection(ids, outputOf(expanded));
    const relation = { columns: selectedIn(last), plan: last.over(expanded) };
    const byOrdinal = ordinals.map(ascending);
    if (order.length > 0) return { ...relation, order: [...order, ...byOrdinal] };
    return { ...relation, order, arrival: node.from ? arrival && [...arrival, ...byOrdinal] : byOrdinal };
  }
  if (!node.distinct || distinctKeys.length > 0) return { plan, columns, order, arrival };
  const isSelected = (expr: Expr): boolean => items.some((item) => exprKey(item.expr) === exprKey(sortedValue(expr)));
  const added = order.map(({ column }) => column).filter(({ id }) => !selected.some((column) => column.id === id));
  const stray =
    orderBy[order.findIndex(({ column }, at) => added.includes(column) && !isSelected(orderings[at]?.expr ?? column))];
  if (stray) throw invalidQuery("with SELECT DISTINCT, ORDER BY may use only what is selected").at(stray.expr.span);
  const distinct = distinctRows({ plan, columns: [...selected, ...added] }, ids);
  const shown = columns.map((each, at) => ({ ...each, column: present(distinct.columns[at]) }));
  return { plan: distinct.plan, columns: shown, order };
}

/** Two items that compute the same are two keys, of which a grouping set may have one and lack the other. */
function withTwinsApart(items: readonly SelectedItem[], keys: readonly (SelectedItem | undefined)[]): SelectedItem[] {
  const seen = new Set<string>();
  return items.map((item, at) => {
    const { expr } = item;
    if (!keys.includes(item) || seen.size < seen.add(exprKey(expr)).size) return item;
    return { ...item, expr: call({ name: `item ${at}`, total: true, emit: ([sql]) => `${sql}` }, [expr], expr.type) };
  });
}

export function selectedItem(key: Expression, items: readonly SelectedItem[], context: QueryContext): Expr | undefined {
  return itemNamedBy(key, items, context)?.expr;
}

/** The selected item that a bare name, or in SQL a number, stands for. */
function itemNamedBy(
  key: Expression,
  items: readonly SelectedItem[],
  { binding }: QueryContext,
): SelectedItem | undefined {
  if (key.kind === "name") {
    const [match, ...others] = matchName(items, (item) => item.name, key.name);
    if (match && others.some((other) => exprKey(other.expr) !== exprKey(match.expr)))
      throw ambiguousName("column", key.name.text).at(key.span);
    return match;
  }
  if (binding.library.dialect !== "sql") return undefined;
  if (key.kind === "string")
    throw invalidQuery("a constant sorts or groups nothing")
      .at(key.span)
      .hinting("a column's name goes in double quotes");
  if (key.kind !== "number") return undefined;
  const item = items[Number(key.text) - 1];
  if (!item) throw invalidQuery(`there is no item ${key.text} in the select list`).at(key.span);
  return item;
}

export function firstOfEach(input: Plan, partitionBy: readonly Column[], order: readonly SortKey[], ids: Ids): Plan {
  const column = ids.column("row_number", types.int64);
  const numbered: Window = {
    kind: "window",
    input,
    partitionBy,
    order,
    reductions: [{ column, reducer: rowNumber, args: [] }],
  };
  return filter(numbered, [compare("=", column, literal(1, types.int64))]);
}
