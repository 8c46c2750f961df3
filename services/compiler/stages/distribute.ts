// Places exchanges: each operator needs its rows grouped in some way, and gets an exchange only where they are not.

import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { canConcatenate } from "#lib/formats/format.ts";
import { isSplit, type JobOutput } from "#lib/plan/output.ts";
import { Estimator } from "../optimizer/estimate.ts";
import type { PassContext } from "../optimizer/pass.ts";
import { type ColumnSet, isOver, neededOfInputs } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { bytesUnder } from "../plan/part-names.ts";
import type { Plan, SetOperation, Shared } from "../plan/plan.ts";
import { neededBySink, neededOfShared, type Program, plansOf, type SharedRowset, type Sink } from "../plan/program.ts";
import { openRecursions } from "../plan/recursion.ts";
import { inputsOf, mapInputs, somePlan, substitute, visitPlan } from "../plan/traverse.ts";
import { placeAggregate } from "./aggregate.ts";
import { placeJoin } from "./join.ts";
import { placeLimit, sortedAcrossVertices } from "./order.ts";
import { partitionedSink } from "./partitioned-sink.ts";
import { above, broughtTogether, gathered, hashed, type Placed, type Placer } from "./placement.ts";
import { shareRead } from "./scan-size.ts";
import { storedOf } from "./stored.ts";
import { functionsOf, placeUserOperator, runsUserCode } from "./user-code.ts";

export interface Layout {
  /** How many vertices can run at once. With one, a job is one vertex. */
  readonly workers: number;
  /** How many can where there is user code, which uses one core. Unset, as many as `workers`. */
  readonly cores?: number | undefined;
  /** Cuts every scan and exchange this many ways, and broadcasts nothing that can be repartitioned. */
  readonly partitions?: number | undefined;
  /** The least input that is worth a vertex of its own. */
  readonly bytesPerVertex?: number | undefined;
  /** A larger scan gets more vertices than there are workers, so that the input of each fits a cache. */
  readonly maxBytesPerVertex?: number | undefined;
  /** What an attempt gets, where that is known. */
  readonly memoryBytes?: number | undefined;
}

export interface DistributedProgram extends Program {
  readonly width: number;
  readonly estimator: Estimator;
  readonly shared: readonly (SharedRowset & { readonly vertices: number })[];
  readonly sinks: readonly (Sink & { readonly vertices: number; readonly output: JobOutput })[];
}

export const defaultBytesPerVertex = 32 * 2 ** 20;
/** User code spends far longer on a byte. */
const userCodeBytesPerVertex = 2 ** 22;
/** The arguments of a user's aggregate wait in memory until their vertex has read them all. */
const maxFoldedBytes = 2 ** 28;
/** Of an attempt's memory. A sort of more input than this would spill. */
const sortedShare = 0.25;
const maxWidening = 4;

function widthOf(program: Program, { workers, maxBytesPerVertex = Infinity }: Layout, bytesPerVertex: number): number {
  let [largest, stored, fetched] = [0, 0, 0];
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      if (node.kind !== "scan") return;
      fetched = Math.max(fetched, bytesUnder(node) * shareRead(node));
      if (bytesUnder(node) <= largest) return;
      const isFixed = !node.kept?.partitions && !node.source.keyRanges;
      [largest, stored] = [bytesUnder(node), isFixed ? (storedOf(node)?.dealt ?? 0) : 0];
    });
  }
  const least = Math.ceil(fetched / maxBytesPerVertex);
  // Whole rounds keep every worker busy to the end.
  const width =
    least > workers
      ? workers * Math.ceil(least / workers)
      : Math.max(1, least, Math.min(workers, Math.ceil(largest / bytesPerVertex)));
  // A vertex for each stored partition is even, and can run beside its data.
  return width > 1 && stored > width && stored <= maxWidening * width ? stored : width;
}

