import { Histogram } from "prom-client";
import { countBy, secondsBuckets, watch } from "#lib/telemetry/metrics.ts";
import type { Disk, DiskFile } from "./disk.ts";
import type { Replicas } from "./replicas.ts";

const countBytes = countBy(
  "direction",
  ["read", "written"],
  "orrery_node_disk_bytes_total",
  "Bytes of replicas, including those of repairs and of the scrubber.",
);

const syncSeconds = new Histogram({
  name: "orrery_node_sync_seconds",
  help: "The time that the disk took to make a write durable.",
  buckets: secondsBuckets,
});

function measuredFile(file: DiskFile): DiskFile {
  return {
    ...file,
    async read(position, length) {
      const bytes = await file.read(position, length);
      countBytes("read", bytes.length);
      return bytes;
    },
    async write(position, chunks) {
      await file.write(position, chunks);
      for (const { length } of chunks) countBytes("written", length);
    },
    async sync() {
      const stop = syncSeconds.startTimer();
      await file.sync();
      stop();
    },
  };
}

export function measuredDisk(disk: Disk): Disk {
  return {
    ...disk,
    open: (name) => disk.open(name).then((file) => file && measuredFile(file)),
    create: (name) => disk.create(name).then(measuredFile),
  };
}

export function watchSpace(replicas: Replicas): void {
  watch("orrery_node_used_bytes", "The size of its replicas.", () => replicas.usedBytes);
  watch("orrery_node_free_bytes", "The room that is left for users' data.", () => replicas.freeBytes);
}
