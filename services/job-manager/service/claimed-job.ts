import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Crew } from "#lib/cluster/crew.ts";
import { type JobInfo, type JobRequest, scriptSchema } from "#lib/cluster/job.ts";
import type { MetadataApi, MetadataClient, MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { mostTokensOf, planWidth, withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { firstAttemptOf } from "#lib/cluster/worker-api.ts";
import { postgresTablesOf, type Reading } from "#lib/connectors/reading.ts";
import { present } from "#lib/errors/assert.ts";
import { jobEnded } from "#lib/errors/codes/cluster.ts";
import { outOfMemory } from "#lib/errors/codes/evaluation.ts";
import { vertexTooLarge } from "#lib/errors/codes/job.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { SentTrace } from "#lib/history/packed.ts";
import type { StoredTrace } from "#lib/history/record.ts";
import { Tracer } from "#lib/history/tracer.ts";
import type { CallOptions, OutputOf } from "#lib/http/rpc.ts";
import { changesStore, filesScannedBy, type OutputParts } from "#lib/plan/commit.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import { analysisLines, planField } from "#lib/plan/plan-lines.ts";
import type { JobProgress, StageReport } from "#lib/plan/report.ts";
import { retryingConflicts } from "#lib/plan/retry.ts";
import { ofStatement, rowCountsOf } from "#lib/plan/row-counts.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import { JobMachine } from "../machine.ts";
import { failureLimits, JobRun, traceOf } from "../run-job.ts";
import { attemptsAtOnce } from "../slot-pool.ts";
import { attemptsIn, type GraphSnapshot } from "../snapshot.ts";
import { type Checkpoint, readCheckpoint, type Statement, writeCheckpoint } from "./checkpoint.ts";
import { ClusterLauncher } from "./cluster-launcher.ts";
import { type Changes, changesOf } from "./commit.ts";
import { compileSomewhere } from "./compilers.ts";
import type { ReadHistory } from "./locality.ts";
import { Outside } from "./outside.ts";
import type { Roster } from "./roster.ts";
import { Steps } from "./steps.ts";
import { handIn } from "./trace.ts";

export type Claim = NonNullable<OutputOf<MetadataApi["claimJob"]>["job"]>;

/** What all of a job manager's jobs share. */
export interface ManagerParts {
  readonly metadata: MetadataEndpoint;
  readonly roster: Roster;
  readonly history: ReadHistory;
  readonly crew: Crew | undefined;
  /** The service's own. */
  readonly token: string;
}

const tickMs = 200;
const checkpointMs = 1000;
const widening = 8;
const maxWidened = 1000;
const maxEventsPerStatement = 500;

/** One epoch of one job: its statements in turn, each compiled, run and committed. */
export class ClaimedJob {
  readonly id: string;
  readonly tokens: Claim["tokens"];
  readonly info: JobInfo;
  readonly asVertex: MetadataClient;
  /** The job has ended elsewhere, or has passed to another job manager. */
  readonly ended: AbortSignal;
  progress: JobProgress | undefined;
  private readonly request: JobRequest;
  private readonly asManager: MetadataClient;
  private readonly stopper = new AbortController();
  private readonly untilAnswered: CallOptions;
  /** These three are of the statement that is running. */
  private events: Checkpoint["events"] = [];
  private stages: readonly StageReport[] = [];
  private trace: (() => StoredTrace) | undefined;
  private launcher: ClusterLauncher | undefined;
  private nextAttempt: number;

  constructor(
    readonly manager: ManagerParts,
    private readonly claim: Claim,
  ) {
    ({ tokens: this.tokens, info: this.info, request: this.request } = claim);
    this.id = this.info.id;
    this.asManager = manager.metadata.as({ token: this.tokens.manager });
    this.asVertex = manager.metadata.as({ token: this.tokens.vertex });
    this.ended = this.stopper.signal;
    setMaxListeners(0, this.ended);
    this.untilAnswered = { signal: this.ended, persistMs: Number.POSITIVE_INFINITY };
    this.nextAttempt = firstAttemptOf(this.info.epoch);
  }

  get shuffleHolders(): string[] {
    return this.launcher?.holders ?? [];
  }

  stop(): void {
    this.stopper.abort();
  }

  /** Never fails. */
  async run(): Promise<void> {
    try {
      await this.runStatements();
    } catch (thrown) {
      const error = toOrreryError(thrown);
      if (this.ended.aborted || error.code === jobEnded.code) return this.saveLastTrace();
      if (error.cause) log.error({ job: this.id, err: error.cause }, error.message);
      const account = {
        stages: [...this.stages],
        events: this.events,
        error: error.toFailure(),
        trace: await this.endTrace(false),
      };
      await this.asManager.failJob(account, this.untilAnswered).catch((refusal: OrreryError) => {
        if (!this.ended.aborted && refusal.code !== jobEnded.code) log.warn({ job: this.id }, refusal.message);
      });
    }
  }

  /** If this does not get through, the record has the last checkpoint's trace. */
  private async saveLastTrace(): Promise<void> {
    const trace = this.trace && (await handIn({ ...this.trace(), ended: Date.now() }, false, undefined));
    if (trace)
      await this.asManager.saveLastTrace({ trace, events: this.events }, { persistMs: 2000 }).catch(() => undefined);
  }

  private async endTrace(isCommitted: boolean): Promise<SentTrace | undefined> {
    return this.trace && handIn({ ...this.trace(), ended: Date.now() }, isCommitted, this.asManager);
  }

  private async runStatements(): Promise<void> {
    const { publication } = this.claim;
    if (publication && (await new Outside(this.manager, this.claim, this.ended).finish(publication))) return;
    let saved = await this.readCheckpoint();
    const { follow, interactive } = this.request;
    const steps = follow && new Steps(!interactive && !follow.until, this.ended, (message) => this.note(message));
    // It waits for input, not for a plan.
    if (steps) this.progress = { share: 0, finishedVertices: 0, vertices: 0 };
    for (let index = this.info.statements, count = index + 1; index < count; index++) {
      const compile = (): Promise<Statement | undefined> => this.compile(index);
      const run = (): Promise<number> =>
        retryingConflicts(async (compiled) => {
          const [statement, inherited] = [saved ?? (await (steps?.next(compile) ?? compile())), saved];
          saved = undefined;
          if (statement) compiled(statement.plan);
          return this.runStatement(index, statement, inherited);
        }, this.ended);
      // A query's caller tries again itself.
      count = await (steps && !interactive ? steps.persisting(run) : run());
    }
  }

  /** Returns how many statements the job has, or 0 if no more are to run here. */
  private async runStatement(index: number, statement: Statement | undefined, inherited?: Checkpoint): Promise<number> {
    const { crew } = this.manager;
    if (!statement)
      await this.commit(index, true, changesOf({ outputs: [], stages: [], catalogChanges: [] }, [], undefined));
    else if (statement.plan.code && crew && !crew.job) await this.asManager.dedicateJob({}, this.untilAnswered);
    else {
      await this.execute(statement, inherited).catch((error) => this.widen(statement, error));
      return statement.statements;
    }
    return 0;
  }

  /** The last remedy for a lack of memory or disk, which also helps a job of one vertex: the statement in many partitions. */
  private async widen({ statement, statements, plan }: Statement, error: unknown): Promise<void> {
    const readsFiles = plan.stages.some((stage) => filesScannedBy(stage).length > 0);
    const isChosen = this.request.partitions !== undefined;
    const lacking = { [outOfMemory.code]: "memory", [vertexTooLarge.code]: "disk" }[toOrreryError(error).code];
    if (!lacking || isChosen || !readsFiles) throw error;
    const widest = plan.stages.reduce((most, { vertices }) => Math.max(most, vertices), 1);
    const partitions = Math.min(maxWidened, widening * widest);
    if (partitions <= widest) throw error;
    this.note(`the statement ran out of ${lacking}, and starts over in ${partitions} partitions`);
    await this.execute({ ...present(await this.compile(statement, partitions), "the statement's plan"), statements });
  }

  private async readCheckpoint(): Promise<Checkpoint | undefined> {
    if (this.claim.checkpoint === undefined) return undefined;
    try {
      const saved = await readCheckpoint(this.asManager, this.claim.checkpoint, this.ended);
      if (saved.statement !== this.info.statements) return undefined;
      this.events = saved.events;
      if (postgresTablesOf(saved.plan).length === 0) return saved;
      this.note("the statement starts over, since its snapshot of PostgreSQL ended with its job manager");
      return undefined;
    } catch (error) {
      this.note(`the statement starts over, since its checkpoint cannot be read: ${(error as Error).message}`);
      return undefined;
    }
  }

  private async compile(statement: number, partitions = this.request.partitions): Promise<Statement | undefined> {
    const { roster } = this.manager;
    const standing = this.manager.crew ? undefined : roster.live.length;
    const [now, workers] = [Date.now(), planWidth(standing, this.claim.settings, this.request.tokens)];
    const { id, priority, tokens, submitted } = this.info;
    const job = { id, priority, tokens, submitted };
    const { rowCounts: learned, mayWrite, settings } = this.claim;
    const rowCounts = learned && ofStatement(learned, statement);
    const reuse = settings.reuseSeconds ? { lifetimeMs: 1000 * settings.reuseSeconds, mayWrite } : undefined;
    const memoryBytes = roster.live[0]?.member.slotBytes;
    const input = {
      memoryBytes,
      ...scriptSchema.parse(this.request),
      partitions,
      workers,
      statement,
      now,
      job,
      rowCounts,
      reuse,
    };
    const credentials = { token: this.tokens.compiler, vc: this.info.vc };
    const { plan, statements } = await compileSomewhere(roster, input, credentials, this.ended, (m) => this.note(m));
    if (plan?.awaitsSnapshot) {
      await this.asManager.takeSnapshot(plan.awaitsSnapshot, this.untilAnswered);
      return this.compile(statement, partitions);
    }
    for (const warning of plan?.warnings ?? []) this.note(warning, true);
    return plan && { statement, statements, now, plan };
  }

  private async execute(statement: Statement, inherited?: Checkpoint): Promise<void> {
    const outside = new Outside(this.manager, this.claim, this.ended);
    const reading = await outside.read(statement.plan);
    await this.runGraph(statement, inherited, outside, reading).finally(reading.release);
  }

  private async runGraph(
    { statement, statements, now, plan }: Statement,
    inherited: Checkpoint | undefined,
    outside: Outside,
    { connections, release }: Reading,
  ): Promise<void> {
    const { snapshot, trace: earlier } = inherited ?? {};
    const { roster } = this.manager;
    const { epoch } = this.info;
    const last = statement === statements - 1;
    const answers = last && this.request.interactive === true;
    const keepsResults = answers && !plan.analyzed;
    const { maxJoinGrowth } = withVcDefaults(this.claim.settings);
    const order = { epoch, serial: this.nextAttempt, statement, plan, keepsResults, maxJoinGrowth, connections };
    const launcher = new ClusterLauncher(this, order);
    this.launcher = launcher;
    const isSuccessor = epoch > 1 && statement === this.info.statements;
    const missing = isSuccessor ? await launcher.takeOver(attemptsIn(snapshot ?? [])) : new Set<number>();
    const tokens = attemptsAtOnce(Math.max(roster.pool.slots, mostTokensOf(this.claim.settings) ?? 0));
    const limits = { ...failureLimits, tokens, canEnlarge: true, firstAttempt: this.nextAttempt };
    const machine = new JobMachine(plan, limits, snapshot && { snapshot, missing });
    const tracer = new Tracer(undefined, earlier?.attempts);
    const traced = { index: statement, now, plan, started: earlier?.started ?? Date.now() };
    this.trace = () => traceOf(traced, machine, tracer);
    if (roster.pool.slots === 0 && !this.manager.crew && plan.stages.length > 0) this.note("waiting for a worker");

    if (snapshot) launcher.holdReleases();
    const background = new AbortController();
    const commit = async (parts: OutputParts): Promise<void> => {
      this.stages = machine.report();
      const holderOf = keepsResults ? launcher.holderOf.bind(launcher) : undefined;
      const changes = changesOf(plan, parts, holderOf);
      const listed = answers && plan.analyzed && analysisLines(plan, this.stages, performance.now() - started);
      if (listed) changes.results.push({ fields: [planField], parts: [], listed });
      // A query is planned from a cache instead, and no step is like the last. Neither must make the metadata grow.
      const rowCounts =
        plan.step || (keepsResults && !changesStore(plan)) ? undefined : rowCountsOf(plan, this.stages, statement);
      release();
      await outside.commit(plan, parts, (publication) =>
        this.commit(statement, last, { ...changes, rowCounts, publication }),
      );
    };
    const run = new JobRun(machine, {
      launcher,
      committer: { commit },
      tracer,
      signal: this.ended,
      onProgress: (progress) => {
        this.progress = progress;
      },
      onNote: (message) => this.note(message),
      onScriptNote: (message) => this.note(message, true),
    });
    const started = performance.now();
    const ticker = setInterval(() => run.send({ kind: "tick", now: performance.now() - started }), tickMs);
    const onLoss = (worker: WorkerId): void => run.send({ kind: "worker-lost", worker });
    roster.on("worker-lost", onLoss);
    void this.keepCheckpoints({ statement, statements, now, plan }, machine, launcher, background.signal);
    try {
      const { failure, stages } = await run.outcome;
      this.nextAttempt = Math.max(this.nextAttempt, launcher.nextAttempt);
      this.stages = failure ? stages : [];
      if (failure) throw new OrreryError(failure);
    } finally {
      background.abort();
      launcher.holdReleases()();
      clearInterval(ticker);
      roster.off("worker-lost", onLoss);
    }
  }

  private async keepCheckpoints(
    statement: Statement,
    machine: JobMachine,
    launcher: ClusterLauncher,
    signal: AbortSignal,
  ): Promise<void> {
    let saved: GraphSnapshot | undefined;
    for (let pauseMs = checkpointMs; !signal.aborted; ) {
      try {
        await delay(pauseMs, signal);
        const [started, snapshot] = [performance.now(), machine.snapshot()];
        if (!snapshot || isDeepStrictEqual(snapshot, saved)) continue;
        const release = launcher.holdReleases();
        const { plan, ...trace } = present(this.trace)();
        await writeCheckpoint(this.asManager, { ...statement, snapshot, events: this.events, trace }, signal).finally(
          release,
        );
        saved = snapshot;
        // A huge graph must not spend its job manager's time on being saved.
        pauseMs = Math.max(checkpointMs, Math.min(30 * checkpointMs, 5 * (performance.now() - started)));
      } catch (error) {
        if (!signal.aborted) this.note(`a checkpoint could not be saved: ${(error as Error).message}`);
      }
    }
  }

  private async commit(statement: number, last: boolean, changes: Changes): Promise<void> {
    const account = { stages: [...this.stages], events: [...this.events], trace: await this.endTrace(true) };
    await this.asManager.commitJob({ statement, last, ...account, ...changes }, this.untilAnswered);
    this.events = [];
    this.trace = undefined;
  }

  private note(message: string, fromScript = false): void {
    const { events } = this;
    if (events.length > maxEventsPerStatement || (!fromScript && events.at(-1)?.message === message)) return;
    log.info({ job: this.id }, message);
    events.push({
      ...(fromScript && { fromScript }),
      time: Date.now(),
      message: events.length < maxEventsPerStatement ? message : "and more, left out",
    });
  }
}
