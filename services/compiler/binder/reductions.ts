// Calls of aggregates and window functions. Each becomes a column that its SELECT computes in a node of its own.
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { usesOpenParameter } from "../functions/core/lambda.ts";
import type { AggregateFunction } from "../functions/library.ts";
import { typedArguments } from "../functions/scope/generics.ts";
import { columnsInAll } from "../plan/columns.ts";
import { labelOf } from "../plan/describe.ts";
import { type Column, type Expr, exprKey, literal, type Reducer } from "../plan/expr.ts";
import { caseWhen } from "../plan/operations.ts";
import type { Reduction, SortKey } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import type { CallExpression, OrderItem, Select } from "../syntax/ast.ts";
import { bindCondition, bindExpr, type ExprContext } from "./expression.ts";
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
    readonly namedWindows: Select["windows"] = [],
  ) {}

  get pending(): (PendingReduction & { readonly column: Column })[] {
    return [...this.byKey.values()];
  }

  add(reduction: PendingReduction, type: DataType): Column {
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
  return { expr: binding.library.settle(expr), descending, nullsFirst };
}

export function sortKeys(orderings: readonly Ordering[], toColumn: (expr: Expr) => Column): SortKey[] {
  return orderings.map(({ expr, ...direction }) => ({ column: toColumn(expr), ...direction }));
}

export function bindReduction(node: CallExpression, definition: AggregateFunction, context: ExprContext): Expr {
  const name = node.name.text;
  if (definition.use === "window" && !node.over) throw invalidQuery(`${name} needs an OVER clause`);
  if (definition.use === "window" && (node.distinct || node.filter || node.orderBy?.length)) {
    throw invalidQuery(`${name} takes no DISTINCT, ORDER BY or FILTER`);
  }
  const collector = node.over ? context.windows : context.aggregates;
  if (!collector) {
    const hint = context.clause === "WHERE" && !node.over ? "filter groups with HAVING" : undefined;
    throw invalidQuery(
      `${node.over ? "a window function" : "an aggregate"} is not allowed in ${context.clause}`,
    ).hinting(hint);
  }
  const inner: ExprContext = node.over
    ? { ...context, clause: "a window function", windows: undefined, sets: undefined }
    : {
        ...context,
        clause: "another aggregate",
        aggregates: undefined,
        windows: undefined,
        sets: undefined,
        mentions: undefined,
      };
  const args = bindReduced(node, inner);
  const filter = node.filter && bindCondition(node.filter, inner);
  const order = (node.orderBy ?? []).map((item) => ordering(item, bindExpr(item.expr, inner), inner));
  const window = node.over && bindWindow(node.over, collector.namedWindows, inner);
  const parts = [
    ...args,
    ...order.map(({ expr }) => expr),
    ...(window?.partitionBy ?? []),
    ...(window?.order ?? []).map(({ expr }) => expr),
  ];
  if (context.inLambda && parts.some(usesOpenParameter)) {
    throw invalidQuery(`${name} is computed over rows, so it cannot use a lambda's variables`);
  }
  if (!window) refuseOuterAggregate(filter ? [...args, filter] : args, context);

  return definition.build(args, (reducer, reducerArgs, type) => {
    const distinct = node.distinct === true && !reducer.ignoresDuplicates;
    return collector.add({ reducer, args: reducerArgs, distinct, filter, order, window }, type);
  });
}

/** The arguments in their stated types. A percentile's are followed by its key, and whether that descends. */
function bindReduced({ name, args, typeArguments = [], within }: CallExpression, context: ExprContext): Expr[] {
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

/** In SQL such an aggregate belongs to the enclosing query, so computing it here would give another answer. */
function refuseOuterAggregate(args: readonly Expr[], { scope }: ExprContext): void {
  const own = new Set(
    [...scope.columns, ...scope.ranges.flatMap((range) => range.columns)].map(({ column }) => column.id),
  );
  const mentioned = columnsInAll(args);
  if (mentioned.length > 0 && !mentioned.some((column) => own.has(column.id))) {
    throw notSupported("an aggregate of only an enclosing query's columns").hinting(
      "compute it in the enclosing query",
    );
  }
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
    order: sortKeys(pending.order, toColumn),
  };
}
