import { compute, type Plan } from "../plan/plan.ts";
import type { Ids, Program, SharedRowset } from "../plan/program.ts";
import { inputsOf, transformUp, visitPlan } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";

/** A longer chain of statements is cut here, which bounds the depth of every later recursion and of the generated code. */
const tallestInlined = 120;

function countUses({ shared, sinks }: Program): Map<number, number> {
  const uses = new Map<number, number>();
  const count = (plan: Plan): void =>
    visitPlan(plan, (node) => {
      if (node.kind === "shared") uses.set(node.id, (uses.get(node.id) ?? 0) + 1);
    });
  for (const { plan } of sinks) count(plan);
  for (const { id, plan } of shared.toReversed()) if (uses.has(id)) count(plan);
  return uses;
}

const heights = new WeakMap<Plan, number>();

function heightOf(plan: Plan): number {
  const height =
    heights.get(plan) ?? inputsOf(plan).reduce((tallest, input) => Math.max(tallest, heightOf(input) + 1), 1);
  heights.set(plan, height);
  return height;
}

/** Drops the rowsets that nothing uses and puts those used once in their place. The rest are computed once. */
export function withSingleUsesInlined(program: Program, ids: Ids): Program {
  const uses = countUses(program);
  const inlined = new Map<number, Plan>();
  const expand = (plan: Plan): Plan =>
    transformUp(plan, (node) => {
      const definition = node.kind === "shared" && inlined.get(node.id);
      if (!definition) return node;
      const renamed = node.reads.filter(({ column, source }) => column.id !== source.id);
      if (definition.kind !== "scan")
        return compute(
          definition,
          renamed.map(({ column, source }) => ({ column, expr: source })),
        );
      const own = new Map(node.reads.map(({ column, source }) => [source.id, column]));
      return {
        ...definition,
        reads: definition.reads.map(({ column, field }) => ({
          column: own.get(column.id) ?? ids.like(column),
          field,
        })),
      };
    });

  const shared: SharedRowset[] = [];
  for (const rowset of program.shared.filter(({ id }) => uses.has(id))) {
    const plan = expand(rowset.plan);
    // A Parquet file is already what computing it once would write.
    const isStored = plan.kind === "scan" && plan.source.format.kind === "parquet";
    if (isStored || (uses.get(rowset.id) === 1 && heightOf(plan) <= tallestInlined)) inlined.set(rowset.id, plan);
    else shared.push({ ...rowset, plan });
  }
  return { shared, sinks: program.sinks.map((sink) => ({ ...sink, plan: expand(sink.plan) })) };
}

export const inlineShared: Pass = {
  name: "inline-shared",
  run: (program, { ids }) => withSingleUsesInlined(program, ids),
};
