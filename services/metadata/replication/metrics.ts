import { Gauge, Histogram } from "prom-client";
import { countBy, secondsBuckets } from "#lib/telemetry/metrics.ts";
import { commands } from "../state/machine.ts";

export const writeSeconds = new Histogram({
  name: "orrery_metadata_write_seconds",
  help: "The time to add a record to the log, including the races that it lost to other replicas.",
  buckets: secondsBuckets,
});

export const countChange = countBy(
  "command",
  Object.keys(commands),
  "orrery_metadata_changes_total",
  "Changes that were proposed through this replica.",
);

export const lastBackup = new Gauge({
  name: "orrery_metadata_backup_timestamp_seconds",
  help: "When this replica last brought the extent nodes' copy of the log up to date. 0 if it never has.",
});
