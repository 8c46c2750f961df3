import { outputOf } from "../plan/columns.ts";
import { type Column, exprKey } from "../plan/expr.ts";
import { halved, isMergeable } from "../plan/merging.ts";
import { type Aggregate, aggregate, type Reduction } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { above, broughtTogether, keptTogether, type Placed, type Placer } from "./placement.ts";

/** Where nearly every row is its own group, aggregating before the exchange only adds work. */
const usefulReduction = 0.8;

export function placeAggregate(node: Aggregate, input: Placed, placer: Placer): Placed {
  const inPlace = keptTogether(input, node.keys, placer);
  if (inPlace) return above(node, inPlace);

  const levels = withoutDistinct(node, placer.ids);
  if (levels) return placeAggregate(levels.outer, placeAggregate(levels.inner, input, placer), placer);

  const { estimator, forced, width } = placer;
  const whole = { ...node, input: input.plan };
  const reduces =
    forced ||
    node.keys.length === 0 ||
    estimator.fewestGroups(whole) * width < estimator.rows(input.plan) * usefulReduction;
  if (!reduces || !node.reductions.every(isMergeable))
    return above({ ...node, slices: undefined }, broughtTogether(input, node.keys, placer));

  const halves = node.reductions.map((reduction) => halved(reduction, placer.ids));
  const partial = above({ ...node, phase: "partial", reductions: halves.map(({ part }) => part) }, input);
  // A few groups are not worth a stage of many vertices, which another would then have to gather.
  const isFew = !forced && estimator.bytes(whole, outputOf(whole)) * width <= placer.bytesPerVertex / 4;
  return above(
    { ...node, phase: "final", slices: undefined, reductions: halves.map(({ merge }) => merge) },
    broughtTogether(partial, isFew ? [] : node.keys, placer),
  );
}

/**
 * Where all DISTINCT aggregates take the same arguments, grouping by those too removes the duplicates. That spreads the
 * work by value, however few groups there are.
 */
function withoutDistinct(node: Aggregate, ids: Ids): { inner: Aggregate; outer: Aggregate } | undefined {
  const distinct = node.reductions.filter((reduction) => reduction.distinct);
  const others = node.reductions.filter((reduction) => !reduction.distinct);
  const columnsOf = ({ args }: Reduction): Column[] => args.filter((arg) => arg.kind === "column");
  const signatures = new Set(distinct.map((reduction) => columnsOf(reduction).map(exprKey).join()));
  const values = distinct.flatMap(columnsOf);
  const isPlain = distinct.every(({ filter, order = [] }) => !filter && order.length === 0);
  if (signatures.size !== 1 || values.length === 0 || !isPlain || !others.every(isMergeable)) return undefined;

  const halves = others.map((reduction) => halved(reduction, ids));
  const inner = aggregate(
    node.input,
    [...node.keys, ...values],
    halves.map(({ part }) => part),
  );
  const reductions = [
    ...distinct.map((reduction) => ({ ...reduction, distinct: false })),
    ...halves.map(({ merge }) => merge),
  ];
  return { inner, outer: aggregate(inner, node.keys, reductions) };
}
