// A sort's bounds can come from the files that its keys come from. Its rows then need not wait on disk for a sample.
import { codecOfPath } from "#lib/formats/codecs/names.ts";
import { isMovable } from "../optimizer/predicates.ts";
import { outputOf } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";
import { exprsOf, inputsOf } from "../plan/traverse.ts";
import type { Placed, Placer } from "./placement.ts";

/** An operator that changes the number of rows more than this may change how the keys are spread. */
const toleratedChange = 2;
const [windowsPerRange, leastWindows, mostWindows] = [8, 32, 1024];

/** The same filters and computed columns over a cheap part of the scan. */
function sampled(plan: Plan, width: number): Placed | undefined {
  if (plan.kind === "filter" || plan.kind === "compute") {
    const below = exprsOf(plan).every(isMovable) && sampled(plan.input, width);
    return below ? { ...below, plan: { ...plan, input: below.plan } } : undefined;
  }
  if (plan.kind !== "scan" || plan.source.whole) return undefined;
  const { pinned, ...scan } = plan;
  const { dealt, ...source } = plan.source;
  const { format, files } = source;
  if (format.kind === "parquet") return { plan: { ...scan, source }, spread: true };
  if (format.kind !== "text" || format.silent || files.some(({ path }) => codecOfPath(path))) return undefined;
  const windows = Math.min(mostWindows, Math.max(leastWindows, windowsPerRange * width));
  return { plan: { ...scan, source: { ...source, windows } }, spread: false };
}

/** Rows whose `keys` are spread about as the plan's are. Only the evenness of the ranges depends on that. */
export function keySource(plan: Plan, keys: readonly Column[], placer: Placer): Placed | undefined {
  const direct = sampled(plan, placer.width);
  if (direct || !["filter", "compute", "window", "exchange", "join"].includes(plan.kind)) return direct;
  const input = inputsOf(plan).find((each) => keys.every(({ id }) => outputOf(each).has(id)));
  const change = input ? placer.estimator.rows(plan) / placer.estimator.rows(input) : 0;
  const isAlike = change >= 1 / toleratedChange && change <= toleratedChange;
  return input && isAlike ? keySource(input, keys, placer) : undefined;
}
