// One copy of the metadata in memory. Any replica may write: the log's order decides, and all apply the same records.
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { present } from "#lib/errors/assert.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { LogEntry, TrimmedLog } from "#lib/log/log.ts";
import { delay } from "#lib/time/delay.ts";
import type { Nodes } from "../nodes.ts";
import type { Actor } from "../state/authority.ts";
import {
  applyRecord,
  type CommandInput,
  type CommandName,
  type CommandOutput,
  formatVersion,
  type LogRecord,
  type Outcome,
  type Proposal,
} from "../state/machine.ts";
import type { SnapshotPlace } from "../state/rows.ts";
import { restoreSnapshot } from "../state/snapshot.ts";
import { State } from "../state/state.ts";
import { BlobWriter, linesOfBlob } from "./blobs.ts";
import { countChange, writeSeconds } from "./metrics.ts";

/** NATS takes 1 MiB, and a character may take three bytes. A longer record goes to the extent nodes. */
const maxBodyLength = 300_000;
const blobBodyPrefix = "blob ";

interface Waiter {
  /** Unset, it waits only for the replica to be current. */
  readonly proposal?: string;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export function recordBody(proposals: readonly string[]): string {
  const seed = proposals.length > 0 ? randomBytes(16).toString("base64url") : "";
  return `{"version":${formatVersion},"time":${Date.now()},"seed":"${seed}","proposals":[${proposals.join()}]}`;
}

export function proposalText<Name extends CommandName>(
  name: Name,
  input: CommandInput<Name>,
  actor?: Actor,
  request?: string,
): string {
  const proposal: Proposal = {
    name,
    input,
    actor: actor ?? { claims: { use: "upkeep" } },
    request,
    received: Date.now(),
  };
  return JSON.stringify(proposal);
}

async function expanded(entry: LogEntry, nodes: Nodes): Promise<LogEntry> {
  if (!entry.body.startsWith(blobBodyPrefix)) return entry;
  const [, name = "", length] = entry.body.split(" ");
  for await (const body of linesOfBlob(nodes, name, Number(length))) return { ...entry, body };
  throw storeDamaged(name, "it is cut short");
}

export class Replica {
  /** The records since the latest snapshot that change anything. */
  recent: LogEntry[] = [];
  recentLength = 0;
  /** Set once the log no longer goes on from this state. */
  broken: OrreryError | undefined;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly waiters: Waiter[] = [];
  private wantsPoll = false;
  private pumping = false;

  private constructor(
    readonly state: State,
    readonly log: TrimmedLog,
    private readonly nodes: Nodes,
  ) {}

  /** From the latest snapshot that the log names, and the records after it. */
  static async load(log: TrimmedLog, start: number, nodes: Nodes): Promise<Replica> {
    const entries: LogEntry[] = [];
    let place: SnapshotPlace | undefined;
    // Backwards, since the blobs of records before the snapshot may be gone.
    for (const stored of (await log.read(start)).toReversed()) {
      if (stored.position <= (place?.position ?? 0)) break;
      const entry = await expanded(stored, nodes);
      entries.push(entry);
      const { proposals }: LogRecord = entry.body.includes('"snapshot"') ? JSON.parse(entry.body) : { proposals: [] };
      for (const { name, input } of proposals) {
        if (name === "snapshot" && (input as SnapshotPlace).position > (place?.position ?? 0))
          place = input as SnapshotPlace;
      }
    }
    if ((place?.position ?? 0) < start)
      throw storeDamaged("the log", `it starts after record ${start}, and names no snapshot`);
    const state = place ? await restoreSnapshot(linesOfBlob(nodes, place.blob, place.length)) : new State();
    const replica = new Replica(state, log, nodes);
    for (const entry of entries.reverse()) if (entry.position > state.position) replica.apply(entry);
    return replica;
  }

  /** Resolves once the state holds every change that was acknowledged, by any replica, before the call. */
  async current(): Promise<State> {
    await this.enqueue(undefined);
    return this.state;
  }

