// Neumann and Kemper's general unnesting: the distinct outer values sink through the subquery to where they are used.

import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { outerColumnsOf, outputOf } from "../../plan/columns.ts";
import { type Column, type Expr, literal } from "../../plan/expr.ts";
import { coalesce, compare, rank, rowNumber } from "../../plan/operations.ts";
import {
  type Aggregate,
  compute,
  filter,
  type Join,
  join,
  type Limit,
  largestRowCount,
  type Plan,
  type Recursive,
  type SetOperation,
  type Shared,
} from "../../plan/plan.ts";
import type { Ids } from "../../plan/program.ts";
import { mapExprs, substitute, substituteInPlan, transformUp } from "../../plan/traverse.ts";
import { isGrouping } from "../../plan/user-operator.ts";

export interface Domain {
  /** The enclosing query's columns. */
  readonly outer: readonly Column[];
  /** A new use of their distinct values, its columns in the same order. */
  use(): Shared;
}

/** The rows for all outer values, each row labelled by `keys` with the values that it belongs to. */
interface Labelled {
  readonly plan: Plan;
  readonly keys: readonly Column[];
}

function labelled(domain: Domain): Labelled {
  const plan = domain.use();
  return { plan, keys: plan.reads.map(({ column }) => column) };
}

function replacements({ outer }: Domain, keys: readonly Column[]): Map<Column["id"], Expr> {
  return new Map(outer.map(({ id }, index) => [id, present(keys[index])]));
}

function sameLabels(a: Labelled, b: Labelled): Expr[] {
  return a.keys.map((key, index) => compare("==", key, present(b.keys[index])));
}

function dependsOn(plan: Plan, columns: readonly Column[]): boolean {
  return columns.some(({ id }) => outerColumnsOf(plan).has(id));
}

export function pushDomain(plan: Plan, domain: Domain, ids: Ids): Labelled {
  if (!dependsOn(plan, domain.outer)) {
    const values = labelled(domain);
    return { ...values, plan: join("inner", plan, values.plan) };
  }
  switch (plan.kind) {
    case "unnest":
    case "filter":
    case "compute": {
      const { plan: input, keys } = pushDomain(plan.input, domain, ids);
      return { keys, plan: mapExprs({ ...plan, input }, (expr) => substitute(expr, replacements(domain, keys))) };
    }
    case "aggregate":
      return throughAggregate(plan, domain, ids);
    case "window": {
      const { plan: input, keys } = pushDomain(plan.input, domain, ids);
      return { keys, plan: { ...plan, input, partitionBy: [...keys, ...plan.partitionBy] } };
    }
    case "user": {
      const { plan: input, keys } = pushDomain(plan.input, domain, ids);
      const parted = isGrouping(plan) ? { keys: [...keys, ...plan.keys], recursive: false } : { rowByRow: true };
      return { keys, plan: { ...plan, ...parted, input, carried: [...plan.carried, ...keys] } };
    }
    case "limit":
      return throughLimit(plan, domain, ids);
    case "join":
      return throughJoin(plan, domain, ids);
    case "set":
      return throughBranches(plan, domain, ids);
    case "recursive":
      return throughRecursion(plan, domain, ids);
    default:
      throw internalError(`a ${plan.kind} node is correlated`);
  }
}

function throughBranches(plan: SetOperation | Recursive, domain: Domain, ids: Ids): Labelled {
  const keys = domain.outer.map((column) => ids.like(column));
  const branches = plan.branches.map((branch) => {
    const pushed = pushDomain(branch.plan, domain, ids);
    return { plan: pushed.plan, columns: [...branch.columns, ...pushed.keys] };
  });
  return { keys, plan: { ...plan, branches, columns: [...plan.columns, ...keys] } };
}

