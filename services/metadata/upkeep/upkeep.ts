// The store's background work. One replica does it at a time to save effort; it is safe if several do.

import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { queueFull } from "#lib/errors/codes/job.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import { repeat } from "#lib/time/repeat.ts";
import type { Nodes } from "../nodes.ts";
import { Backup } from "../replication/backup.ts";
import type { Replica } from "../replication/replica.ts";
import { dueCompactions } from "../state/compactions.ts";
import { dueIn } from "../state/housekeeping.ts";
import { takeCensus } from "./census.ts";
import { carryOut } from "./copy.ts";
import { fileRecords } from "./filing.ts";
import { batchesOfExtents, inspect } from "./inspection.ts";
import { countMove, scrubbedBytes } from "./metrics.ts";
import { type Conditions, type Move, planBalance, planRepairs } from "./plan-copies.ts";

/** That must not hold up the other virtual clusters' tables. */
function unlessQueueIsFull(error: OrreryError): void {
  if (error.code !== queueFull.code) throw error;
}

const tickMs = 250;
const tailMs = 50;
const movesPerRound = 500;
const copiesAtOnce = 6;
const scrubBytesPerMs = 32_000;
/** While jobs run, which need the nodes' disks and cores. */
const scrubSlowing = 8;
const extentsSearchedPerMs = 2000;
/** Work that goes over everything then rests at least this long, and this many times what it costs. */
const rest = { leastMs: 10_000, factor: 20, mostMs: 7 * 86_400_000 };
const backupWaitMs = 5000;

/** Spaces out a task by what it costs, so that a small store is looked after often and a large one cheaply. */
class Pace {
  private due = 0;

  constructor(private readonly leastMs = rest.leastMs) {}

  get isDue(): boolean {
    return Date.now() >= this.due;
  }

  rest(costMs: number): void {
    this.due = Date.now() + Math.min(rest.mostMs, Math.max(this.leastMs, costMs * rest.factor));
  }

  /** Searches the state if it is time to. A search that has found work goes on at once. */
  search<T>(find: () => T[]): T[] {
    const started = Date.now();
    const found = this.isDue ? find() : undefined;
    if (found?.length === 0) this.rest(Date.now() - started);
    return found ?? [];
  }
}

export class Upkeep {
  readonly backup: Backup;
  private readonly censuses = new Map<string, { incarnation: string; drops: number; time: number }>();
  private readonly counting = new Set<string>();
  private readonly failedAt = new Map<string, number>();

  constructor(
    private readonly replica: Replica,
    private readonly nodes: Nodes,
    private readonly isLeading: () => boolean,
  ) {
    this.backup = new Backup(replica, nodes);
  }

  start(signal: AbortSignal): void {
    const { replica, backup } = this;
    const { state } = replica;
    const every = (name: string, ms: number, work: () => unknown): void =>
      void repeat(name, ms, () => this.isLeading() && work(), signal);
    const [review, balance, scrub, tidy, repair] = [new Pace(), new Pace(), new Pace(), new Pace(0), new Pace(0)];
    every("copying the log", tailMs, () =>
      backup.copyTail().catch((error) => delay(4 * tickMs).then(() => Promise.reject(error))),
    );
    every("snapshot", 4 * tickMs, async () => {
      if (backup.isSnapshotDue) await backup.takeSnapshot();
      else if (review.isDue) review.rest((await backup.review()) / scrubBytesPerMs);
    });
    every("census", tickMs, () => {
      for (const { name } of this.nodes.live()) void this.census(name);
    });
    every("scrub", tickMs, async () => scrub.isDue && scrub.rest(await this.scrub(signal)));
    every("housekeeping", tickMs, async () => {
      const due = tidy.search(() => dueIn(state, Date.now()));
      if (due.length > 0) await replica.propose("tidy", due);
    });
    const compaction = new Pace(tickMs);
    every("compaction", tickMs, async () => {
      for (const table of compaction.search(() => dueCompactions(state, Date.now())))
        await replica.propose("startCompaction", { ...table, id: randomUUID() }).catch(unlessQueueIsFull);
    });
    every("filing job records", 4 * tickMs, () => fileRecords(replica, this.nodes));
    every("repair", tickMs, async () => {
      const limit = movesPerRound + this.failedAt.size;
      const repairs = repair.search(() => this.untried(planRepairs(state, this.conditions(), limit)));
      if (repairs.length > 0) return this.move(repairs, "repaired");
      const moves = balance.search(() => this.untried(planBalance(state, this.conditions(), limit)));
      await this.move(moves, "balanced");
    });
  }

