import { Counter } from "prom-client";
import { countBy } from "#lib/telemetry/metrics.ts";

export const countMove = countBy(
  "outcome",
  ["repaired", "balanced", "failed"],
  "orrery_store_moves_total",
  "Replicas that were copied or dropped, to restore the number of copies, to drain a node or to even out the space.",
);

export const scrubbedBytes = new Counter({
  name: "orrery_store_scrubbed_bytes_total",
  help: "Bytes of extents whose replicas the scrubber has verified.",
});