/** The rounds for all outer values run together, and each value sees only the rows that bear its label. */
function throughRecursion(plan: Recursive, domain: Domain, ids: Ids): Labelled {
  const restrict = (node: Plan): Plan => {
    if (node.kind !== "working" || node.id !== plan.id) return node;
    const labels = domain.outer.map((column) => ids.like(column));
    const matches = labels.map((label, at) => compare("==", label, present(domain.outer[at])));
    return filter({ ...node, columns: [...node.columns, ...labels] }, matches);
  };
  const branches = plan.branches.map((branch) => ({ ...branch, plan: transformUp(branch.plan, restrict) }));
  return throughBranches({ ...plan, branches }, domain, ids);
}

function throughAggregate(plan: Aggregate, domain: Domain, ids: Ids): Labelled {
  const { plan: input, keys } = pushDomain(plan.input, domain, ids);
  if (plan.keys.length > 0) return { keys, plan: { ...plan, input, keys: [...keys, ...plan.keys] } };

  // Outer values that match no row still get their one row, with a count of zero.
  const defaults = plan.reductions.flatMap(({ column, reducer: { whenEmpty } }) =>
    whenEmpty === undefined ? [] : [{ column, padded: ids.like(column), whenEmpty: literal(whenEmpty, column.type) }],
  );
  const reductions = plan.reductions.map((reduction) => ({
    ...reduction,
    column: defaults.find(({ column }) => column === reduction.column)?.padded ?? reduction.column,
  }));
  const groups: Labelled = { keys, plan: { ...plan, input, keys, reductions } };
  const all = labelled(domain);
  const padded = join("left", all.plan, groups.plan, sameLabels(all, groups));
  return {
    keys: all.keys,
    plan: compute(
      padded,
      defaults.map(({ column, padded, whenEmpty }) => ({ column, expr: coalesce(padded, whenEmpty) })),
    ),
  };
}

function throughLimit({ input, order, count, offset, ties }: Limit, domain: Domain, ids: Ids): Labelled {
  const { plan, keys } = pushDomain(input, domain, ids);
  const column = ids.column("row_number", types.int64);
  const last = ties ? ids.column("rank", types.int64) : column;
  const numbered: Plan = {
    kind: "window",
    input: plan,
    partitionBy: keys,
    order,
    reductions: [
      { column, reducer: rowNumber, args: [] },
      ...(ties ? [{ column: last, reducer: rank, args: [] }] : []),
    ],
  };
  const bound = (symbol: ">" | "<=", value: bigint): Expr =>
    compare(symbol, symbol === ">" ? column : last, literal(String(value), types.int64));
  const upper = count === undefined || offset + count > largestRowCount ? [] : [bound("<=", offset + count)];
  return { keys, plan: filter(numbered, [...(offset > 0n ? [bound(">", offset)] : []), ...upper]) };
}

function throughJoin(plan: Join, domain: Domain, ids: Ids): Labelled {
  const { type } = plan;
  const restated = (keys: readonly Column[]): Expr => substitute(plan.condition, replacements(domain, keys));
  const isLateral = dependsOn(plan.right, [...outputOf(plan.left).values()]);
  if (type === "inner" && !isLateral && !dependsOn(plan.left, domain.outer) && dependsOn(plan.right, domain.outer)) {
    const { plan: right, keys } = pushDomain(plan.right, domain, ids);
    return { keys, plan: join(type, plan.left, right, [restated(keys)]) };
  }
  const left = pushDomain(plan.left, domain, ids);
  if (type !== "full" && (isLateral || !dependsOn(plan.right, domain.outer))) {
    const right = substituteInPlan(plan.right, replacements(domain, left.keys));
    return { keys: left.keys, plan: join(type, left.plan, right, [restated(left.keys)]) };
  }
  const right = pushDomain(plan.right, domain, ids);
  const joined = join(type, left.plan, right.plan, [...sameLabels(left, right), restated(left.keys)]);
  if (type !== "full") return { keys: left.keys, plan: joined };
  const items = left.keys.map((key, index) => ({
    column: ids.like(key),
    expr: coalesce(key, present(right.keys[index])),
  }));
  return { keys: items.map(({ column }) => column), plan: compute(joined, items) };
}
