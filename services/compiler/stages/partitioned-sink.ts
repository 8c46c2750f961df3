import { present } from "#lib/errors/assert.ts";
import type { Partitioning } from "#lib/plan/clustering.ts";
import { types } from "#lib/types/data-type.ts";
import { literal } from "../plan/expr.ts";
import { rangeKeyOf, storedPartitionOf } from "../plan/partitions.ts";
import { compute } from "../plan/plan.ts";
import { neededBySink, type Sink } from "../plan/program.ts";
import { inRanges } from "./order.ts";
import type { Placed, Placer } from "./placement.ts";
import { commonDealing, pinned, storedExchange } from "./stored.ts";

/** Brings each partition's rows to one vertex, sorted by a last column that says which it is. */
export function partitionedSink(
  input: Placed,
  sink: Sink,
  partitioning: Partitioning,
  placer: Placer,
): Sink & Pick<Placed, "spread"> {
  const { kind, bounds, partitions } = partitioning;
  const keys = partitioning.keys.map((key) => present(sink.columns[key]));
  const common = input.spread && commonDealing(input, keys, { partitioning, dealt: partitions });
  const inPlace = input.spread ? common && pinned(input, common, placer) : input;
  const source = inPlace || input;
  const isSampled = kind === "range" && !bounds;
  const { plan, partition } =
    isSampled && partitions > 1
      ? inRanges(source, { columns: keys, keyOf: rangeKeyOf, ranges: partitions }, neededBySink(sink), placer)
      : { plan: source.plan, partition: isSampled ? literal(0, types.int32) : storedPartitionOf(keys, partitioning) };

  const column = placer.ids.column("partition", types.int32);
  const numbered = compute(plan, [{ column, expr: partition }]);
  const routing = { keys, partition: column, dealt: partitions };
  return {
    plan: inPlace ? numbered : storedExchange({ plan: numbered, spread: true }, routing, placer),
    spread: input.spread,
    columns: [...sink.columns, column],
    order: [{ column, descending: false, nullsFirst: false }, ...sink.order],
  };
}
