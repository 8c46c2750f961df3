// Calls of aggregates and window functions. Each becomes a column that its SELECT computes in a node of its own.

import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { type DataType, isNumeric, isRange, types } from "#lib/types/data-type.ts";
import { enumerationsIn } from "../functions/core/enumerations.ts";
import { equatable, sortable, sortedValue } from "../functions/core/keys.ts";
import { usesOpenParameter } from "../functions/core/lambda.ts";
import { inSession } from "../functions/core/session.ts";
import type { AggregateFunction, Reduce } from "../functions/library.ts";
import { typedArguments } from "../functions/scope/generics.ts";
import { columnSet, columnsInAll } from "../plan/columns.ts";
import { labelOf } from "../plan/describe.ts";
import { type Column, type Expr, exprKey, literal, type Reducer } from "../plan/expr.ts";
import { caseWhen } from "../plan/operations.ts";
import type { Reduction, SortKey } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import type { CallExpression, OrderItem, Select } from "../syntax/ast.ts";
import type { Binding } from "./context.ts";
import { needsDistinctList, overDistinctList } from "./distinct-lists.ts";
import { bindCondition, bindExpr, type ExprContext } from "./expression.ts";
import { groupingFunction } from "./grouping.ts";
import { orderedSetFunctions } from "./ordered-set.ts";
import { bindType } from "./types.ts";
import { type BoundWindow, bindWindow } from "./window.ts";

/** A sort key whose expression is not a column yet. */
export interface Ordering extends Omit<SortKey, "column"> {
  readonly expr: Expr;
}

export interface PendingReduction {
  readonly reducer: Reducer;
  readonly args: readonly Expr[];
  readonly distinct: boolean;
  readonly filter: Expr | undefined;
  readonly order: readonly Ordering[];
  readonly window: BoundWindow | undefined;
}

export class Reductions {
  private readonly byKey = new Map<string, PendingReduction & { readonly column: Column }>();

  constructor(
    private readonly ids: Ids,
    /** That of the rows, where a subquery in FROM has sorted them. */
    private readonly inputOrder: readonly Ordering[] = [],
    readonly namedWindows: Select["windows"] = [],
  ) {}

  get pending(): (PendingReduction & { readonly column: Column })[] {
    return [...this.byKey.values()];
  }

  /** What lists values, and states no order, takes them as they come. With DISTINCT, it sorts them. */
  private inInputOrder(reduction: PendingReduction, type: DataType): PendingReduction {
    const { reducer, window, order, distinct } = reduction;
    const lists = reducer.orderSensitive && !reducer.merge && !reducer.user && !isNumeric(type);
    if (!lists || window || order.length > 0) return reduction;
    const sorted = reduction.args.map((expr) => ({ expr, descending: false, nullsFirst: false }));
    return { ...reduction, order: distinct ? sorted.filter(({ expr }) => expr.kind !== "literal") : this.inputOrder };
  }

  add(written: PendingReduction, type: DataType): Column {
    const reduction = this.inInputOrder(written, type);
    const key = structureKey({
      ...reduction,
      reducer: reduction.reducer.user?.kernelName ?? reduction.reducer.name,
      type: JSON.stringify(type),
    });
    const known = this.byKey.get(key) ?? {
      ...reduction,
      column: this.ids.column(`${reduction.reducer.name}(${reduction.args.map(labelOf).join(", ")})`, type),
    };
    this.byKey.set(key, known);
    return known.column;
  }
}

/** Equal for structures of expressions that are written alike. */
export function structureKey(structure: object): string {
  return JSON.stringify(structure, (_, part) =>
    typeof part === "object" && part?.kind && part.type ? exprKey(part) : part,
  );
}

/** PostgreSQL counts null as the largest value; U-SQL puts it last in either direction. */
export function ordering(
  { descending, nulls }: OrderItem,
  expr: Expr,
  { binding }: Pick<ExprContext, "binding">,
): Ordering {
  const nullsFirst = nulls ? nulls === "first" : descending && binding.library.dialect === "sql";
  return { expr: sortable(binding.library.settle(expr)), descending, nullsFirst };
}

export function sortKeys(orderings: readonly Ordering[], toColumn: (expr: Expr) => Column): SortKey[] {
  return orderings.map(({ expr, ...direction }) => ({ column: toColumn(expr), ...direction }));
}

/** The aggregates of SQL that are no function of each row's values. */
export function isGroupForm({ name, within }: CallExpression, { library }: Binding): boolean {
  const needsOrder = /^(?:percentile_(?:cont|disc)|mode)$/.test(name.text);
  return (
    library.dialect === "sql" &&
    (name.text === "grouping" || needsOrder || (!!within && orderedSetFunctions.has(name.text)))
  );
}

export function bindGroupForm(node: CallExpression, context: ExprContext): Expr {
  const { name, within } = node;
  if (node.over || node.distinct || node.orderBy?.length)
    throw invalidQuery(`${name.text} takes no OVER, DISTINCT or ORDER BY here`);
  const build = orderedSetFunctions.get(name.text);
  if (!build) return bindReduction(node, groupingFunction, context);
  if (!within) throw invalidQuery(`${name.text} needs WITHIN GROUP (ORDER BY ...)`);
  const inner = insideAggregate(context);
  const direct = node.args.map((arg) => bindExpr(arg, { ...inner, mentions: context.mentions }));
  const filter = node.filter && bindCondition(node.filter, inner);
  const order = within
    .map((item) => ordering(item, bindExpr(item.expr, inner), inner))
    .map((key) => ({ ...key, expr: sortedValue(key.expr) }));
  if (order.some(({ expr }) => expr.type.kind === "jsonb" || isRange(expr.type)))
    throw notSupported("WITHIN GROUP ordered by jsonb or ranges");
  const collector = aggregatesFor([...direct, ...order.map(({ expr }) => expr), ...(filter ? [filter] : [])], context);
  return build({
    direct,
    order,
    library: context.binding.library,
    reduce: (reducer, args, type, more) =>
      collector.add({ reducer, args, distinct: false, filter, order: [], window: undefined, ...more }, type),
  });
}

