import type { DataType } from "#lib/types/data-type.ts";
import { type ColumnSet, columnSet } from "./columns.ts";
import type { Column } from "./expr.ts";
import type { Plan, Shared, SortKey } from "./plan.ts";
import { mapInputs, visitPlan } from "./traverse.ts";

export interface SharedRowset {
  readonly id: number;
  readonly name: string;
  readonly plan: Plan;
}

/** Feeds the job's output of the same index. */
export interface Sink {
  readonly plan: Plan;
  readonly columns: readonly Column[];
  readonly order: readonly SortKey[];
}

/** The plans of one job. */
export interface Program {
  /** Each uses only earlier ones. */
  readonly shared: readonly SharedRowset[];
  readonly sinks: readonly Sink[];
}

/** Hands out the ids of one job's columns and shared rowsets. */
export class Ids {
  private count = 0;

  column(name: string, type: DataType): Column {
    return { kind: "column", id: this.count++, name, type };
  }

  like(column: Column): Column {
    return this.column(column.name, column.type);
  }

  rowset(): number {
    return this.count++;
  }
}

/** A use of a shared rowset. One use may keep the definition's columns; any other in the same plan must `rename`. */
export function useShared(id: number, columns: readonly Column[], rename = (column: Column): Column => column): Shared {
  return { kind: "shared", id, reads: columns.map((source) => ({ column: rename(source), source })) };
}

/** Rewrites every plan, definitions before their uses. Rowsets that `rewrite` defines go before the plan that needs them. */
export function mapProgram(
  program: Program,
  rewrite: (plan: Plan, define: (rowset: SharedRowset) => void) => Plan,
  onDefined: (rowset: SharedRowset) => void = () => {},
): Program {
  const shared: SharedRowset[] = [];
  const define = (rowset: SharedRowset): void => {
    shared.push(rowset);
    onDefined(rowset);
  };
  for (const rowset of program.shared) define({ ...rowset, plan: rewrite(rowset.plan, define) });
  const sinks = program.sinks.map((sink) => ({ ...sink, plan: rewrite(sink.plan, define) }));
  return { shared, sinks };
}

export function plansOf(program: Program): Plan[] {
  return [...program.shared, ...program.sinks].map(({ plan }) => plan);
}

export function neededBySink({ columns, order }: Sink): ColumnSet {
  return columnSet(
    columns,
    order.map((key) => key.column),
  );
}

/** For rewrites that need I/O: replaces each node for which `rewrite` gives a task by its result, one at a time. */
export async function rewriteNodes(
  program: Program,
  rewrite: (node: Plan) => (() => Promise<Plan>) | undefined,
): Promise<Program> {
  const tasks = new Map<Plan, () => Promise<Plan>>();
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      const task = rewrite(node);
      if (task) tasks.set(node, task);
    });
  }
  if (tasks.size === 0) return program;
  const rewritten = new Map<Plan, Plan>();
  for (const [node, task] of tasks) rewritten.set(node, await task());
  const replace = (plan: Plan): Plan => rewritten.get(plan) ?? mapInputs(plan, replace);
  return mapProgram(program, replace);
}

/** The columns of each shared rowset that some use reads. */
export function neededOfShared(program: Program): Map<number, ColumnSet> {
  const needs = new Map<number, Map<Column["id"], Column>>();
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      if (node.kind !== "shared") return;
      const sources = needs.get(node.id) ?? columnSet();
      for (const { source } of node.reads) sources.set(source.id, source);
      needs.set(node.id, sources);
    });
  }
  return needs;
}
