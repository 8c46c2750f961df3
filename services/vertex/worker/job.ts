import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { type AttemptState, attemptWaitMs, epochOf, type RunOrder, type WorkerApi } from "#lib/cluster/worker-api.ts";
import { forbidden, jobEnded } from "#lib/errors/codes/cluster.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import type { AttemptId, Span } from "#lib/plan/attempt.ts";
import { log } from "#lib/telemetry/log.ts";
import { settlesWithin } from "#lib/time/delay.ts";
import { streamOpener } from "#lib/volume/cache-reader.ts";
import { UserHosts } from "../user-code/hosts.ts";
import { type SealedFile, WorkerAttempt, type WorkerParts } from "./attempt.ts";
import { Copies } from "./copies.ts";

/** All that a worker holds of one job. It knows nothing of job managers but their epochs, and so outlives them. */
export class WorkerJob {
  copies: Copies;
  private epoch = 0;
  private readonly hosts = new UserHosts();
  private loaded: InputOf<WorkerApi["load"]> | undefined;
  private readonly attempts = new Map<AttemptId, WorkerAttempt>();
  /** An order to run may arrive after the order to discard. */
  private readonly discarded = new Set<AttemptId>();

  constructor(
    private readonly id: string,
    private readonly vc: string,
    private readonly scratch: string,
    private readonly metadata: MetadataEndpoint,
    private readonly parts: WorkerParts,
  ) {
    this.copies = this.newCopies();
  }

  /** Refuses a job manager that has been replaced. */
  heed(epoch: number): this {
    if (epoch < this.epoch) throw jobEnded(this.id);
    this.epoch = epoch;
    return this;
  }

  load(order: InputOf<WorkerApi["load"]>): void {
    if (order.plan.stages.some(({ code }) => code) && !this.parts.runsUserCode)
      throw forbidden("run user code in a pool");
    const current = this.loaded ?? order;
    if (order.serial < current.serial) return;
    if (order.statement > current.statement) {
      for (const attempt of this.attempts.keys()) this.discard(attempt);
      // Their orders are for a statement that is over. A continuous job has statements without end.
      for (const attempt of this.discarded) if (attempt < order.serial) this.discarded.delete(attempt);
      this.copies.close().catch((err) => log.error({ job: this.id, err }, "deleting copies"));
      this.copies = this.newCopies();
    }
    this.loaded = order;
  }

  run(
    { serial, load, task, own, spreads, isExpress, ...order }: InputOf<WorkerApi["run"]>,
    token: string,
  ): Promise<AttemptState> {
    if (load) this.load(load);
    const { id: job, vc, loaded, copies, hosts } = this;
    if (loaded?.serial === serial && !this.attempts.has(task.attempt) && !this.discarded.has(task.attempt)) {
      const { plan, keepsResults, maxJoinGrowth, connections } = loaded;
      const metadata = this.metadata.as({ token });
      const folder = join(this.scratch, `attempt-${randomUUID()}`);
      const peers = othersAmong(order.peers, own);
      const held = this.shuffleFiles.bind(this);
      const assignment = { job, vc, token, metadata, plan, keepsResults, maxJoinGrowth, task, folder, hosts };
      this.attempts.set(
        task.attempt,
        new WorkerAttempt(this.parts, { ...assignment, connections, peers, spreads, isExpress, held, copies }),
      );
    }
    return this.watch(task.attempt);
  }

  async watch(id: AttemptId): Promise<AttemptState> {
    const attempt = this.attempts.get(id);
    if (!attempt) return { share: 0, result: { kind: "abandoned", cause: "died", reason: "its worker has lost it" } };
    await settlesWithin(attemptWaitMs, attempt.ended);
    return { share: attempt.share, result: attempt.result };
  }

  shuffleFiles(attempt: AttemptId, partitions: Span | undefined): SealedFile[] | undefined {
    return this.attempts.get(attempt)?.shuffleFiles(partitions);
  }

  release(attempt: AttemptId): void {
    this.attempts.get(attempt)?.release();
    this.copies.drop(attempt);
  }

  discard(id: AttemptId): void {
    const attempt = this.attempts.get(id);
    this.attempts.delete(id);
    this.discarded.add(id);
    this.copies.drop(id);
    attempt?.stop().then(
      () => {
        for (const name of attempt.resultNames) this.parts.results.remove(name);
      },
      (err) => log.error({ job: this.id, err }, "discarding an attempt"),
    );
  }

  /** Returns those that it does not have. */
  keepOnly(kept: readonly AttemptId[]): AttemptId[] {
    const keep = new Set(kept);
    for (const id of this.attempts.keys()) if (!keep.has(id) && epochOf(id) < this.epoch) this.discard(id);
    return kept.filter((id) => !this.attempts.has(id));
  }

  async end(): Promise<void> {
    this.epoch = Number.POSITIVE_INFINITY;
    const attempts = [...this.attempts.values()];
    await Promise.all([...attempts.map((attempt) => attempt.stop()), this.copies.close(), this.hosts.close()]);
    this.parts.results.expire(attempts.flatMap(({ resultNames }) => resultNames));
  }

  private newCopies(): Copies {
    return new Copies({
      job: this.id,
      scratch: this.scratch,
      disk: this.parts.disk,
      produced: (attempt, partitions) => this.shuffleFiles(attempt, partitions),
      openerFor: (token, signal) => streamOpener(this.metadata.as({ token }), signal),
    });
  }
}

/** Each worker once, and each attempt once. */
function othersAmong(peers: RunOrder["peers"], own: string | undefined): RunOrder["peers"] {
  const held = new Map<string, Set<AttemptId>>();
  for (const { url, attempts } of peers)
    if (url !== own) held.set(url, new Set([...(held.get(url) ?? []), ...attempts]));
  return [...held].map(([url, attempts]) => ({ url, attempts: [...attempts] }));
}
