// Deals out a stage's work by the real sizes of its partitions. The compiler has said which ways keep the answer.
import { present } from "#lib/errors/assert.ts";
import type { Span } from "#lib/plan/attempt.ts";
import { type Adaptation, defaultAdaptation } from "#lib/plan/job-plan.ts";
import { type Portion, portionOf, type StageNode, type Vertex } from "./graph.ts";

export interface Choice {
  readonly portions: readonly Portion[];
  readonly notes: readonly string[];
}

interface PartitionedInput {
  readonly input: number;
  readonly producers: number;
  readonly divisible: boolean;
  bytesOf(partitions: Span): number;
}

const onlySkew: Adaptation = { ...defaultAdaptation, mergeBytes: -1, broadcastBytes: -1 };
const skewFactor = 4;
const maxPieces = 16;
const piecesAfterFailure = 4;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const only = (partition: number): Span => ({ start: partition, end: partition + 1 });

/** Empty for a stage that must keep its vertices, as one at either end of a pointwise edge must. */
function partitionedInputs(stage: StageNode, stages: readonly StageNode[]): PartitionedInput[] {
  const { freedom, inputs } = stage.plan;
  if (!freedom || [...stage.inputs, ...stage.outputs].some(({ wide }) => !wide)) return [];
  return inputs.flatMap((source, input) => {
    if (source.kind !== "stage" || source.route !== "partition") return [];
    const { vertices, partitionBytes } = present(stages[source.stage]);
    const bytesOf = ({ start, end }: Span): number => sum(partitionBytes.slice(start, end));
    return { input, producers: vertices.length, divisible: freedom.divisible.includes(input), bytesOf };
  });
}

function cut({ start, end }: Span, most: number): Span[] {
  const pieces = Math.min(most, end - start);
  const bound = (piece: number): number => start + Math.floor(((end - start) * piece) / pieces);
  return Array.from({ length: pieces }, (_, piece) => ({ start: bound(piece), end: bound(piece + 1) }));
}

function sliced(partitions: Span, { input, producers }: PartitionedInput, most: number): Portion[] {
  return cut({ start: 0, end: producers }, most).map((span) => ({ partitions, slice: { input, ...span } }));
}

function largestDivisible(inputs: readonly PartitionedInput[], partitions: Span): PartitionedInput | undefined {
  const candidates = inputs.filter(({ divisible, producers }) => divisible && producers > 1);
  return candidates.sort((a, b) => b.bytesOf(partitions) - a.bytesOf(partitions))[0];
}

/** Undefined where a vertex for each partition is as good as anything. */
export function adapt(stage: StageNode, stages: readonly StageNode[], policy = onlySkew): Choice | undefined {
  const inputs = partitionedInputs(stage, stages);
  if (inputs.length === 0) return undefined;
  return asBroadcast(stage, inputs, policy) ?? byPartition(stage, inputs, policy);
}

/** Each vertex takes the large side as some producers left it, which can be read in place, and all of the others. */
function asBroadcast({ plan }: StageNode, inputs: readonly PartitionedInput[], policy: Adaptation): Choice | undefined {
  const all = { start: 0, end: plan.vertices };
  const large = largestDivisible(inputs, all);
  if (!large || inputs.length < 2) return undefined;
  const [kept, total] = [large.bytesOf(all), sum(inputs.map(({ bytesOf }) => bytesOf(all)))];
  const portions = sliced(all, large, plan.vertices);
  const copied = total - kept;
  if (total <= policy.mergeBytes || copied > policy.broadcastBytes || copied * portions.length >= kept)
    return undefined;
  return { portions, notes: [`switched to broadcast, copying ${copied} bytes and leaving ${kept} in place`] };
}

function byPartition({ plan }: StageNode, inputs: readonly PartitionedInput[], policy: Adaptation): Choice | undefined {
  const sizes = Array.from({ length: plan.vertices }, (_, at) => sum(inputs.map(({ bytesOf }) => bytesOf(only(at)))));
  const total = sum(sizes);
  const portions: Portion[] = [];
  const notes: string[] = [];
  let run: { start: number; bytes: number } | undefined;
  let merges = 0;
  for (const [partition, bytes] of sizes.entries()) {
    const usual = (total - bytes) / Math.max(1, sizes.length - 1);
    const isSkewed = bytes > policy.skewBytes && bytes > skewFactor * usual;
    const heavy = isSkewed ? largestDivisible(inputs, only(partition)) : undefined;
    if (heavy && heavy.bytesOf(only(partition)) > bytes / 2) {
      const wanted = Math.ceil(bytes / Math.max(usual, policy.skewBytes / 2, 1));
      const pieces = sliced(only(partition), heavy, Math.min(maxPieces, wanted));
      portions.push(...pieces);
      notes.push(`split the skewed partition ${partition}, of ${bytes} bytes, among ${pieces.length} vertices`);
      run = undefined;
    } else if (run && run.bytes + bytes <= policy.mergeBytes) {
      portions[portions.length - 1] = { partitions: { start: run.start, end: partition + 1 } };
      run.bytes += bytes;
      merges++;
    } else {
      portions.push({ partitions: only(partition) });
      run = { start: partition, bytes };
    }
  }
  if (merges > 0)
    notes.push(`merged small partitions, so that ${portions.length} vertices run and not ${sizes.length}`);
  return notes.length > 0 ? { portions, notes } : undefined;
}

/** Smaller pieces of the work of a vertex that does not fit in memory. Empty if there are none. */
export function piecesOf(vertex: Vertex, stages: readonly StageNode[]): Portion[] {
  const inputs = partitionedInputs(vertex.stage, stages);
  if (inputs.length === 0 || vertex.stage.settled) return [];
  const { partitions, slice } = portionOf(vertex);
  if (partitions.end - partitions.start > 1) {
    return cut(partitions, piecesAfterFailure).map((some) => ({ partitions: some, slice }));
  }
  if (slice) {
    const spans = cut(slice, piecesAfterFailure);
    return spans.length > 1 ? spans.map((span) => ({ partitions, slice: { ...slice, ...span } })) : [];
  }
  const largest = largestDivisible(inputs, partitions);
  return largest ? sliced(partitions, largest, piecesAfterFailure) : [];
}
