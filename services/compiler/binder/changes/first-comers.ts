// ON CONFLICT DO NOTHING among the offered rows themselves: a row stays out if an earlier one that got in has one of its keys.
import type { Constraint } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { type Column, type Expr, falseLiteral, literal } from "../../plan/expr.ts";
import { and, compare, kernelReducer, not, or, rowNumber } from "../../plan/operations.ts";
import { filter, join, type Plan, type Reduction, type SortKey } from "../../plan/plan.ts";
import { visitPlan } from "../../plan/traverse.ts";
import { exemptions } from "../catalog/constraints.ts";
import type { Binding } from "../context.ts";
import { ascending } from "../scope.ts";
import { computed, kept, type Rows } from "./rows.ts";

type Keys = readonly (Pick<Constraint, "nullsClash"> & { readonly values: readonly Column[] })[];

const anyHolds = kernelReducer("bool_or");

function over(input: Plan, partitionBy: readonly Column[], order: readonly SortKey[], reduction: Reduction): Plan {
  return { kind: "window", input, partitionBy, order, reductions: [reduction] };
}

/** The condition holds for the rows that are the first with each of their keys. */
function leading(input: Plan, keys: Keys, order: readonly SortKey[], { ids }: Binding): { plan: Plan; leads: Expr } {
  let plan = input;
  const conditions = keys.map((key) => {
    const column = ids.column("row_number", types.int64);
    plan = over(plan, key.values, order, { column, reducer: rowNumber, args: [] });
    return or([compare("=", column, literal(1, types.int64)), ...exemptions(key.values, key)]);
  });
  return { plan, leads: and(conditions) };
}

/** The numbers of those that get in. Each round admits the leading rows, and drops those that clash with them. */
function admitted(input: Plan, number: Column, keys: Keys, binding: Binding): { plan: Plan; number: Column } {
  const { ids } = binding;
  const id = ids.rowset();
  const first = computed(input, [falseLiteral, number, ...keys.flatMap(({ values }) => values)], binding);
  const working = first.values.map((column) => ids.like(column));
  const [wasIn, own, rest] = [present(working[0]), present(working[1]), working.slice(2)];
  const ownKeys = keys.map((key) => ({ ...key, values: rest.splice(0, key.values.length) }));
  const open = filter({ kind: "working", id, columns: working }, [not(wasIn)]);
  const ranked = leading(open, ownKeys, [ascending(own)], binding);
  const marked = computed(ranked.plan, [ranked.leads], binding);
  const isIn = present(marked.values[0]);
  let { plan } = marked;
  const free = ownKeys.map((key) => {
    const column = ids.column("taken", types.boolean);
    plan = over(plan, key.values, [], { column, reducer: anyHolds, args: [isIn] });
    return or([not(column), ...exemptions(key.values, key)]);
  });
  const branches = [
    { plan: first.plan, columns: first.values },
    { plan: filter(plan, [or([isIn, and(free)])]), columns: [isIn, ...working.slice(1)] },
  ];
  const columns = working.map((column) => ids.like(column));
  const rounds: Plan = { kind: "recursive", id, distinct: false, columns, branches, locals: [] };
  return { plan: filter(rounds, [present(columns[0])]), number: present(columns[1]) };
}

function readsFiles(plan: Plan): boolean {
  let found = false;
  visitPlan(plan, ({ kind }) => {
    found ||= kind === "scan";
  });
  return found;
}

/** `unclashed` leaves out the rows whose keys the table has already. */
export function firstComers(
  rows: Rows,
  order: readonly SortKey[],
  keys: Keys,
  unclashed: (plan: Plan) => Plan,
  binding: Binding,
): Rows {
  const number = binding.ids.column("row_number", types.int64);
  const numbered = over(rows.plan, [], order, { column: number, reducer: rowNumber, args: [] });
  if (keys.length <= 1) {
    // The rows of files have no order of their own, and numbering them would take them all to one vertex.
    const [input, by] = readsFiles(rows.plan) ? [rows.plan, order] : [numbered, [ascending(number)]];
    const { plan, leads } = leading(unclashed(input), keys, by, binding);
    return { ...rows, plan: filter(plan, [leads]) };
  }
  const candidates = kept("offered rows", { plan: unclashed(numbered), values: rows.values, number, keys }, binding);
  const [all, contest] = [candidates(), candidates()];
  const winners = admitted(contest.plan, contest.number, contest.keys, binding);
  return { values: all.values, plan: join("semi", all.plan, winners.plan, [compare("=", all.number, winners.number)]) };
}
