// Sorts what a recursive query reads: what is the same in every round is computed once before it, and a shared rowset that
// depends on the round moves inside.
import { present } from "#lib/errors/assert.ts";
import { outputOf } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { compute, type Plan, type Recursive, type Shared } from "../plan/plan.ts";
import { type Ids, mapProgram, neededOfShared, type Program, plansOf, useShared } from "../plan/program.ts";
import { openRecursions } from "../plan/recursion.ts";
import { mapInputs, somePlan, transformUp } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";
import { pruneColumns } from "./prune-columns.ts";

export const encloseRecursion: Pass = {
  name: "enclose-recursion",
  async run(program, context) {
    if (!plansOf(program).some((plan) => somePlan(plan, ({ kind }) => kind === "recursive"))) return program;
    const pruned = await pruneColumns.run(hoistInvariants(program, context.ids), context);
    return nestLocals(pruned, context.ids);
  },
};

function hoistInvariants(program: Program, ids: Ids): Program {
  const varying = new Set<number>();
  const varies = (plan: Plan): boolean =>
    openRecursions(plan).size > 0 || somePlan(plan, (node) => node.kind === "shared" && varying.has(node.id));
  return mapProgram(
    program,
    (root, define) =>
      transformUp(root, (node) => {
        if (node.kind === "recursive" || !varies(node)) return node;
        return mapInputs(node, (plan) => {
          if (varies(plan) || !somePlan(plan, ({ kind }) => kind === "scan")) return plan;
          const id = ids.rowset();
          define({ id, name: "rows for each round", plan });
          return useShared(id, [...outputOf(plan).values()]);
        });
      }),
    ({ id, plan }) => varies(plan) && varying.add(id),
  );
}

function nestLocals(program: Program, ids: Ids): Program {
  const needs = neededOfShared(program);
  const locals = new Map<number, Recursive["branches"][number]>();
  const useLocal = ({ id, reads }: Shared, sources: readonly Column[]): Plan => {
    const columns = sources.map((source) => ids.like(source));
    const read = (source: Column): Column => present(columns[sources.findIndex((each) => each.id === source.id)]);
    return compute(
      { kind: "working", id, columns },
      reads.map(({ column, source }) => ({ column, expr: read(source) })),
    );
  };
  /** Through the locals that it reads too. */
  const reached = (plan: Plan): number[] =>
    [...openRecursions(plan)].flatMap((id) => [...(locals.has(id) ? reached(present(locals.get(id)).plan) : []), id]);
  const nest = (node: Plan): Plan => {
    const local = node.kind === "shared" && locals.get(node.id);
    if (local) return useLocal(node, local.columns);
    if (node.kind !== "recursive") return node;
    const own = [...new Set(reached(node))].filter(
      (id) => locals.has(id) && reached(present(locals.get(id)).plan).includes(node.id),
    );
    return { ...node, locals: own, branches: [...node.branches, ...own.map((id) => present(locals.get(id)))] };
  };
  const nested = mapProgram(
    program,
    (plan) => transformUp(plan, nest),
    ({ id, plan }) =>
      openRecursions(plan).size > 0 && locals.set(id, { plan, columns: [...present(needs.get(id)).values()] }),
  );
  return { ...nested, shared: nested.shared.filter(({ id }) => !locals.has(id)) };
}