  /** Waits, though not for ever, until the nodes hold a copy of every change so far. */
  async backedUp(): Promise<void> {
    const [{ position }, deadline] = [this.replica.state, Date.now() + backupWaitMs];
    // A replica that does not lead cannot see the copy, and gives the leader time for it.
    if (!this.isLeading()) return delay(8 * tailMs);
    while (this.backup.copied < position && Date.now() < deadline) await delay(tailMs / 5);
  }

  private conditions(): Conditions {
    const { nodes, replica } = this;
    const lost = new Set([...replica.state.usage.keys()].filter((node) => nodes.isLost(node)));
    return { live: nodes.live(), lost, copies: nodes.copies, now: Date.now() };
  }

  /** Extents that cannot be copied must not hold up those that can. */
  private untried(moves: readonly Move[]): Move[] {
    for (const [id, time] of this.failedAt) if (time + rest.leastMs / 4 < Date.now()) this.failedAt.delete(id);
    return moves.filter(({ extent }) => !this.failedAt.has(extent.id));
  }

  private async move(moves: readonly Move[], outcome: "repaired" | "balanced"): Promise<void> {
    const errors: unknown[] = [];
    const attempt = (move: Move): Promise<void> =>
      carryOut(move, this.replica, this.nodes).then(
        () => countMove(outcome),
        (error) => {
          countMove("failed");
          this.failedAt.set(move.extent.id, Date.now());
          errors.push(error);
        },
      );
    await pMap(moves, attempt, { concurrency: copiesAtOnce });
    if (errors.length > 0) throw errors[0];
  }

  /** At each start of a node, soon after anything was dropped, and now and then. */
  private async census(node: string): Promise<void> {
    const { replica, nodes } = this;
    const now = {
      incarnation: nodes.members.get(node)?.incarnation ?? "",
      drops: replica.state.drops,
      time: Date.now(),
    };
    const last = this.censuses.get(node);
    const restMs = 4 * tickMs + (rest.factor * replica.state.tables.extents.size) / extentsSearchedPerMs;
    const isDue =
      last?.incarnation !== now.incarnation || now.time > last.time + restMs * (now.drops === last.drops ? 10 : 1);
    if (!isDue || this.counting.has(node)) return;
    this.counting.add(node);
    try {
      await takeCensus(node, replica, nodes, () => this.backedUp());
      this.censuses.set(node, now);
    } catch (error) {
      log.warn({ task: "census", node }, (error as Error).message);
      await delay(restMs);
    }
    this.counting.delete(node);
  }

  /** Returns its cost. It starts anywhere, so that restarts do not keep it from the end. */
  private async scrub(signal: AbortSignal): Promise<number> {
    const { extents } = this.replica.state.tables;
    const ids = Array.from(extents.values(), ({ id }) => id);
    const start = Math.floor(Math.random() * ids.length);
    let costMs = 0;
    for (const batch of batchesOfExtents(this.replica.state, ids.slice(start).concat(ids.slice(0, start)))) {
      if (signal.aborted || !this.isLeading()) return 0;
      await inspect(batch, true, this.replica, this.nodes);
      for (const { length } of batch) scrubbedBytes.inc(length);
      const batchMs = batch.reduce((ms, { length }) => ms + Math.max(0.5, length / scrubBytesPerMs), 0);
      costMs += batchMs;
      await delay(batchMs);
      for (let pause = 1; pause < scrubSlowing && this.replica.state.admitted.size > 0; pause++) await delay(batchMs);
    }
    return costMs;
  }
}
