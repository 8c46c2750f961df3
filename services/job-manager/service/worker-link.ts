import type { WorkerApi } from "#lib/cluster/worker-api.ts";
import type { CallOptions, InputOf, RpcClient } from "#lib/http/rpc.ts";
import type { AttemptId } from "#lib/plan/attempt.ts";
import type { LiveWorker } from "./roster.ts";

/** Long enough to replace a kept connection that the worker has just closed. */
const persistMs = 100;
/** A frozen worker is noticed sooner, by its missing heartbeats. This is for one that only we cannot reach. */
const slowMs = 10_000;
const dropPersistMs = 30_000;

/** One statement's calls to one worker. */
export class WorkerLink {
  readonly client: RpcClient<WorkerApi>;
  readonly options: CallOptions;
  isLoaded = false;
  private loading: Promise<unknown> | undefined;
  private drops: { release: AttemptId[]; discard: AttemptId[] } | undefined;

  constructor(
    readonly worker: LiveWorker,
    token: string,
    private readonly order: InputOf<WorkerApi["load"]>,
  ) {
    this.client = worker.endpoint.as({ token });
    this.options = { signal: worker.lost, persistMs, slowMs };
  }

  loaded(): Promise<unknown> {
    this.loading ??= this.client.load(this.order, this.options).then(
      () => {
        this.isLoaded = true;
      },
      (error) => {
        this.loading = undefined;
        throw error;
      },
    );
    return this.loading;
  }

  /** Also tells a worker that is given up, in case it comes back. What it never hears of goes with the job. */
  drop(kind: "release" | "discard", attempt: AttemptId): void {
    if (!this.drops) {
      const drops = { release: [], discard: [] };
      this.drops = drops;
      setImmediate(() => {
        this.drops = undefined;
        this.client.drop({ epoch: this.order.epoch, ...drops }, { persistMs: dropPersistMs }).catch(() => undefined);
      });
    }
    this.drops[kind].push(attempt);
  }
}
