// Shows in which ways the job manager may deal out a stage's work without changing the job's answer.
import { present } from "#lib/errors/assert.ts";
import type { Freedom, StageInput, Step } from "#lib/plan/job-plan.ts";
import type { Plan } from "../plan/plan.ts";
import { inputsOf } from "../plan/traverse.ts";
import type { DistributedProgram } from "./distribute.ts";
import { type Fragment, nodesOf, repeatsItsRows } from "./fragment.ts";

/**
 * A stage's code is right for any width, so it may run on the union of several partitions, unless something else in it
 * is tied to the vertex's number: files, a rowset that lies where it was computed, or stored partitions.
 */
export function freedomOf(
  [fragment, ...others]: readonly Fragment[],
  inputs: readonly StageInput[],
  steps: readonly Step[],
  { sinks }: DistributedProgram,
): Freedom | undefined {
  const routes = inputs.map((input) => (input.kind === "stage" ? input.route : input.scan.whole ? "all" : "files"));
  if (!fragment || others.length > 0 || !routes.includes("partition")) return undefined;
  if (routes.includes("files") || routes.includes("pointwise")) return undefined;
  if (nodesOf(fragment.plan).some(({ node }) => node.kind === "exchange" && node.pinned)) return undefined;
  const written = steps.flatMap(({ into }) => (into.kind === "output" ? present(sinks[into.output]) : []));
  if (written.some(({ output }) => output.clustering || output.format.kind === "structured")) return undefined;
  // Neighbouring ranges can be sorted together, but the pieces of one would overlap.
  if (written.some(({ order }) => order.length > 0)) return { divisible: [] };

  const { plan, names } = fragment;
  // A limit here only narrows the candidates for one in a later stage.
  const divisible = new Set(divisibleLeaves(plan.kind === "limit" ? plan.input : plan).map((leaf) => names.get(leaf)));
  return { divisible: inputs.flatMap(({ name }, at) => (routes[at] === "partition" && divisible.has(name) ? at : [])) };
}

/** The exchanges such that running the plan on each share of one's rows, and uniting the results, is as good as one run. */
function divisibleLeaves(node: Plan): Plan[] {
  switch (node.kind) {
    case "exchange":
      return [node];
    case "unnest":
    case "filter":
    case "compute":
      return inputsOf(node).flatMap(divisibleLeaves);
    case "aggregate":
      return node.phase === "partial" ? divisibleLeaves(node.input) : [];
    case "join": {
      // Every share must meet the same rows of the other side, and that side's unmatched rows must not count.
      const left = node.type !== "full" && repeatsItsRows(node.right) ? divisibleLeaves(node.left) : [];
      const right = node.type === "inner" && repeatsItsRows(node.left) ? divisibleLeaves(node.right) : [];
      return [...left, ...right];
    }
    default:
      return [];
  }
}
