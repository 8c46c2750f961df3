// Groups by a key that the files are sorted on one range at a time. Small hash tables stay in the processor's cache.
import { present } from "#lib/errors/assert.ts";
import type { Aggregate, Plan, Scan } from "../plan/plan.ts";
import { mapProgram, plansOf } from "../plan/program.ts";
import { exprsOf, mapInputs, somePlan, visitPlan } from "../plan/traverse.ts";
import { Estimator } from "./estimate.ts";
import { boundedOn, boundLiteral, canRange, evenBounds, groupsRead, liesIn } from "./key-ranges.ts";
import type { Pass, PassContext } from "./pass.ts";
import { isMovable } from "./predicates.ts";

const groupsPerSlice = 2 ** 18;
/** Each is planned on its own, and must have row groups enough for every thread. */
const [leastSlices, mostSlices, leastRowGroups] = [3, 32, 6];

function scanUnder(plan: Plan): Scan | undefined {
  if (plan.kind === "scan") return plan.source.format.kind === "parquet" ? plan : undefined;
  const passesOn = (plan.kind === "filter" || plan.kind === "compute") && exprsOf(plan).every(isMovable);
  return passesOn ? scanUnder(plan.input) : undefined;
}

async function slicesOf(node: Aggregate, groupCount: number, context: PassContext): Promise<Aggregate["slices"]> {
  const scan = scanUnder(node.input);
  const keys = node.keys.filter((key) => canRange(key) && scan?.reads.some(({ column }) => column.id === key.id));
  if (!scan || keys.length === 0 || groupCount < leastSlices * groupsPerSlice) return undefined;
  const read = (await groupsRead(scan, context))?.flat() ?? [];
  const wanted = Math.floor(Math.min(mostSlices, groupCount / groupsPerSlice, read.length / leastRowGroups));
  for (const key of wanted >= leastSlices ? keys : []) {
    const groups = boundedOn(key, read);
    const bounds = groups ? evenBounds(groups, wanted) : [];
    const lowest = bounds.flatMap((bound) => boundLiteral(bound, key) ?? []);
    if (bounds.length + 1 >= leastSlices && lowest.length === bounds.length && liesIn(present(groups), bounds))
      return { key, lowest };
  }
  return undefined;
}

export const sliceGroups: Pass = {
  name: "slice-groups",
  async run(program, context) {
    const estimator = new Estimator(context.rowCounts);
    const nodes: Aggregate[] = [];
    for (const plan of plansOf(program).filter((plan) => !somePlan(plan, ({ kind }) => kind === "recursive")))
      visitPlan(plan, (node) => node.kind === "aggregate" && scanUnder(node.input) && nodes.push(node));
    const found = new Map<Plan, Aggregate>();
    for (const node of nodes) {
      const slices = await slicesOf(node, estimator.rows(node), context);
      if (slices) found.set(node, { ...node, slices });
    }
    const replace = (plan: Plan): Plan => found.get(plan) ?? mapInputs(plan, replace);
    return found.size > 0 ? mapProgram(program, replace) : program;
  },
};
