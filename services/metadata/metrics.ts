// What the metadata knows of the store. Every replica that serves reports the same, so take the `max` of them.

import { serviceRoles } from "#lib/cluster/members.ts";
import { watch, watchBy } from "#lib/telemetry/metrics.ts";
import { shortExtents } from "./api/health.ts";
import { watchContinuousJobs } from "./continuous-metrics.ts";
import type { MetadataService } from "./service.ts";
import { mirrorInfoOf } from "./state/mirrors/far-side.ts";
import { mirrorsIn } from "./state/mirrors/guard.ts";
import type { State } from "./state/state.ts";

/** Counting may go over every extent, so its answer is kept for this many times as long as it took. */
const keepFactor = 200;

export function watchMetadata(service: MetadataService): void {
  const { members, nodes } = service;
  const ofState =
    <T>(read: (state: State) => T) =>
    (): T | undefined =>
      service.current && read(service.current.replica.state);

  watchContinuousJobs(() => service.current?.replica.state);

  let short = { counts: [0], until: 0 };
  const countShort = (state: State): number[] => {
    const started = performance.now();
    if (started < short.until) return short.counts;
    const counts = shortExtents(state, nodes);
    short = { counts, until: started + keepFactor * (performance.now() - started) };
    return counts;
  };

  watch("orrery_metadata_serving", "1 while it has read its log and answers.", () => service.current !== undefined);
  watch(
    "orrery_metadata_records_since_snapshot",
    "The records of the log that a start must read.",
    ofState(({ position, settings }) => position - (settings.snapshots[0]?.position ?? 0)),
  );
  watchBy("component", "orrery_members", "Processes whose heartbeats are heard.", () =>
    serviceRoles.map((role) => [role, members.live(role).length]),
  );
  watch("orrery_store_nodes_expected", "How many extent nodes there should be.", () => nodes.policy.nodeCount);
  watch(
    "orrery_store_extents",
    "The extents of all files, tables and jobs.",
    ofState(({ tables }) => tables.extents.size),
  );
  watchBy(
    "copies",
    "orrery_store_short_extents",
    "Extents that lack a copy, by how many sound ones are on live nodes.",
    // A replica that has not yet heard from the nodes would take every extent for lost.
    ofState((state) => (members.isSettled ? countShort(state).entries() : [])),
  );
  watchBy(
    "node",
    "orrery_store_replicas",
    "The replicas that an extent node should hold.",
    ofState(({ usage }) => Array.from(usage, ([node, { replicas }]) => [node, replicas] as const)),
  );
  watchBy(
    "vc",
    "orrery_mirror_lag_seconds",
    "How old the oldest copy is that a mirror keeps in the virtual cluster. 0 without any.",
    ofState((state) =>
      Array.from(state.tables.vcs.values(), ({ id }) => {
        const lags = mirrorsIn(state, id).map((mirror) => mirrorInfoOf(mirror, Date.now()).lagMs);
        return [id, Math.max(0, ...lags) / 1000] as const;
      }),
    ),
  );
  watchBy(
    "vc",
    "orrery_table_log_writes",
    "The most writes that any keyed table of the virtual cluster has had since it was compacted.",
    ofState(({ tables }) =>
      Array.from(tables.vcs.values(), ({ id }) => {
        const own = tables.catalogs.get(id)?.tables ?? [];
        return [id, own.reduce((most, { log }) => Math.max(most, log?.writes ?? 0), 0)] as const;
      }),
    ),
  );
  watchBy(
    "grace",
    "orrery_erasures_purging",
    "Erasures whose old copies are not all gone, by whether their grace period is running or over.",
    ofState(({ tables }) => {
      const all = [...tables.erasures.values()].filter(({ isListOnly }) => !isListOnly);
      const over = all.filter(({ deadline }) => deadline <= Date.now()).length;
      return Object.entries({ running: all.length - over, over });
    }),
  );
  watch(
    "orrery_store_collection_held",
    "1 while garbage collection waits for the operator.",
    ofState(({ settings }) => settings.collectionHeld),
  );
}
