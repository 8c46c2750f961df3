// A worker's copies of what many of a job's vertices read. Each is fetched once, shared by the attempts, and passed on.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { copiesPath, type Gathering, type Listing, type Shared, workerApi } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import { jobEnded } from "#lib/errors/codes/cluster.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { isUnavailable } from "#lib/http/request.ts";
import type { AttemptId, Span } from "#lib/plan/attempt.ts";
import { contentKey } from "#lib/volume/cache.ts";
import type { StreamOpener } from "#lib/volume/cache-reader.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { areWhole } from "../shuffle.ts";
import type { Disk } from "./disk.ts";
import { areSound, type CheckedFile, saveChecked } from "./local-files.ts";
import { type Arrival, concurrentPeers, type Landing, Peer } from "./peer.ts";

export interface CopySite {
  readonly job: string;
  readonly scratch: string;
  readonly disk: Disk;
  /** This worker's own shuffle output. */
  produced(attempt: AttemptId, partitions: Span | undefined): readonly CheckedFile[] | undefined;
  openerFor(token: string, signal: AbortSignal): StreamOpener;
}

/** A relay answers several times a second, even while it is fetching. */
const relayPatienceMs = 2000;
/** A relay that takes longer than this for each step from the origin is passed over. */
const slowHop = { ms: 5000, bytesPerMs: 4000 };

function keysOf(shared: Shared): string[] {
  if (shared.kind === "files") return shared.files.map(contentKey);
  return shared.attempts.map((attempt) => `${attempt}:${shared.partitions?.start}-${shared.partitions?.end}`);
}

function someOf(shared: Shared, isWanted: (at: number) => boolean): Shared {
  const some = <T>(all: readonly T[]): T[] => all.filter((_, at) => isWanted(at));
  return shared.kind === "files"
    ? { ...shared, files: some(shared.files) }
    : { ...shared, attempts: some(shared.attempts) };
}

/** For one statement. */
export class Copies {
  private readonly folder: string;
  private readonly held = new Map<string, readonly CheckedFile[]>();
  /** Each resolves to whether every origin answered. */
  private readonly arriving = new Map<string, Promise<boolean>>();
  private readonly keysByAttempt = new Map<AttemptId, string[]>();
  private readonly dropped = new Set<AttemptId>();
  private readonly stopper = new AbortController();
  private readonly landing: Landing = {
    newPath: () => join(this.folder, `copy-${randomUUID()}`),
    expect: (bytes) => {
      this.site.disk.makeRoom(bytes);
      mkdirSync(this.folder, { recursive: true });
    },
  };

  constructor(private readonly site: CopySite) {
    this.folder = join(site.scratch, `copies-${randomUUID()}`);
    setMaxListeners(0, this.stopper.signal);
  }

  /** For each attempt or file, what is here of it. */
  find(shared: Shared): (readonly CheckedFile[] | undefined)[] {
    return keysOf(shared).map((key, at) => {
      const copy = this.held.get(key);
      if (copy) return areWhole(copy) ? copy : undefined;
      return shared.kind === "shuffle"
        ? this.site.produced(present(shared.attempts[at]), shared.partitions)
        : undefined;
    });
  }

  /** Fetches what is neither here nor on its way, and waits for all. False if some origin did not answer. */
  async gather(order: Gathering, token: string): Promise<boolean> {
    if (this.stopper.signal.aborted) throw jobEnded(this.site.job);
    const keys = keysOf(order.shared);
    const found = this.find(order.shared);
    const shared = someOf(order.shared, (at) => !found[at] && !this.arriving.has(present(keys[at])));
    const own = keysOf(shared);
    if (own.length > 0) {
      const fetching = this.fetch({ ...order, shared }, token).finally(() => {
        for (const key of own) this.arriving.delete(key);
      });
      for (const key of own) this.arriving.set(key, fetching);
    }
    return (await Promise.all(new Set(keys.flatMap((key) => this.arriving.get(key) ?? [])))).every(Boolean);
  }

  /** Forgets the copies that the disk has spoilt, so that they are fetched again. */
  async verify(shared: Shared): Promise<void> {
    for (const key of keysOf(shared)) {
      const copy = this.held.get(key);
      if (copy && !(await areSound(copy)) && this.held.get(key) === copy) this.remove(key);
    }
  }

