// A job's record: submitted, claimed by one manager after another, and ended by whichever record comes first.

import {
  hasEnded,
  type JobCommit,
  type JobInfo,
  type JobPhase,
  type JobRequest,
  type ResourceRef,
} from "#lib/cluster/job.ts";
import { withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { shownPath } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, badRequest, forbidden, notFound, unavailable } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { queueFull } from "#lib/errors/codes/job.ts";
import { commitUnfinished } from "#lib/errors/codes/store.ts";
import { placedInFile } from "#lib/history/origin.ts";
import type { RecordBody } from "#lib/history/packed.ts";
import { joinTouched } from "#lib/history/search.ts";
import { jobRecordVersion } from "#lib/history/version.ts";
import { isReused } from "#lib/plan/reuse.ts";
import { commitFiles, commitTables, committedStream, rollBackScript } from "./commit.ts";
import { type Context, command, type Input } from "./context.ts";
import { afterStep } from "./continuous.ts";
import { disown } from "./extents.ts";
import { isIdleRollback, onlyEndsReading, takeSnapshot } from "./isolation.ts";
import { addTrace, exempt, holdRecord, maxEvents, untouched, withTrace } from "./records.ts";
import { learn } from "./row-counts.ts";
import type { Job } from "./rows.ts";
import { openGroupOf, type State } from "./state.ts";
import { retire } from "./tree.ts";

const maxOpenQueries = 10_000;
const maxEpochs = 25;
const maxStages = 1000;
const maxOutputs = 10_000;
const keptScriptLength = 2 ** 14;

export function jobInfoOf(job: Job): JobInfo {
  const { request, submitter, mayWrite, dedicated, claimed, pin, checkpoint, events, results, ...rest } = job;
  const { traces, touched, hasRecord, publishing, ...info } = rest;
  return events.some(({ fromScript }) => fromScript) ? { ...info, hasNotes: true } : info;
}

/** The statement that is running is known by its checkpoint. */
export function recordBodyOf(job: Job): RecordBody {
  const { request, events, traces = [], checkpoint, statements: index } = job;
  const { id, key, interactive, priority, tokens, timeoutSeconds, ...script } = request;
  const running = checkpoint === undefined ? [] : [{ index, checkpoint }];
  const [info, placed] = placedInFile(jobInfoOf(job), script);
  return { version: jobRecordVersion, job: info, script: placed, events, traces: [...traces, ...running] };
}

export function jobIn(state: State, vc: string, id: string): Job {
  const job = state.tables.jobs.get(id);
  if (job?.vc !== vc) throw notFound(`job ${id} in the virtual cluster "${vc}"`);
  return job;
}

export function noting(state: State, job: Job, message: string): Job {
  return { ...job, events: [...job.events, { time: state.time, message }].slice(-maxEvents) };
}

function accounted(job: Job, { stages, events }: Pick<JobCommit, "stages" | "events">): Job {
  return {
    ...job,
    stages: [...job.stages, ...stages].slice(-maxStages),
    events: [...job.events, ...events].slice(-maxEvents),
  };
}

function withoutCheckpoint(state: State, job: Job): Job {
  if (job.checkpoint !== undefined) retire(state, job.checkpoint);
  return { ...job, checkpoint: undefined };
}

