// Grouping sets are one ordinary grouping, of a copy of each row for each set with nulls for the keys that the set lacks.
import { present } from "#lib/errors/assert.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { type Column, call, type Expr, literal, type Operation, trueLiteral } from "../plan/expr.ts";
import { halved, isMergeable } from "../plan/merging.ts";
import { caseWhen, inList } from "../plan/operations.ts";
import { aggregate, compute, type Plan, type Reduction, uniqueColumns } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { reductionInputs } from "../plan/traverse.ts";

export interface GroupedBySets {
  readonly plan: Plan;
  /** For each key, its value in the group. */
  readonly keys: readonly Column[];
  /** The position of the group's set. */
  readonly set: Column;
}

const numbersBelow: Operation = {
  name: "sets",
  total: true,
  emit: ([count]) => `CAST(range(${count}) AS INTEGER[])`,
};

const position = (at: number): Expr => literal(at, types.int32);

/** Each of `sets` holds positions in `keys`. */
export function groupBySets(
  input: Plan,
  keys: readonly Column[],
  sets: readonly ReadonlySet<number>[],
  reductions: readonly Reduction[],
  ids: Ids,
): GroupedBySets {
  // Where the aggregates allow, only the finest groups are copied.
  const halves =
    keys.length > 0 && reductions.every(isMergeable) ? reductions.map((each) => halved(each, ids)) : undefined;
  const rows = halves
    ? aggregate(
        input,
        keys,
        halves.map(({ part }) => part),
      )
    : input;
  const remaining = halves?.map(({ merge }) => merge) ?? reductions;

  const [list, set] = [ids.column("sets", arrayOf(types.int32)), ids.column("grouping set", types.int32)];
  const listed = compute(rows, [{ column: list, expr: call(numbersBelow, [position(sets.length)], list.type) }]);
  const masked = keys.map((key, at) => {
    const having = sets.flatMap((members, index) => (members.has(at) ? position(index) : []));
    const isAlways = having.length === sets.length;
    return {
      column: ids.like(key),
      expr: isAlways ? key : caseWhen([[inList(set, having), key]], literal(null, key.type)),
    };
  });
  const copies = compute({ kind: "unnest", input: listed, list, element: set }, masked);
  const grouping = masked.map(({ column }) => column);
  const empty = sets.flatMap((members, index) => (members.size === 0 ? index : []));
  if (empty.length === 0) return { plan: aggregate(copies, [set, ...grouping], remaining), keys: grouping, set };

  // An empty set has its group even without rows. So each gets a row, which no aggregate looks at.
  const isReal = ids.column("is real", types.boolean);
  const filtered = remaining.map((each) => ({ ...each, filter: each.filter ?? isReal }));
  const read = filtered.flatMap(reductionInputs).filter((expr) => expr.kind === "column");
  const carried = uniqueColumns([set, ...grouping, ...read]);
  const [columns, blank] = [carried.map((column) => ids.like(column)), carried.map((column) => ids.like(column))];
  const blanks = empty.map((index) => blank.map(({ type }, at) => (at === 0 ? position(index) : literal(null, type))));
  const united: Plan = {
    kind: "set",
    operator: "union all",
    columns,
    branches: [
      { plan: compute(copies, [{ column: isReal, expr: trueLiteral }]), columns: carried },
      { plan: { kind: "values", columns: blank, rows: blanks }, columns: blank },
    ],
  };
  const renamed = new Map(carried.map(({ id }, at) => [id, present(columns[at])]));
  const own = (column: Column): Column => present(renamed.get(column.id));
  const restated = filtered.map((each) => ({
    ...each,
    args: each.args.map((arg) => (arg.kind === "column" ? own(arg) : arg)),
    filter: own(each.filter),
    order: each.order?.map((key) => ({ ...key, column: own(key.column) })),
  }));
  return { plan: aggregate(united, [set, ...grouping].map(own), restated), keys: grouping.map(own), set: own(set) };
}
