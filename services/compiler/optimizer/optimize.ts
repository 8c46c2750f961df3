import { internalError } from "#lib/errors/codes/evaluation.ts";
import { outerColumnsOf, outputOf } from "../plan/columns.ts";
import { type Program, plansOf } from "../plan/program.ts";
import { aggregateEarly } from "./aggregate-early.ts";
import { decorrelate } from "./decorrelate/decorrelate.ts";
import { encloseRecursion } from "./enclose-recursion.ts";
import { findRanges } from "./find-ranges.ts";
import { foldConstants } from "./fold-constants.ts";
import { hoistUserKeys } from "./hoist-user-keys.ts";
import { inlineShared } from "./inline-shared.ts";
import { limitScans } from "./limit-scans.ts";
import { measureScans } from "./measure-scans.ts";
import { narrowDecimals } from "./narrow-decimals.ts";
import { orderJoins } from "./order-joins.ts";
import type { Pass, PassContext } from "./pass.ts";
import { pruneColumns } from "./prune-columns.ts";
import { pruneFiles } from "./prune-files.ts";
import { pruneStored } from "./prune-stored.ts";
import { pushFilters } from "./push-filters.ts";
import { pushToPostgres } from "./push-to-postgres.ts";
import { reuseResults } from "./reuse.ts";
import { sliceGroups } from "./slice-groups.ts";
import { testEmptiness } from "./test-emptiness.ts";
import { useIndexes } from "./use-indexes.ts";

const passes: readonly Pass[] = [
  inlineShared,
  hoistUserKeys,
  foldConstants,
  // First, so that a subquery is computed only for the rows that pass the plain filters.
  pushFilters,
  decorrelate,
  pushFilters,
  testEmptiness,
  pruneFiles,
  pruneColumns,
  pushToPostgres,
  pruneStored,
  useIndexes,
  limitScans,
  measureScans,
  orderJoins,
  reuseResults,
  aggregateEarly,
  narrowDecimals,
  sliceGroups,
  findRanges,
  encloseRecursion,
];

export async function optimize(bound: Program, context: PassContext): Promise<Program> {
  let program = bound;
  for (const pass of passes) {
    program = await pass.run(program, context);
    checkColumns(program, pass.name);
  }
  return program;
}

/** Every column that a node or sink mentions must come from below it. */
export function checkColumns(program: Program, blamed: string): void {
  const [missing] = [
    ...plansOf(program).flatMap((plan) => [...outerColumnsOf(plan).values()]),
    ...program.sinks.flatMap(({ plan, columns, order }) =>
      [...columns, ...order.map((key) => key.column)].filter((column) => !outputOf(plan).has(column.id)),
    ),
  ];
  if (missing) throw internalError(`${blamed} lost the column "${missing.name}"`);
}
