// In place of being sent a side of a join, each vertex may compute all of it. The kernel then sees the whole join, and
// filters each scan by what it is joined with.
import { present } from "#lib/errors/assert.ts";
import { type ColumnSet, neededOfInputs, outputOf } from "../plan/columns.ts";
import type { Plan } from "../plan/plan.ts";
import { inputsOf, mapInputs, somePlan } from "../plan/traverse.ts";
import { repeatsItsRows } from "./fragment.ts";
import type { Placer } from "./placement.ts";

/** For each byte, as a share of what it costs to shuffle. */
export const costs = { scan: 0.15, build: 0.7, probe: 0.1, group: 0.4, other: 0.02 };

/** What starting a stage takes each of its vertices, in the time of shuffled bytes. */
export function stageCost({ width, bytesPerVertex }: Placer): number {
  return (width * bytesPerVertex) / 8;
}

/** The plan as every vertex would run it, unless they might get different rows or must not repeat its work. */
export function everywhere(plan: Plan, placer: Placer): Plan | undefined {
  const isTied = (node: Plan): boolean =>
    node.kind === "recursive" ||
    node.kind === "working" ||
    (node.kind === "scan" && node.source.format.kind !== "parquet");
  if (!repeatsItsRows(plan) || somePlan(plan, isTied)) return undefined;
  const copy = (node: Plan): Plan => {
    if (node.kind === "scan") return { ...node, source: { ...node.source, whole: true } };
    if (node.kind !== "shared") return mapInputs(node, copy);
    return { kind: "exchange", input: node, routing: { kind: "broadcast" }, producers: placer.width };
  };
  return copy(plan);
}

/** Of all vertices together, in the time of shuffled bytes. `copies` of them run the plan's top. */
export function workOf(plan: Plan, needed: ColumnSet, placer: Placer, copies = 1): number {
  const { estimator, width } = placer;
  const [inputs, needs] = [inputsOf(plan), neededOfInputs(plan, needed)];
  const [first = 0, second = 0] = inputs.map((input, at) => estimator.bytes(input, present(needs[at])));
  if (plan.kind === "exchange") {
    const readers = plan.routing.kind === "broadcast" ? width : 1;
    const isWritten = plan.input.kind === "shared" && readers > 1;
    return isWritten
      ? (first * readers) / 2
      : first * readers + stageCost(placer) + workOf(plan.input, present(needs[0]), placer);
  }
  const own =
    plan.kind === "scan"
      ? costs.scan * estimator.bytes(plan, outputOf(plan))
      : plan.kind === "join"
        ? costs.build * Math.min(first, second) + costs.probe * Math.max(first, second)
        : (plan.kind === "filter" || plan.kind === "compute" ? costs.other : costs.group) * (first + second);
  const times = plan.kind === "scan" && plan.source.whole ? width : copies;
  return inputs.reduce((sum, input, at) => sum + workOf(input, present(needs[at]), placer, copies), own * times);
}
