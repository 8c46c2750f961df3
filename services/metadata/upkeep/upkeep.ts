// The store's background work. One replica does it at a time to save effort; it is safe if several do.
import pMap from "p-map";
import { delay, repeat } from "#lib/time/delay.ts";
import type { Nodes } from "../nodes.ts";
import { Backup } from "../replication/backup.ts";
import type { Replica } from "../replication/replica.ts";
import { dueIn } from "../state/housekeeping.ts";
import { takeCensus } from "./census.ts";
import { carryOut } from "./copy.ts";
import { batchesOfExtents, inspect } from "./inspection.ts";
import { type Conditions, type Move, planBalance, planRepairs } from "./plan-copies.ts";

const tickMs = 250;
const tailMs = 50;
const movesPerRound = 500;
const copiesAtOnce = 6;
const scrubBytesPerMs = 32_000;
/** Work that goes over everything then rests at least this long, and this many times as long as it took. */
const rest = { leastMs: 10_000, factor: 20, mostMs: 7 * 86_400_000 };
const backupWaitMs = 5000;

/** Spaces out a task by what it costs, so that a small store is looked after often and a large one cheaply. */
class Pace {
  private due = 0;

  constructor(private readonly leastMs = rest.leastMs) {}

  async run(work: () => unknown, early = false): Promise<void> {
    const started = Date.now();
    if (started < this.due && !early) return;
    try {
      await work();
    } finally {
      this.due = Date.now() + Math.min(rest.mostMs, Math.max(this.leastMs, (Date.now() - started) * rest.factor));
    }
  }
}

export class Upkeep {
  readonly backup: Backup;
  private readonly censuses = new Map<string, { pace: Pace; incarnation: string; drops: number; soonest: number }>();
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
    const every = (name: string, ms: number, work: () => unknown): void =>
      void repeat(name, ms, () => this.isLeading() && work(), signal);
    const [review, balance, scrub, tidy] = [new Pace(), new Pace(), new Pace(), new Pace(2 * tickMs)];
    every("copying the log", tailMs, () =>
      backup.copyTail().catch((error) => delay(4 * tickMs).then(() => Promise.reject(error))),
    );
    every("snapshot", 4 * tickMs, () =>
      backup.isSnapshotDue ? backup.takeSnapshot() : review.run(() => backup.review()),
    );
    every("census", tickMs, () => Promise.all(this.nodes.live().map(({ name }) => this.census(name))));
    every("scrub", tickMs, () => scrub.run(() => this.scrub(signal)));
    every("housekeeping", tickMs, async () => {
      let due: ReturnType<typeof dueIn> = [];
      await tidy.run(() => {
        due = dueIn(replica.state, Date.now());
      });
      if (due.length > 0) await replica.propose("tidy", due);
    });
    const repair = new Pace(0);
    every("repair", tickMs, async () => {
      let moves: Move[] = [];
      await repair.run(() => {
        moves = this.untried(planRepairs(replica.state, this.conditions(), movesPerRound + this.failedAt.size));
      }, this.hasMoved);
      if (moves.length === 0) {
        await balance.run(() => {
          moves = this.untried(planBalance(replica.state, this.conditions(), movesPerRound));
        }, this.hasMoved);
      }
      await this.move(moves);
    });
  }

  /** Waits, though not for ever, until the nodes hold a copy of every change so far. */
  async backedUp(): Promise<void> {
    const [{ position }, deadline] = [this.replica.state, Date.now() + backupWaitMs];
    // A replica that does not lead cannot see the copy, and gives the leader time for it.
    if (!this.isLeading()) return delay(8 * tailMs);
    while (this.backup.copied < position && Date.now() < deadline) await delay(tailMs / 5);
  }

  private hasMoved = false;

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

  private async move(moves: readonly Move[]): Promise<void> {
    const errors: unknown[] = [];
    const attempt = (move: Move): Promise<void> =>
      carryOut(move, this.replica, this.nodes).catch((error) => {
        this.failedAt.set(move.extent.id, Date.now());
        errors.push(error);
      });
    await pMap(moves, attempt, { concurrency: copiesAtOnce });
    this.hasMoved = errors.length < moves.length;
    if (errors.length > 0) throw errors[0];
  }

  private async census(node: string): Promise<void> {
    const { replica, nodes } = this;
    const now = { incarnation: nodes.members.get(node)?.incarnation ?? "", drops: replica.state.drops };
    const last = this.censuses.get(node) ?? { pace: new Pace(), incarnation: "", drops: 0, soonest: 0 };
    const early = now.incarnation !== last.incarnation || (now.drops !== last.drops && Date.now() > last.soonest);
    await last.pace.run(async () => {
      await takeCensus(node, replica, nodes, () => this.backedUp());
      this.censuses.set(node, {
        ...last,
        ...now,
        soonest: Date.now() + 4 * tickMs + replica.state.tables.extents.size / 10,
      });
    }, early);
  }

  /** Starts anywhere, so that restarts do not keep it from the end. */
  private async scrub(signal: AbortSignal): Promise<void> {
    const { extents } = this.replica.state.tables;
    const ids = Array.from(extents.values(), ({ id }) => id);
    const start = Math.floor(Math.random() * ids.length);
    const inTurn = function* () {
      for (const id of ids.slice(start).concat(ids.slice(0, start))) yield* [extents.get(id) ?? []].flat();
    };
    for (const batch of batchesOfExtents(inTurn())) {
      if (signal.aborted || !this.isLeading()) return;
      await inspect(batch, true, this.replica, this.nodes);
      await delay(batch.reduce((ms, { length }) => ms + Math.max(0.5, length / scrubBytesPerMs), 0));
    }
  }
}
