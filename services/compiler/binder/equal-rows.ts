// Where equal values may be spelled differently, as 1.5 and 1.50 are in jsonb, rows are compared in one form and shown in their own.
import { types } from "#lib/types/data-type.ts";
import { equatable } from "../functions/core/keys.ts";
import { lower, total } from "../functions/core/lowering.ts";
import { selfMerging } from "../functions/core/reducers.ts";
import { outputOf } from "../plan/columns.ts";
import { type Column, type Expr, literal, trueLiteral } from "../plan/expr.ts";
import { compare, count, rowNumber } from "../plan/operations.ts";
import { aggregate, compute, filter, type Plan, type Reduction, type SetOperation } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { Projection } from "./projection.ts";
import { ascending } from "./scope.ts";

export interface Rows {
  readonly plan: Plan;
  readonly columns: readonly Column[];
}

export interface Grouping {
  readonly plan: Plan;
  /** What to group by for each column. */
  readonly keys: Column[];
  readonly reductions: Reduction[];
  /** Each column's value in a group: its key, or the result of one of the reductions. */
  readonly shown: Column[];
}

/** The least, so that a job gives the same in every layout. */
const oneSpelling = selfMerging("min", { ignoresDuplicates: true });

export function groupingBy({ plan, columns }: Rows, ids: Ids): Grouping {
  const projection = new Projection(ids, outputOf(plan));
  const keys = columns.map((column) => projection.column(equatable(column)));
  const reductions: Reduction[] = [];
  const shown = columns.map((own, at) => {
    if (keys[at] === own) return own;
    const column = ids.like(own);
    reductions.push({ column, reducer: oneSpelling, args: [own] });
    return column;
  });
  return { plan: projection.over(plan), keys, reductions, shown };
}

export function distinctRows(rows: Rows, ids: Ids): Rows {
  const { plan, keys, reductions, shown } = groupingBy(rows, ids);
  return { plan: aggregate(plan, keys, reductions), columns: shown };
}

type Matching = Exclude<SetOperation["operator"], "union all">;

/** Whether a left row stays, by its rank among the equal left rows and the number of equal right rows. */
const stays: Readonly<Record<Matching, (rank: string, matches: string) => string>> = {
  intersect: (rank, matches) => `${rank} = 1 AND ${matches} > 0`,
  "intersect all": (rank, matches) => `${rank} <= ${matches}`,
  except: (rank, matches) => `${rank} = 1 AND ${matches} = 0`,
  "except all": (rank, matches) => `${rank} > ${matches}`,
};

/** INTERSECT or EXCEPT, which gives rows of the left side as they are, in columns like `names`. */
export function matchedRows(operator: Matching, left: Rows, right: Rows, names: readonly Column[], ids: Ids): Rows {
  const marked = ({ plan, columns }: Rows, expr: Expr): Rows => {
    const column = ids.column("is right", types.boolean);
    return { plan: compute(plan, [{ column, expr }]), columns: [...columns, column] };
  };
  const columns = names.map((column) => ids.like(column));
  const isRight = ids.column("is right", types.boolean);
  const both: Plan = {
    kind: "set",
    operator: "union all",
    columns: [...columns, isRight],
    branches: [marked(left, literal(null, types.boolean)), marked(right, trueLiteral)],
  };
  const { plan, keys } = groupingBy({ plan: both, columns }, ids);
  const [position, matches] = [ids.column("position", types.int64), ids.column("matches", types.int64)];
  // The right rows come first, so each left row has all of them in its frame.
  const counted: Plan = {
    kind: "window",
    input: plan,
    partitionBy: keys,
    order: [isRight, ...columns].map(ascending),
    reductions: [
      { column: position, reducer: rowNumber, args: [] },
      { column: matches, reducer: count, args: [isRight] },
    ],
  };
  const template = (at: string, many: string): string => stays[operator](`${at} - ${many}`, many);
  const isKept = lower(operator, [position, matches], types.boolean, template, total);
  return { plan: filter(counted, [compare(">", position, matches), isKept]), columns };
}