export function end(state: State, job: Job, phase: JobPhase, error?: JobInfo["error"]): Job {
  if (job.publishing)
    return end(
      state,
      { ...job, publishing: undefined },
      "Failed",
      commitUnfinished(job.id, error?.message ?? "").toFailure(),
    );
  for (const extent of [...state.owned.get(job.id)]) disown(state, extent);
  rollBackScript(state, job);
  const request = {
    ...job.request,
    script: job.request.script.slice(0, keptScriptLength),
    files: undefined,
    arguments: undefined,
  };
  const { checkpoint, statements: index, traces = [] } = job;
  const keepsCheckpoint = checkpoint !== undefined && traces.at(-1)?.index !== index;
  const traced = keepsCheckpoint
    ? {
        ...job,
        checkpoint: undefined,
        traces: addTrace(state, traces, { index, checkpoint: exempt(state, checkpoint) }),
      }
    : withoutCheckpoint(state, job);
  const ended = noting(
    state,
    { ...traced, state: phase, ended: state.time, error, waiting: undefined },
    `${phase.toLowerCase()}${error && phase === "Failed" ? `: ${error.message}` : ""}`,
  );
  holdRecord(state, ended, recordBodyOf(ended));
  return state.tables.jobs.set({ ...ended, request, traces: undefined, touched: undefined, hasRecord: true });
}

/** Returns the id of the job that stands for the request. */
export function submit(request: JobRequest, { state, caller }: Context, resource?: ResourceRef): string {
  const { id, name, language, key, priority, tokens, timeoutSeconds } = request;
  const { vc } = caller;
  const known = state.tables.jobs.get(id);
  if (((known ?? state.tables.records.get(id))?.vc ?? vc) !== vc) throw alreadyExists(`a job with the id ${id}`);
  const alike = [...(key === undefined ? [] : state.jobsByKey.get(`${vc}/${key}`))]
    .sort()
    .map((other) => jobIn(state, vc, other));
  const mayWrite = caller.role !== "reader";
  if (request.follow && !mayWrite) throw forbidden("run a continuous job: that takes the role writer");
  // A reader must not be able to keep a writer's job from running by taking its key.
  const standsIn = (job: Job): boolean =>
    (job.mayWrite || !mayWrite) && job.state !== "Failed" && job.state !== "Cancelled";
  const attached = known ?? alike.find(standsIn);
  if (attached) return attached.id;
  const { settings, closed } = present(state.tables.vcs.get(vc));
  if (closed) throw badRequest(`the virtual cluster "${vc}" has been deleted, and runs no job`);
  const { maxQueuedJobs } = withVcDefaults(settings);
  const most = request.interactive ? maxOpenQueries : maxQueuedJobs;
  const ahead = state.openJobs.get(openGroupOf(vc, request.interactive ? "Running" : "Queued")).size;
  if (ahead >= most) throw queueFull(vc, most).hinting("wait for some to finish");
  const job: Job = {
    id,
    vc,
    name,
    language,
    key,
    priority,
    tokens,
    timeoutSeconds,
    resource,
    request,
    mayWrite,
    submitter: caller.id,
    // A query skips the queue.
    state: request.interactive ? "Running" : "Queued",
    started: request.interactive ? state.time : undefined,
    submitted: state.time,
    epoch: 0,
    statements: 0,
    outputs: [],
    stages: [],
    events: [],
    results: [],
    ...(request.follow && !request.interactive && { continuous: { epoch: 0 } }),
  };
  return state.tables.jobs.set(noting(state, job, "submitted")).id;
}

