// What can be said of the part of a plan that one stage runs.
import type { Estimator } from "../optimizer/estimate.ts";
import { describeNode } from "../plan/describe.ts";
import { isVolatile } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";
import { exprsOf, inputsOf } from "../plan/traverse.ts";

export interface Fragment {
  /** What becomes of its rows. */
  readonly title: string;
  readonly plan: Plan;
  /** Where its exchanges and shared rowsets come from. */
  readonly sources: ReadonlyMap<Plan, string>;
  /** What its code calls each of its leaves. */
  readonly names: ReadonlyMap<Plan, string>;
}

export function nodesOf(
  plan: Plan,
  depth = 1,
  found: { node: Plan; depth: number }[] = [],
): { node: Plan; depth: number }[] {
  found.push({ node: plan, depth });
  if (plan.kind !== "exchange") for (const input of inputsOf(plan)) nodesOf(input, depth + 1, found);
  return found;
}

function mayDiffer(node: Plan): boolean {
  if (node.kind === "limit" || node.kind === "user" || exprsOf(node).some(isVolatile)) return true;
  if (node.kind === "aggregate") return node.reductions.some(({ reducer }) => reducer.orderSensitive);
  // Tied rows arrive in any order, which a frame of rows can tell.
  return (
    node.kind === "window" &&
    node.reductions.some(({ reducer, frame }) => reducer.orderSensitive || frame?.unit === "rows")
  );
}

/** Whether the same inputs always give the same rows. */
export function repeatsItsRows(plan: Plan): boolean {
  return !nodesOf(plan).some(({ node }) => mayDiffer(node));
}

export function isRepeatable({ plan }: Fragment): boolean {
  return repeatsItsRows(plan);
}

export function multipliesRows({ plan }: Fragment): boolean {
  return nodesOf(plan).some(({ node }) => node.kind === "join" && ["inner", "left", "full"].includes(node.type));
}

const namedAfter: readonly Plan["kind"][] = ["scan", "join", "set", "aggregate", "window", "user", "limit"];

export function stageName(fragments: readonly Fragment[]): string {
  const kinds = new Set(fragments.flatMap(({ plan }) => nodesOf(plan).map(({ node }) => node.kind)));
  return namedAfter.filter((kind) => kinds.has(kind)).join("-") || "rows";
}

export function fragmentLines({ title, plan, sources }: Fragment, estimator: Estimator): string[] {
  const line = ({ node, depth }: { node: Plan; depth: number }): string => {
    const source = sources.get(node);
    const rows = String(Math.round(estimator.rows(node))).replace(/\B(?=(?:\d{3})+$)/g, ",");
    return `${"  ".repeat(depth)}${describeNode(node)}${source ? ` <- ${source}` : ""}  (~${rows} rows)`;
  };
  return [title, ...nodesOf(plan).map(line)];
}