export function distribute(
  program: Program,
  outputs: readonly JobOutput[],
  { layout, ids, rowCounts }: Pick<PassContext, "layout" | "ids" | "rowCounts">,
): DistributedProgram {
  const { partitions } = layout;
  let [hasUserCode, folds] = [false, false];
  const keepsRows = (plan: Plan): boolean => !somePlan(plan, ({ kind }) => kind === "aggregate" || kind === "limit");
  const sorts = program.sinks.some(({ plan, order }) => order.length > 0 && keepsRows(plan));
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      hasUserCode ||= runsUserCode(node);
      folds ||= functionsOf(node).some(({ role }) => role === "fold");
    });
  }
  const maxBytesPerVertex = Math.min(
    layout.maxBytesPerVertex ?? Infinity,
    folds ? maxFoldedBytes : Infinity,
    sorts ? sortedShare * (layout.memoryBytes ?? Infinity) : Infinity,
  );
  const usual = hasUserCode ? userCodeBytesPerVertex : defaultBytesPerVertex;
  const bytesPerVertex = Math.min(layout.bytesPerVertex ?? usual, maxBytesPerVertex);
  const workers = (hasUserCode && layout.cores) || layout.workers;
  const width = partitions ?? widthOf(program, { workers, maxBytesPerVertex }, bytesPerVertex);
  const estimator = new Estimator(rowCounts);
  const shared: DistributedProgram["shared"][number][] = [];
  const definitions = new Map<number, Placed>();
  const verticesOf = ({ spread }: Pick<Placed, "spread">): number => (spread ? width : 1);
  const placer: Placer = {
    ids,
    estimator,
    width,
    bytesPerVertex,
    maxBytesPerVertex,
    forced: partitions !== undefined,
    define(rowset, placed) {
      const defined = { ...rowset, plan: placed.plan, vertices: verticesOf(placed) };
      shared.push(defined);
      definitions.set(rowset.id, placed);
      estimator.define(defined);
    },
  };

  const needs = neededOfShared(program);
  for (const rowset of program.shared)
    placer.define(rowset, place(rowset.plan, present(needs.get(rowset.id)), definitions, placer));
  const sinks = program.sinks.map((sink, index) => {
    const output = present(outputs[index]);
    const rows = place(sink.plan, neededBySink(sink), definitions, placer);
    const partitioning = !isSplit(output) && output.clustering?.partitioning;
    const placed = partitioning
      ? partitionedSink(rows, sink, partitioning, placer)
      : forSink(rows, sink, output, placer);
    const { columns, order } = { ...sink, ...placed };
    return { plan: placed.plan, columns, order, output, vertices: verticesOf(placed) };
  });
  return { width, estimator, shared, sinks };
}

function forSink(placed: Placed, sink: Sink, output: JobOutput, placer: Placer): Placed {
  const { format, target } = output;
  if (isSplit(output)) return broughtTogether(placed, sink.columns.slice(-1), placer);
  if (target.kind === "file" && !canConcatenate(format)) return gathered(placed, placer);
  return sink.order.length > 0 ? sortedAcrossVertices(placed, sink.order, neededBySink(sink), placer) : placed;
}

function place(plan: Plan, needed: ColumnSet, definitions: ReadonlyMap<number, Placed>, placer: Placer): Placed {
  const needs = neededOfInputs(plan, needed);
  // The rounds of a recursion all run on one vertex.
  const isInRounds = plan.kind === "recursive" || openRecursions(plan).size > 0;
  const inputs = inputsOf(plan)
    .map((input, index) => place(input, present(needs[index]), definitions, placer))
    .map((placed) => (isInRounds ? { plan: gathered(placed, placer).plan, spread: false } : placed));
  const input = (index = 0): Placed => present(inputs[index]);
  switch (plan.kind) {
    case "scan":
      return {
        plan,
        spread: placer.width > 1 && (placer.forced || bytesUnder(plan) > placer.bytesPerVertex),
        stored: storedOf(plan),
      };
    case "values":
    case "series":
    case "working":
    case "recursive":
      return { plan: mapInputs(plan, (_, index) => input(index).plan), spread: false };
    case "shared":
      return placeUse(plan, present(definitions.get(plan.id)));
    case "unnest":
    case "filter":
    case "compute":
      return above(plan, input());
    case "aggregate":
      return placeAggregate(plan, input(), placer);
    case "window":
      return above(plan, broughtTogether(input(), plan.partitionBy, placer));
    case "join":
      return placeJoin(
        plan,
        { placed: input(0), needed: present(needs[0]) },
        { placed: input(1), needed: present(needs[1]) },
        placer,
      );
    case "set":
      return placeSet(plan, inputs, placer);
    case "user":
      return placeUserOperator(plan, input(), placer);
    case "limit":
      return placeLimit(plan, input(), placer);
    case "exchange":
      throw internalError("the plan is distributed already");
  }
}

/** A use reads each vertex's rows where they lie, so it keeps their partitioning. */
function placeUse(plan: Shared, { spread, hashedOn }: Placed): Placed {
  const own = new Map<Column["id"], Column>(plan.reads.map(({ column, source }) => [source.id, column]));
  return {
    plan,
    spread,
    hashedOn: hashedOn?.map((equals) => equals.filter((key) => isOver(key, own)).map((key) => substitute(key, own))),
  };
}

function placeSet(plan: SetOperation, inputs: readonly Placed[], placer: Placer): Placed {
  const spread = inputs.some((input) => input.spread);
  const isUnion = plan.operator === "union all";
  const branches = plan.branches.map(({ columns }, index) => {
    const input = present(inputs[index]);
    const stays = !spread || (isUnion && input.spread);
    return { columns, plan: (stays ? input : hashed(input, columns, placer)).plan };
  });
  return {
    plan: { ...plan, branches },
    spread,
    hashedOn: spread && !isUnion ? plan.columns.map((column) => [column]) : undefined,
  };
}
