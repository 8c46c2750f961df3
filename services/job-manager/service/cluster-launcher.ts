import type { AttemptState, WorkerApi } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { isUnavailable } from "#lib/http/request.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { LaunchControl, Launcher, Preference, WorkerId } from "#lib/plan/launcher.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { delay } from "#lib/time/delay.ts";
import { type StreamOpener, streamOpener } from "#lib/volume/cache-reader.ts";
import type { SlotRequest } from "../slot-pool.ts";
import type { ClaimedJob } from "./claimed-job.ts";
import { bytesScannedBy, hostsOf, likesOf, mainSplitOf, usualWorkerOf } from "./locality.ts";
import { Peers } from "./peers.ts";
import type { LiveWorker } from "./roster.ts";
import { Spreading } from "./spreading.ts";
import { WorkerLink } from "./worker-link.ts";

const outagePauseMs = 1000;
const preempted: AttemptResult = { kind: "abandoned", cause: "preempted", reason: "its token is needed elsewhere" };
/** A query of one vertex that reads no more than this may take a worker's express slot. */
const briefBytes = 2 ** 25;
const anywhere: Preference = { near: [], avoid: [], spare: false };

/** Runs one statement's attempts on the cluster's workers. */
export class ClusterLauncher implements Launcher {
  /** The number after the highest that it has been given. */
  nextAttempt = 0;
  private readonly links = new Map<LiveWorker, WorkerLink>();
  private readonly places = new Map<AttemptId, WorkerLink>();
  private readonly partPlaces = new Map<string, LiveWorker>();
  /** Attempts whose shuffle output or rows the job still needs. */
  private readonly holdings = new Map<LiveWorker, Set<AttemptId>>();
  private readonly open: StreamOpener;
  private readonly spreading = new Spreading(
    ({ id, lost }) => lost.aborted || this.job.manager.roster.pool.retiring.has(id),
  );
  private readonly peers = new Peers((attempt) => this.places.get(attempt)?.worker);
  private readonly isBrief: boolean;
  private workersInOrder: readonly WorkerId[] | undefined;
  private losses = 0;
  private heldReleases: AttemptId[] | undefined;

  constructor(
    private readonly job: ClaimedJob,
    private readonly order: InputOf<WorkerApi["load"]>,
  ) {
    this.open = streamOpener(job.asVertex, job.ended);
    const [stage, second] = order.plan.stages;
    const isOneVertex = stage?.vertices === 1 && !second && !stage.code;
    this.isBrief = order.keepsResults && isOneVertex && bytesScannedBy(stage) <= briefBytes;
  }

  /** The name of the worker that has a part of a result. */
  holderOf({ location }: OutputPart): string {
    const { name } = present(this.partPlaces.get(location), "the worker of a result").member;
    this.job.manager.roster.resultTimes.set(name, performance.now());
    return name;
  }

  /** The names of the workers that the job cannot lose without repeating work. */
  get holders(): string[] {
    return [...this.holdings].filter(([, attempts]) => attempts.size > 0).map(([{ member }]) => member.name);
  }

  /** Fences earlier job managers, and finds which of their attempts are gone. */
  async takeOver(attempts: readonly InheritedAttempt[]): Promise<Set<AttemptId>> {
    const { roster } = this.job.manager;
    const missing = new Set(attempts.map(({ attempt }) => attempt));
    const ask = async (worker: LiveWorker): Promise<void> => {
      const link = this.linkTo(worker);
      const own = attempts.filter((attempt) => attempt.worker === worker.id);
      const keep = own.map(({ attempt }) => attempt);
      const gone = new Set((await link.client.takeOver({ epoch: this.order.epoch, keep }, link.options)).missing);
      for (const { attempt, parts = [] } of own.filter(({ attempt }) => !gone.has(attempt))) {
        this.places.set(attempt, link);
        this.noteParts(parts, worker);
        this.hold(attempt, worker);
      }
    };
    await Promise.all(roster.live.map((worker) => ask(worker).catch(() => roster.bench(worker))));
    for (const [attempt, { worker }] of this.places) if (!worker.lost.aborted) missing.delete(attempt);
    return missing;
  }