export const jobCommands = {
  submitJob: command("query", (request: Input<"submitJob">, context) => submit(request, context)),

  cancelJob: command("query", ({ id }: Input<"cancelJob">, { state, caller }) => {
    const job = jobIn(state, caller.vc, id);
    if (caller.role === "reader" && job.submitter !== caller.id) throw forbidden("cancel another's job");
    const { publishing } = job;
    if (publishing) {
      const next = publishing.next === "Running" ? "Cancelled" : publishing.next;
      return jobInfoOf(state.tables.jobs.set({ ...job, publishing: { ...publishing, next } }));
    }
    return jobInfoOf(hasEnded(job.state) ? job : end(state, job, "Cancelled", cancelled().toFailure()));
  }),

  /** Gives the job to a new manager, unless another has taken it since it was at `epoch`. */
  claimJob: command("serve", ({ id, epoch }: { id: string; epoch: number }, { state }) => {
    const job = state.tables.jobs.get(id);
    if (!job || hasEnded(job.state) || job.epoch !== epoch) return false;
    if (epoch - (job.continuous?.epoch ?? 0) >= maxEpochs) {
      end(state, job, "Failed", unavailable("a job manager", `${epoch} in turn have died with this job`).toFailure());
      return false;
    }
    const { started = state.time, pin = state.position } = job;
    const claimed: Job = { ...job, state: "Running", epoch: epoch + 1, claimed: state.time, started, pin };
    state.tables.jobs.set(noting(state, claimed, epoch === 0 ? "started" : "taken over by a new job manager"));
    return true;
  }),

  saveCheckpoint: command("manage", ({ pieces, read = [] }: Input<"saveCheckpoint">, context) => {
    const { state } = context;
    const job = withoutCheckpoint(state, present(context.caller.job));
    const touched = joinTouched(job.touched ?? untouched, { read, wrote: [] });
    state.tables.jobs.set({ ...job, touched, checkpoint: committedStream(context, "checkpoint", pieces).id });
    for (const { extent } of pieces) disown(state, extent);
    return {};
  }),

  commitJob: command("manage", (commit: Input<"commitJob">, context) => {
    const { state } = context;
    const job = present(context.caller.job);
    if (commit.statement !== job.statements) return {};
    const { files, fileSets, replaced = [], tableWrites, results, publication } = commit;
    const catalogChanges = isIdleRollback(state, job, commit.catalogChanges) ? [] : commit.catalogChanges;
    const hasChanged =
      publication !== undefined ||
      [files, fileSets, replaced, tableWrites].some((changes) => changes.length > 0) ||
      (catalogChanges.length > 0 && !onlyEndsReading(state, job, catalogChanges));
    if (hasChanged && !job.mayWrite) throw forbidden("write: that takes the role writer");
    const written = commitFiles(context, commit).filter((path) => !isReused(path));
    const outputs = [
      ...new Set([...job.outputs, ...written, ...(publication?.files.map(({ path }) => shownPath(path)) ?? [])]),
    ].slice(0, maxOutputs);
    commitTables(context, { ...commit, catalogChanges });
    learn(state, job, commit.rowCounts ?? {});
    const committed = {
      ...accounted(withTrace(context, withoutCheckpoint(state, job), commit.trace), commit),
      outputs,
      results,
      statements: job.statements + 1,
      ...(hasChanged && { hasChanged }),
    };
    const next = afterStep(state, committed, commit.stages);
    if (publication)
      state.tables.jobs.set({ ...next, publishing: { publication, next: commit.last ? "Succeeded" : "Running" } });
    else if (commit.last) end(state, next, "Succeeded");
    else state.tables.jobs.set(next);
    return {};
  }),

  takeSnapshot: command("manage", (wish: Input<"takeSnapshot">, { state, caller }) => {
    takeSnapshot(state, present(caller.job), wish);
    return {};
  }),

  notePublication: command("manage", ({ publication }: Input<"notePublication">, { state, caller }) => {
    const { publishing, ...job } = present(caller.job);
    const next = (!publication && publishing?.next) || "Running";
    if (next !== "Running") end(state, job, next, next === "Cancelled" ? cancelled().toFailure() : undefined);
    else state.tables.jobs.set({ ...job, publishing: publishing && publication && { ...publishing, publication } });
    return { hasEnded: next !== "Running" };
  }),

  dedicateJob: command("manage", (_: Input<"dedicateJob">, { state, caller }) => {
    const job = present(caller.job);
    const released: Job = { ...job, dedicated: true, epoch: job.epoch + 1, claimed: undefined };
    state.tables.jobs.set(noting(state, released, "it has user code, so it moves to pods of its own"));
    return {};
  }),

  failJob: command("manage", ({ error, trace, ...account }: Input<"failJob">, context) => {
    end(context.state, accounted(withTrace(context, present(context.caller.job), trace), account), "Failed", error);
    return {};
  }),
};
