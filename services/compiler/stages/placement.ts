// Where a plan's rows lie, which is the property that decides whether an exchange is needed.

import type { Estimator } from "../optimizer/estimate.ts";
import { type Expr, exprKey } from "../plan/expr.ts";
import type { Plan, Routing } from "../plan/plan.ts";
import type { Ids, SharedRowset } from "../plan/program.ts";
import { pinned, type StoredPlacement, storedAbove, storedPositions } from "./stored.ts";

export interface Placed {
  readonly plan: Plan;
  /** Whether the rows are divided among the job's vertices. If not, one vertex has them all. */
  readonly spread: boolean;
  /** Set where a row's vertex follows from a hash of some keys. Each key lists expressions that all equal it. */
  readonly hashedOn?: readonly (readonly Expr[])[] | undefined;
  /** Set where pinning the stage's scans would bring the rows of each stored partition together. */
  readonly stored?: StoredPlacement | undefined;
}

export interface Placer {
  readonly ids: Ids;
  readonly estimator: Estimator;
  /** The vertices of every stage that is spread. */
  readonly width: number;
  /** Spread every scan, and broadcast only what cannot be repartitioned. */
  readonly forced: boolean;
  readonly bytesPerVertex: number;
  readonly maxBytesPerVertex: number;
  /** Adds a rowset that is computed once. */
  define(rowset: Omit<SharedRowset, "plan">, placed: Placed): void;
}

export function exchange({ plan, spread }: Placed, routing: Routing, { width }: Placer): Plan {
  return { kind: "exchange", input: plan, routing, producers: spread ? width : 1 };
}

export function gathered(placed: Placed, placer: Placer): Placed {
  return placed.spread ? { plan: exchange(placed, { kind: "gather" }, placer), spread: false } : placed;
}

export function hashed(placed: Placed, keys: readonly Expr[], placer: Placer): Placed {
  return { plan: exchange(placed, { kind: "hash", keys }, placer), spread: true, hashedOn: keys.map((key) => [key]) };
}

/** For each key that the rows are hashed on, its position in `keys`. Undefined unless all are there. */
export function hashPositions({ hashedOn }: Placed, keys: readonly Expr[]): number[] | undefined {
  const positions = hashedOn?.map((equals) =>
    keys.findIndex((key) => equals.some((equal) => exprKey(equal) === exprKey(key))),
  );
  return positions?.includes(-1) ? undefined : positions;
}

/** The rows with those that agree on `keys` on one vertex, if that needs no exchange. */
export function keptTogether(placed: Placed, keys: readonly Expr[], placer: Placer): Placed | undefined {
  if (!placed.spread || hashPositions(placed, keys)) return placed;
  return placed.stored && storedPositions(placed, keys) && pinned(placed, placed.stored.dealt, placer);
}

export function broughtTogether(placed: Placed, keys: readonly Expr[], placer: Placer): Placed {
  return (
    keptTogether(placed, keys, placer) ?? (keys.length > 0 ? hashed(placed, keys, placer) : gathered(placed, placer))
  );
}

/** The placement of an operator that runs where its input lies. */
export function above(node: Extract<Plan, { readonly input: Plan }>, input: Placed): Placed {
  return { ...input, stored: storedAbove(node, input), plan: { ...node, input: input.plan } };
}