  async run(task: VertexTask, control: LaunchControl, preference = anywhere): Promise<AttemptResult> {
    const { roster, history } = this.job.manager;
    const { epoch, serial, plan } = this.order;
    this.nextAttempt = Math.max(this.nextAttempt, task.attempt + 1);
    const stage = present(plan.stages[task.stage]);
    const split = mainSplitOf(stage, task.vertex);
    const hosts = split && roster.hosts.size > 1 ? await hostsOf(split, this.open) : [];
    const lastReader = split && history.readerOf(split);
    this.workersInOrder ??= roster.live.map(({ id }) => id).sort();
    const likes = likesOf({
      holdsInput: preference.near,
      hasCached: lastReader ? [lastReader] : [],
      hasReplica: hosts.flatMap((host) => roster.hosts.get(host) ?? []),
      isUsual: split ? usualWorkerOf(stage, task.vertex, this.workersInOrder) : [],
    });

    const { avoid, spare } = preference;
    const wishes = { avoid, spare, alone: task.alone ?? false, likes, isBrief: this.isBrief && !task.alone };
    return this.holdingSlot(wishes, control, undefined, (link, isExpress) => {
      if (this.losses !== roster.losses) this.peers.forget();
      this.losses = roster.losses;
      const { lost, peers } = this.peers.of(task);
      if (lost.length > 0) return Promise.resolve({ kind: "input-lost", producers: lost, unreachable: true });
      this.places.set(task.attempt, link);
      control.onPlaced?.(link.worker.id);
      if (split) history.record(split, link.worker.id);
      const load = plan.stages.length === 1 && plan.stages[0]?.vertices === 1 ? this.order : undefined;
      const own = link.worker.member.url;
      const spreads = this.spreading.spreadsOf(task, stage, link.worker);
      return this.follow(task.attempt, link, control, { epoch, serial, task, peers, own, spreads, load, isExpress });
    });
  }

  adopt(attempt: AttemptId, control: LaunchControl): Promise<AttemptResult> {
    const link = present(this.places.get(attempt), "an adopted attempt's worker");
    const wishes = { ...anywhere, alone: false, likes: [], isBrief: false };
    return this.holdingSlot(wishes, control, link.worker, () => this.follow(attempt, link, control, undefined));
  }

  release(attempt: AttemptId): void {
    if (this.heldReleases) this.heldReleases.push(attempt);
    else this.releaseNow(attempt);
  }

  /**
   * From now on, shuffle output stays until a checkpoint says that it is not needed, since a successor would otherwise
   * have to make it again. The function returned releases what has been held up to this call.
   */
  holdReleases(): () => void {
    const held = this.heldReleases ?? [];
    this.heldReleases = [];
    return () => {
      for (const attempt of held) this.releaseNow(attempt);
    };
  }

  /** Once the job is no longer ours, its attempts are a successor's to keep, or go when the workers hear of its end. */
  discard(attempt: AttemptId): void {
    if (!this.job.ended.aborted) this.places.get(attempt)?.drop("discard", attempt);
    this.letGo(attempt);
    this.places.delete(attempt);
    this.peers.forget();
  }

  private releaseNow(attempt: AttemptId): void {
    if (!this.job.ended.aborted) this.places.get(attempt)?.drop("release", attempt);
    this.letGo(attempt);
  }

  private hold(attempt: AttemptId, worker: LiveWorker): void {
    if (!this.holdings.get(worker)?.add(attempt)) this.holdings.set(worker, new Set([attempt]));
  }

  private letGo(attempt: AttemptId): void {
    const worker = this.places.get(attempt)?.worker;
    if (worker) this.holdings.get(worker)?.delete(attempt);
    for (const copier of this.spreading.forget(attempt)) {
      const isWorthTelling = copier !== worker && !copier.lost.aborted && !this.job.ended.aborted;
      if (isWorthTelling) this.linkTo(copier).drop("release", attempt);
    }
  }

