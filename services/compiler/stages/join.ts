import { present } from "#lib/errors/assert.ts";
import { type Compared, joinKeys } from "../optimizer/predicates.ts";
import { type ColumnSet, outputOf } from "../plan/columns.ts";
import type { Join, Plan } from "../plan/plan.ts";
import { exchange, gathered, hashed, hashPositions, type Placed, type Placer } from "./placement.ts";
import { costs, everywhere, stageCost, workOf } from "./recompute.ts";
import { commonDealing, pinned, sentToStored, storedPositions } from "./stored.ts";

export interface JoinSide {
  readonly placed: Placed;
  readonly needed: ColumnSet;
}

interface Strategy {
  /** In the time of shuffled bytes. */
  readonly cost: number;
  readonly placed: Placed;
}

/** Every vertex must hold a broadcast side, so it is ruled out past this size whatever it would save. */
const largestBroadcast = 256 * 2 ** 20;

/** Takes the way of bringing matching rows together that costs least. `node` has its inputs as they were before they were placed. */
export function placeJoin(node: Join, leftSide: JoinSide, rightSide: JoinSide, placer: Placer): Placed {
  const [left, right] = [leftSide.placed, rightSide.placed];
  const joined = (a: Placed["plan"], b: Placed["plan"]): Join => ({ ...node, left: a, right: b });
  if (!left.spread && !right.spread) return { plan: joined(left.plan, right.plan), spread: false };

  const { estimator, width, forced } = placer;
  const [leftBytes, rightBytes] = [
    estimator.bytes(left.plan, leftSide.needed),
    estimator.bytes(right.plan, rightSide.needed),
  ];
  const keys = joinKeys(node.condition, outputOf(left.plan), outputOf(right.plan));

  const repartition = (on: readonly Compared[]): Strategy => {
    const side = (placed: Placed, operand: "left" | "right"): Placed => {
      const exprs = on.map((key) => key[operand]);
      const positions = hashPositions(placed, exprs);
      const isAligned = positions?.length === exprs.length && positions.every((position, index) => position === index);
      return isAligned ? placed : hashed(placed, exprs, placer);
    };
    const [a, b] = [side(left, "left"), side(right, "right")];
    // An outer join pads a side's keys with nulls, which do not lie where their hash says.
    const hashedOn = a.hashedOn?.map((equals, index) =>
      node.type === "inner" ? [...equals, ...present(b.hashedOn?.[index])] : equals,
    );
    return {
      cost: (a === left ? 0 : leftBytes + stageCost(placer)) + (b === right ? 0 : rightBytes + stageCost(placer)),
      placed: { plan: joined(a.plan, b.plan), spread: true, hashedOn: node.type === "full" ? undefined : hashedOn },
    };
  };
  const keptPartitionings = [
    hashPositions(
      left,
      keys.map((key) => key.left),
    ),
    hashPositions(
      right,
      keys.map((key) => key.right),
    ),
  ];
  const keySets = keptPartitionings.flatMap((positions) =>
    positions?.length ? [positions.map((position) => present(keys[position]))] : [],
  );
  const strategies = [
    ...inStoredPartitions(node, keys, "left", left, { placed: right, bytes: rightBytes }, placer),
    ...inStoredPartitions(node, keys, "right", right, { placed: left, bytes: leftBytes }, placer),
    ...(keys.length > 0 ? [...keySets, keys].map(repartition) : []),
  ];

  const copies = (side: JoinSide, undivided: Plan, bytes: number): { cost: number; plan: Plan }[] => {
    if (keys.length > 0 && (forced || bytes > largestBroadcast)) return [];
    const building = costs.build * bytes * (width - 1);
    const sent = exchange(side.placed, { kind: "broadcast" }, placer);
    const own = forced ? undefined : everywhere(undivided, placer);
    const once = workOf(side.placed.plan, side.needed, placer);
    return [
      { plan: sent, cost: (bytes * (width + 1)) / 2 + building + stageCost(placer) },
      ...(own ? [{ plan: own, cost: workOf(own, side.needed, placer, width) - once + building }] : []),
    ];
  };
  // A side whose unmatched rows count must not be copied: each vertex would judge them by its own share of the other.
  for (const { cost, plan } of left.spread && node.type !== "full" ? copies(rightSide, node.right, rightBytes) : [])
    strategies.push({ cost, placed: { ...left, plan: joined(left.plan, plan) } });
  for (const { cost, plan } of right.spread && node.type === "inner" ? copies(leftSide, node.left, leftBytes) : [])
    strategies.push({ cost, placed: { ...right, plan: joined(plan, right.plan) } });
  if (strategies.length === 0)
    return { plan: joined(gathered(left, placer).plan, gathered(right, placer).plan), spread: false };
  return strategies.reduce((best, strategy) => (strategy.cost < best.cost ? strategy : best)).placed;
}

/** One side stays in its stored partitions. The other is read where it lies too, or else is sent to them. */
function inStoredPartitions(
  node: Join,
  keys: readonly Compared[],
  side: "left" | "right",
  own: Placed,
  other: { readonly placed: Placed; readonly bytes: number },
  placer: Placer,
): Strategy[] {
  const positions = storedPositions(
    own,
    keys.map((key) => key[side]),
  );
  if (!own.stored || !own.spread || !positions) return [];
  const otherKeys = positions.map((position) => present(keys[position])[side === "left" ? "right" : "left"]);
  const strategy = (cost: number, stays: Placed, meets: Placed): Strategy[] => {
    const [left, right] = side === "left" ? [stays, meets] : [meets, stays];
    const [kept, padded] = [present(left.stored), present(right.stored)];
    const equals = kept.keys.map((key, at) => (node.type === "inner" ? [...key, ...present(padded.keys[at])] : key));
    const stored = node.type === "full" ? undefined : { ...kept, keys: equals };
    return [{ cost, placed: { plan: { ...node, left: left.plan, right: right.plan }, spread: true, stored } }];
  };
  const common = commonDealing(other.placed, otherKeys, own.stored);
  const [a, b] = common ? [own, other.placed].map((placed) => pinned(placed, common, placer)) : [];
  if (a && b) return strategy(0, a, b);
  const stays = pinned(own, own.stored.dealt, placer);
  return stays
    ? strategy(other.bytes + stageCost(placer), stays, sentToStored(other.placed, otherKeys, own.stored, placer))
    : [];
}