  /** The same input, actor and `request` may be proposed again after a failure. Without an actor it is upkeep. */
  propose<Name extends CommandName>(
    name: Name,
    input: CommandInput<Name>,
    actor?: Actor,
    request?: string,
  ): Promise<CommandOutput<Name>> {
    countChange(name);
    return this.enqueue(proposalText(name, input, actor, request)) as Promise<CommandOutput<Name>>;
  }

  /** Takes in what other replicas have written, without making sure that it is all. */
  poll(): void {
    this.wantsPoll = true;
    void this.pump();
  }

  /** Resolves at the next change, or after `ms`. */
  changed(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        this.changes.off("change", done);
        resolve();
      };
      const timer = setTimeout(done, ms);
      this.changes.on("change", done);
    });
  }

  private enqueue(proposal: string | undefined): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.waiters.push({ proposal, resolve, reject });
      void this.pump();
    });
  }

  /** All that arrives during one write shares the next. */
  private async pump(): Promise<void> {
    if (this.pumping) return;
    this.pumping = true;
    while (this.waiters.length > 0 || this.wantsPoll) {
      let length = 0;
      const beyond = this.waiters.findIndex(({ proposal = "" }, index) => {
        length += proposal.length;
        return index > 0 && length > maxBodyLength - 200;
      });
      const group = this.waiters.splice(0, beyond < 0 ? this.waiters.length : beyond);
      try {
        await this.settle(group);
      } catch (thrown) {
        const error = toOrreryError(thrown);
        if (error.code === storeDamaged.code || error.code === storeTooNew.code) this.broken ??= error;
        for (const { reject } of group) reject(unavailable("the metadata's log", error.message));
      }
    }
    this.pumping = false;
  }

  private async settle(group: readonly Waiter[]): Promise<void> {
    const proposals = group.flatMap(({ proposal }) => proposal ?? []);
    const writes = proposals.length > 0 || (group.length > 0 && !this.log.readsAreCurrent);
    if (!writes) this.wantsPoll = false;
    if (this.broken) throw this.broken;
    const outcomes = writes
      ? await this.write(recordBody(proposals)).finally(writeSeconds.startTimer())
      : await this.catchUp();
    let index = 0;
    for (const { proposal, resolve, reject } of group) {
      const outcome = proposal === undefined ? { result: undefined } : present(outcomes[index++]);
      if ("error" in outcome) reject(outcome.error);
      else resolve(outcome.result);
    }
  }

  private async write(body: string): Promise<Outcome[]> {
    const stored = body.length > maxBodyLength ? await this.putAside(body) : body;
    for (let losses = 0; ; losses++) {
      const position = this.state.position + 1;
      if (await this.log.append({ position, body: stored })) return this.apply({ position, body });
      if (losses === 100) throw unavailable("the log", "other replicas keep writing first");
      if (losses > 1) await delay(Math.random() * losses);
      await this.catchUp();
    }
  }

  private async putAside(body: string): Promise<string> {
    const blob = new BlobWriter(this.nodes, "record", this.state.position, this.state.settings.draining);
    await blob.append([body]);
    return `${blobBodyPrefix}${blob.name} ${blob.length}`;
  }

  private async catchUp(): Promise<Outcome[]> {
    for (const entry of await this.log.read(this.state.position)) this.apply(await expanded(entry, this.nodes));
    return [];
  }

  private apply(entry: LogEntry): Outcome[] {
    const { state } = this;
    const snapshots = state.settings.snapshots;
    const outcomes = applyRecord(state, entry.position, JSON.parse(entry.body));
    if (outcomes.length === 0) return outcomes;
    this.recent.push(entry);
    this.recentLength += entry.body.length;
    if (state.settings.snapshots !== snapshots) {
      this.recent = this.recent.filter(({ position }) => position > present(state.settings.snapshots[0]).position);
      this.recentLength = this.recent.reduce((length, { body }) => length + body.length, 0);
    }
    this.changes.emit("change");
    return outcomes;
  }
}
