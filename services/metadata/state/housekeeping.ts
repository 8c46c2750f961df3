// What goes when its time is up. Finding it takes a search, so a command only confirms what `dueIn` has found.

import { isIdle } from "#lib/catalog/pending.ts";
import { hasExpired, trashMs } from "#lib/catalog/trash.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { changeCatalog } from "./commit.ts";
import { command, type Input } from "./context.ts";
import { completeErasure, hasNothingLeft, pastGrace } from "./erasures.ts";
import { disown } from "./extents.ts";
import { dropRecord, surplusRecords } from "./records.ts";
import type { SnapshotPlace } from "./rows.ts";
import { type State, unfinished } from "./state.ts";
import { purgeEntry } from "./streams.ts";
import { destroy, retire } from "./tree.ts";

const dayMs = 86_400_000;
const historyMs = 30 * dayMs;
const keptJobs = { queries: 1000, jobs: 10_000 };
const maxPerCommand = 5000;

interface Chore {
  candidates(state: State): Iterable<string>;
  /** Makes the test for one moment. */
  isDue(state: State, now: number): (id: string) => boolean;
  run(state: State, id: string): void;
}

function* idsOf(rows: Iterable<{ readonly id: string }>): Iterable<string> {
  for (const { id } of rows) yield id;
}

function* surplusJobs(state: State, now: number): Iterable<string> {
  for (const group of state.jobGroups.keys()) {
    if (group === unfinished) continue;
    const ids = state.jobGroups.get(group);
    let surplus = ids.size - (group.startsWith("queries/") ? keptJobs.queries : keptJobs.jobs);
    for (const id of ids) {
      const age = now - present(state.tables.jobs.get(id)?.ended);
      // Whoever waits for a job needs a moment to learn its outcome.
      if (age < (surplus-- > 0 ? 120_000 : historyMs)) break;
      yield id;
    }
  }
}

/** For each virtual cluster, where the oldest running job or backup that can read its files began. */
function oldestPins(state: State): Map<string, number> {
  const pins = new Map<string, number>();
  for (const { vc, pin = Infinity } of state.unfinishedJobs()) {
    const owners = state.tables.grants.get(vc)?.grants.map(({ from }) => from) ?? [];
    for (const owner of [vc, ...owners]) pins.set(owner, Math.min(pin, pins.get(owner) ?? Infinity));
  }
  for (const { vc, pin } of state.tables.holds.values()) pins.set(vc, Math.min(pin, pins.get(vc) ?? Infinity));
  return pins;
}

const chores = {
  expired: {
    candidates: (state) => state.expiring,
    isDue: (state, now) => (id) => state.expiring.has(id) && present(state.tables.entries.get(id)?.expires) <= now,
    run: retire,
  },
  trash: {
    candidates: (state) => idsOf(state.tables.trash.values()),
    isDue: (state, now) => (id) => (state.tables.trash.get(id)?.removed ?? Infinity) + trashMs <= now,
    run: purgeEntry,
  },
  trashedTables: {
    candidates: (state) => idsOf(state.tables.catalogs.values()),
    isDue: (state, now) => (vc) => {
      const { trash = [], pending = [] } = state.tables.catalogs.get(vc) ?? {};
      return trash.some((entry) => hasExpired(entry, now)) || pending.some((each) => isIdle(each, now));
    },
    run: (state, vc) => changeCatalog(state, vc, { catalogChanges: [], tableWrites: [] }),
  },
  retired: {
    candidates: (state) => idsOf(state.tables.retired.values()),
    isDue(state, now) {
      const [pins, mustGo] = [oldestPins(state), pastGrace(state, now)];
      return (id) => {
        const retired = state.tables.retired.get(id);
        const pin = pins.get(state.tables.entries.get(id)?.vc ?? "") ?? Infinity;
        return retired !== undefined && ((retired.until <= now && retired.position < pin) || mustGo(retired));
      };
    },
    run(state, id) {
      state.tables.retired.delete(id);
      destroy(state, present(state.tables.entries.get(id)));
    },
  },
  erasures: {
    candidates: (state) => idsOf(state.tables.erasures.values()),
    isDue: (state) => (id) => hasNothingLeft(state, id),
    run: completeErasure,
  },
  holds: {
    candidates: (state) => idsOf(state.tables.holds.values()),
    isDue: (state, now) => (id) => (state.tables.holds.get(id)?.until ?? Infinity) <= now,
    run: (state, id) => state.tables.holds.delete(id),
  },
  leases: {
    candidates: (state) => state.owned.get(""),
    isDue: (state, now) => (id) => Number(state.tables.extents.get(id)?.owner) <= now,
    run: disown,
  },
  jobs: {
    candidates: (state) => surplusJobs(state, Date.now()),
    isDue: (state) => (id) => hasEnded(state.tables.jobs.get(id)?.state ?? "Queued"),
    run: (state, id) => state.tables.jobs.delete(id),
  },
  records: {
    candidates: (state) => surplusRecords(state, Date.now()),
    isDue: (state) => (id) => state.tables.records.get(id) !== undefined,
    run: dropRecord,
  },
  tokens: {
    candidates: (state) => idsOf(state.tables.tokens.values()),
    isDue: (state, now) => (id) => (state.tables.tokens.get(id)?.expires ?? Infinity) + historyMs <= now,
    run: (state, id) => state.tables.tokens.delete(id),
  },
} satisfies Record<string, Chore>;

type Due = [keyof typeof chores, string[]][];

export function dueIn(state: State, now: number): Due {
  const due = Object.entries<Chore>(chores).map(([name, chore]): Due[number] => {
    const ids = [...chore.candidates(state)].filter(chore.isDue(state, now));
    return [name as keyof typeof chores, ids.slice(0, maxPerCommand)];
  });
  return due.filter(([, ids]) => ids.length > 0);
}

export const housekeepingCommands = {
  tidy: command("upkeep", (due: Due, { state }) => {
    for (const [name, ids] of due) {
      const chore: Chore = chores[name];
      const isDue = chore.isDue(state, state.time);
      for (const id of ids) if (isDue(id)) chore.run(state, id);
    }
  }),

  snapshot: command("upkeep", (place: SnapshotPlace, { state }) => {
    const [latest] = state.settings.snapshots;
    if (!latest || latest.position < place.position) state.adjust({ snapshots: latest ? [place, latest] : [place] });
  }),

  drain: command("operate", ({ node, draining }: Input<"drain">, { state }) => {
    const others = state.settings.draining.filter((name) => name !== node);
    state.adjust({ draining: draining ? [...others, node] : others });
    return {};
  }),

  holdCollection: command("operate", ({ held }: Input<"holdCollection">, { state }) => {
    state.adjust({ collectionHeld: held });
    state.drops++;
    return {};
  }),
};
