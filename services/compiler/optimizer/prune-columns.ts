import { present } from "#lib/errors/assert.ts";
import { type ColumnSet, columnSet, neededOfInputs } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { type Plan, singleRow } from "../plan/plan.ts";
import { neededBySink, type SharedRowset } from "../plan/program.ts";
import { inputsOf, mapInputs } from "../plan/traverse.ts";
import { narrowed } from "../plan/user-operator.ts";
import type { Pass } from "./pass.ts";

/** Removes whatever computes or reads a column that no sink needs. */
export const pruneColumns: Pass = {
  name: "prune-columns",
  run(program) {
    const neededOfShared = new Map<number, Map<Column["id"], Column>>();
    const prune = (plan: Plan, needed: ColumnSet): Plan => {
      const node = trim(plan, needed);
      if (node === undefined) return prune(present(inputsOf(plan)[0]), needed);
      if (node.kind === "shared") {
        const sources = neededOfShared.get(node.id) ?? columnSet();
        for (const { source } of node.reads) sources.set(source.id, source);
        neededOfShared.set(node.id, sources);
      }
      const needs = neededOfInputs(node, needed);
      return mapInputs(node, (input, index) => prune(input, present(needs[index])));
    };
    const sinks = program.sinks.map((sink) => ({ ...sink, plan: prune(sink.plan, neededBySink(sink)) }));
    const shared: SharedRowset[] = [];
    for (const rowset of program.shared.toReversed()) {
      const needed = neededOfShared.get(rowset.id);
      if (needed) shared.push({ ...rowset, plan: prune(rowset.plan, needed) });
    }
    return { shared: shared.reverse(), sinks };
  },
};

/** The node making only needed columns, or undefined if it then does nothing. */
function trim(plan: Plan, needed: ColumnSet): Plan | undefined {
  const kept = <T extends { readonly column: Column }>(items: readonly T[]): T[] =>
    items.filter(({ column }) => needed.has(column.id));
  const keptAt = <T>(columns: readonly Column[], row: readonly T[]): T[] =>
    row.filter((_, index) => needed.has(present(columns[index]).id));
  switch (plan.kind) {
    case "scan":
      return { ...plan, reads: kept(plan.reads) };
    case "shared":
      return { ...plan, reads: kept(plan.reads) };
    case "values":
      return {
        ...plan,
        columns: keptAt(plan.columns, plan.columns),
        rows: plan.rows.map((row) => keptAt(plan.columns, row)),
      };
    case "compute":
      return kept(plan.items).length > 0 ? { ...plan, items: kept(plan.items) } : undefined;
    case "unnest":
      return plan.ordinal && !needed.has(plan.ordinal.id) ? { ...plan, ordinal: undefined } : plan;
    case "user":
      return narrowed(plan, needed);
    case "window":
      return kept(plan.reductions).length > 0 ? { ...plan, reductions: kept(plan.reductions) } : undefined;
    case "aggregate":
      return plan.keys.length + kept(plan.reductions).length > 0
        ? { ...plan, reductions: kept(plan.reductions) }
        : singleRow;
    case "set": {
      if (plan.operator !== "union all") return plan;
      const branches = plan.branches.map((branch) => ({ ...branch, columns: keptAt(plan.columns, branch.columns) }));
      return { ...plan, branches, columns: keptAt(plan.columns, plan.columns) };
    }
    default:
      return plan;
  }
}