  drop(attempt: AttemptId): void {
    this.dropped.add(attempt);
    for (const key of this.keysByAttempt.get(attempt) ?? []) this.remove(key);
    this.keysByAttempt.delete(attempt);
  }

  async close(): Promise<void> {
    this.stopper.abort();
    await Promise.allSettled(this.arriving.values());
    this.held.clear();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private remove(key: string): void {
    for (const { path } of this.held.get(key) ?? []) rmSync(path, { force: true });
    this.held.delete(key);
  }

  private async take(shared: Shared, arrivals: AsyncIterable<Arrival>): Promise<void> {
    const keys = keysOf(shared);
    for await (const { at, files } of arrivals) {
      const key = present(keys[at]);
      this.remove(key);
      this.held.set(key, files);
      const attempt = shared.kind === "shuffle" ? present(shared.attempts[at]) : undefined;
      if (attempt === undefined) continue;
      this.keysByAttempt.set(attempt, [...(this.keysByAttempt.get(attempt) ?? []), key]);
      if (this.dropped.has(attempt)) this.drop(attempt);
    }
  }

  private missingOf(shared: Shared): Shared {
    const found = this.find(shared);
    return someOf(shared, (at) => !found[at]);
  }

  private async fetch(order: Gathering, token: string): Promise<boolean> {
    for (const [at, relay] of order.relays.entries()) {
      const rest = { ...order, shared: this.missingOf(order.shared), relays: order.relays.slice(at + 1) };
      if (keysOf(rest.shared).length === 0 || !(await this.tryRelay(relay, rest, token))) break;
    }
    const shared = this.missingOf(order.shared);
    const pulls =
      shared.kind === "files"
        ? shared.files.map((file) => () => this.fromStore(file, token))
        : order.origins.map((origin) => () => this.fromProducer(origin, shared, token));
    // All must have stopped writing before the folder can go.
    const answers = await pMap(pulls, (pull) => pull(), { concurrency: concurrentPeers, stopOnError: false }).catch(
      (error: AggregateError) => Promise.reject(error.errors[0]),
    );
    return answers.every(Boolean);
  }

  /** Returns whether another relay might have what is still missing. None has what this one could not get. */
  private async tryRelay(url: string, order: Gathering, token: string): Promise<boolean> {
    const { shared, relays, bytes } = order;
    const givingUp = new AbortController();
    const giveUp = (): void => givingUp.abort();
    const timer = setTimeout(giveUp, (relays.length + 2) * (slowHop.ms + bytes / slowHop.bytesPerMs));
    this.stopper.signal.addEventListener("abort", giveUp);
    try {
      if (this.stopper.signal.aborted) giveUp();
      const peer = new Peer(url, token, givingUp.signal, relayPatienceMs);
      let listing: Listing | undefined;
      while (!listing) ({ listing } = workerApi.gather.output.parse(await peer.ask("gather", order)));
      await this.take(shared, peer.download(copiesPath, shared, listing, this.landing));
      return listing.every(Boolean);
    } catch (error) {
      // If the fault is this worker's own, the origin's turn brings it out again.
      if (!(error instanceof OrreryError) || this.stopper.signal.aborted) throw error;
      return true;
    } finally {
      clearTimeout(timer);
      this.stopper.signal.removeEventListener("abort", giveUp);
    }
  }

  private async fromProducer(
    { url, attempts }: Gathering["origins"][number],
    missing: Extract<Shared, { kind: "shuffle" }>,
    token: string,
  ): Promise<boolean> {
    const shared = { ...missing, attempts: attempts.filter((attempt) => missing.attempts.includes(attempt)) };
    if (shared.attempts.length === 0) return true;
    try {
      await this.take(shared, new Peer(url, token, this.stopper.signal).shuffleOutput(shared, this.landing));
      return true;
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      return false;
    }
  }

  private async fromStore(file: FileVersion, token: string): Promise<boolean> {
    const { signal } = this.stopper;
    const stream = await this.site.openerFor(token, signal)(file);
    if (!stream || stream.size < file.size) throw inputChanged(file.path).hinting("run the job again");
    this.landing.expect?.(file.size);
    const copy = await saveChecked(stream.read({ start: 0, end: file.size }, signal), this.landing.newPath());
    this.remove(contentKey(file));
    this.held.set(contentKey(file), [copy]);
    return true;
  }
}