function insideAggregate(context: ExprContext): ExprContext {
  const clause = "another aggregate";
  return { ...context, clause, aggregates: undefined, windows: undefined, sets: undefined, mentions: undefined };
}

/** An aggregate belongs to the innermost query whose columns it mentions. */
function aggregatesFor(parts: readonly Expr[], { scope, aggregates, clause }: ExprContext): Reductions {
  const mentioned = columnSet(columnsInAll(parts));
  const owner = scope.ownerOf(mentioned) ?? scope;
  const collector = owner === scope ? aggregates : owner.aggregates;
  if (collector?.pending.some(({ column }) => mentioned.has(column.id)))
    throw invalidQuery("an aggregate is not allowed in another aggregate");
  if (collector) return collector;
  if (owner !== scope) throw invalidQuery("this aggregate belongs to an enclosing query, in a clause that allows none");
  throw invalidQuery(`an aggregate is not allowed in ${clause}`).hinting(
    clause === "WHERE" ? "filter groups with HAVING" : undefined,
  );
}

export function bindReduction(node: CallExpression, definition: AggregateFunction, context: ExprContext): Expr {
  const name = node.name.text;
  if (definition.use === "window" && !node.over) throw invalidQuery(`${name} needs an OVER clause`);
  if (definition.use === "window" && (node.distinct || node.filter || node.orderBy?.length)) {
    throw invalidQuery(`${name} takes no DISTINCT, ORDER BY or FILTER`);
  }
  const windows = node.over && context.windows;
  if (node.over && !windows) throw invalidQuery(`a window function is not allowed in ${context.clause}`);
  const inner: ExprContext = node.over
    ? { ...context, clause: "a window function", windows: undefined, sets: undefined }
    : insideAggregate(context);
  const args = bindReduced(node, inner);
  const filter = node.filter && bindCondition(node.filter, inner);
  const order = (node.orderBy ?? []).map((item) => ordering(item, bindExpr(item.expr, inner), inner));
  const window = node.over && windows && bindWindow(node.over, windows.namedWindows, inner);
  const parts = [
    ...args,
    ...order.map(({ expr }) => expr),
    ...(window?.partitionBy ?? []),
    ...(window?.order ?? []).map(({ expr }) => expr),
  ];
  if (context.inLambda && parts.some(usesOpenParameter)) {
    throw invalidQuery(`${name} is computed over rows, so it cannot use a lambda's variables`);
  }
  const collector = windows ?? aggregatesFor(filter ? [...parts, filter] : parts, context);

  const register: Reduce = (reducer, reducerArgs, type) => {
    const distinct = node.distinct === true && !reducer.ignoresDuplicates;
    return collector.add({ reducer, args: reducerArgs, distinct, filter, order, window }, type);
  };
  const reduce = Object.assign(register, { isDistinct: node.distinct === true });
  const [first] = args;
  const build = (given: readonly Expr[], by: Reduce): Expr =>
    inSession(context.binding, () => definition.build(given, by));
  if (!first || !node.distinct) return build(args, reduce);
  if (!window && needsDistinctList(name, first)) {
    const common = { distinct: true, filter, window };
    return build(
      args,
      overDistinctList(first, order, (own, type) => collector.add({ ...own, ...common }, type)),
    );
  }
  if (name.endsWith("_agg") && enumerationsIn(first.type).length > 0)
    throw notSupported(`${name} of distinct values that hold labels`);
  return build(args.map(equatable), reduce);
}

/** The arguments in their stated types. A percentile's are followed by its key, and whether that descends. */
function bindReduced(
  { name, args, typeArguments = [], within: [within] = [] }: CallExpression,
  context: ExprContext,
): Expr[] {
  const { library, typeAliases } = context.binding;
  if (name.text.startsWith("PERCENTILE_") !== (within !== undefined)) {
    throw invalidQuery(`${name.text} ${within ? "takes no WITHIN GROUP" : "needs WITHIN GROUP (ORDER BY ...)"}`);
  }
  const stated = typeArguments.map((each) => bindType(each, library, typeAliases));
  const values = typedArguments(
    name.text,
    stated,
    args.map((arg) => bindExpr(arg, context)),
  );
  if (within) values.push(bindExpr(within.expr, context), literal(within.descending, types.boolean));
  return values;
}

export function toReduction(
  pending: PendingReduction & { readonly column: Column },
  toColumn: (expr: Expr) => Column,
): Reduction {
  const { column, reducer, distinct, filter } = pending;
  // FILTER shields its rows from the argument too, as in sum(a / b) FILTER (WHERE b <> 0).
  const shielded = (arg: Expr): Expr =>
    filter && arg.kind !== "column" ? caseWhen([[filter, arg]], literal(null, arg.type)) : arg;
  const args = pending.args.map((arg) => (arg.kind === "literal" ? arg : toColumn(shielded(arg))));
  return {
    column,
    reducer,
    args,
    distinct,
    filter: filter && toColumn(filter),
    order: sortKeys(pending.order, (key) => toColumn(shielded(key))),
  };
}