  /** Fails as soon as the attempt is stopped. What it may still write is its own, and nobody will name it. */
  private holdingSlot(
    wishes: Omit<SlotRequest, "job" | "grant" | "preempt">,
    control: LaunchControl,
    known: LiveWorker | undefined,
    work: (link: WorkerLink, isExpress: boolean) => Promise<AttemptResult>,
  ): Promise<AttemptResult> {
    const { roster } = this.job.manager;
    return new Promise<AttemptResult>((resolve, reject) => {
      if (control.isStopped) throw cancelled();
      const end = (result: AttemptResult): void => {
        control.onStop = undefined;
        roster.pool.cancel(request);
        roster.dispatch();
        resolve(result);
      };
      const fail = (error: unknown): void => {
        reject(error);
        end(preempted);
      };
      const grant = (id: WorkerId, isExpress = false): void => {
        try {
          const worker = known ?? present(roster.find(id));
          roster.used.add(worker.member.name);
          work(this.linkTo(worker), isExpress).then(end, fail);
        } catch (error) {
          fail(error);
        }
      };
      const { avoid, spare, alone, likes, isBrief } = wishes;
      const request = { job: this.job.id, avoid, spare, alone, likes, isBrief, grant, preempt: () => end(preempted) };
      control.onStop = () => fail(cancelled());
      if (known) {
        roster.pool.occupy(request, known.id);
        grant(known.id);
      } else {
        roster.pool.request(request);
        roster.dispatch();
      }
    });
  }

  private async follow(
    attempt: AttemptId,
    link: WorkerLink,
    control: LaunchControl,
    start: InputOf<WorkerApi["run"]> | undefined,
  ): Promise<AttemptResult> {
    const { worker } = link;
    let mayHaveStarted = !start;
    try {
      if (start && !start.load && !link.isLoaded) await link.loaded();
      mayHaveStarted = true;
      let state: AttemptState = start ? await link.client.run(start, link.options) : { share: 0 };
      while (!state.result) {
        if (control.isStopped || !this.places.has(attempt)) throw cancelled();
        control.onProgress?.(state.share);
        state = await link.client.watch({ epoch: this.order.epoch, attempt }, link.options);
      }
      // A worker knows nothing of an attempt that was preempted and discarded, and is not to blame for that.
      if (worker.lost.aborted || control.isStopped || !this.places.has(attempt)) throw cancelled();
      if (state.result.kind === "succeeded" && this.leavesFiles(state.result)) {
        this.hold(attempt, worker);
        this.spreading.noteOutput(attempt, state.result.metrics.bytesShuffled);
      }
      if (state.result.kind === "succeeded") this.noteParts(state.result.parts, worker);
      else await this.settle(state.result, worker, control.signal);
      return state.result;
    } catch (error) {
      if (!worker.lost.aborted && !isUnavailable(error)) throw error;
      this.job.manager.roster.bench(worker);
      const cause = mayHaveStarted ? "died" : "unstarted";
      return { kind: "abandoned", cause, reason: `${worker.id} stopped answering` };
    }
  }

  private async settle(result: AttemptResult, worker: LiveWorker, signal: AbortSignal): Promise<void> {
    if (result.kind === "abandoned" && result.cause === "outage") {
      await delay(outagePauseMs, signal);
      await this.job.asVertex.identify({}, { signal, persistMs: Number.POSITIVE_INFINITY });
    }
    // A worker that knows nothing of the attempt has restarted, sooner than a heartbeat could tell.
    if (result.kind === "abandoned" && result.cause === "died") this.job.manager.roster.bench(worker);
  }

  private leavesFiles({ partitionBytes = [], parts }: Extract<AttemptResult, { kind: "succeeded" }>): boolean {
    return partitionBytes.length > 0 || parts.some((part) => this.isResult(part));
  }

  private isResult({ output }: OutputPart): boolean {
    return this.order.plan.outputs[output]?.target.kind === "result";
  }

  private noteParts(parts: readonly OutputPart[], worker: LiveWorker): void {
    for (const { location } of parts.filter((part) => this.isResult(part))) this.partPlaces.set(location, worker);
  }

  private linkTo(worker: LiveWorker): WorkerLink {
    const link = this.links.get(worker) ?? new WorkerLink(worker, this.job.tokens.vertex, this.order);
    this.links.set(worker, link);
    return link;
  }
}

interface InheritedAttempt {
  readonly attempt: AttemptId;
  readonly worker?: WorkerId | undefined;
  readonly parts?: readonly OutputPart[];
}
