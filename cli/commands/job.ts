import { randomUUID } from "node:crypto";
import { errorOfJob } from "#lib/api/outcome.ts";
import type { Output } from "#lib/api/routes.ts";
import type { JobInfo, OrreryClient } from "#lib/client/index.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { FolderHistory } from "#lib/history/folder-history.ts";
import type { Finding, HistoryQuery, JobEntry, JobRecord } from "#lib/history/record.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import { exitStatus } from "../exit-status.ts";
import { errorLines, reportError } from "../output/errors.ts";
import { moment } from "../output/printable.ts";
import { progressBar } from "../output/progress.ts";
import { confirm, facts, printColumns, printJson, type ReportFlags, show as showValue } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { waitTeller, waitText } from "../output/waiting.ts";
import { openClient, placeOf } from "../place.ts";
import { type FollowFlags, followOf } from "./follow.ts";
import { readScript, withItsFiles } from "./script.ts";
import type { JobFlags } from "./session.ts";

interface SubmitFlags extends JobFlags, ReportFlags, FollowFlags {
  readonly key?: string;
  readonly wait?: boolean;
  readonly priority?: number;
  readonly tokens?: number;
  readonly timeout?: number;
}

const usualJobCount = 100;
const recordPatienceMs = 5000;

type Listed = JobInfo | JobEntry;

function elapsed({ started, ended = Date.now() }: Listed): string | undefined {
  return started === undefined ? undefined : `${(Math.max(0, ended - started) / 1000).toFixed(1)} s`;
}

const resourceOf = ({ resource }: Listed): string | undefined => resource && `${resource.namespace}/${resource.name}`;
const waitOf = ({ waiting }: Listed): string | undefined => waiting && waitText(waiting);

/** Listed only where some job has a value. */
const occasionalColumns = { SCOPEJOB: resourceOf, WAITING: waitOf };

/** A signal ends only the waiting. */
async function follow(client: OrreryClient, id: string, flags: ReportFlags): Promise<number> {
  const bar = progressBar("queued");
  const tell = waitTeller(bar);
  const onProgress = ({ progress, waiting }: JobInfo): void => {
    tell(waiting);
    if (progress && !waiting) bar?.update(progress);
  };
  const job = await client.jobs.wait(id, { onProgress, everyMs: bar ? undefined : 1000 }).finally(() => bar?.stop());
  const error = errorOfJob(job);
  if (flags.json) await printJson(job);
  if (error) await reportError(error);
  else if (!flags.json) note(...job.outputs.map((path) => `wrote ${path}`), `job ${id} succeeded`);
  return error ? exitStatus.failed : exitStatus.ok;
}

export async function submit(file: string, flags: SubmitFlags): Promise<number> {
  const client = await openClient(flags, "job");
  const { source, dialect } = await readScript(file);
  const { key, partitions, param, priority, tokens, timeout: timeoutSeconds } = flags;
  if (param) checkParameters(param.keys(), (await import("../remote/statements.ts")).parseStatements(source, dialect));
  const id = randomUUID();
  const script = {
    name: source.name,
    language: dialect,
    script: source.text,
    files: (await withItsFiles({ source, dialect })).files,
    partitions,
    priority,
    tokens,
    timeoutSeconds,
    follow: followOf(file, flags),
  };
  const job = await client.jobs.submit({ ...script, id, key, parameters: param && Object.fromEntries(param) });
  if (job.id !== id) note(`job ${job.id} has this key already, so nothing new is run`);
  if (!flags.json) await print(`${job.id}\n`);
  if (flags.wait) return follow(client, job.id, flags);
  if (flags.json) await printJson(job);
  return exitStatus.ok;
}

export async function wait(id: string, flags: ReportFlags): Promise<number> {
  return follow(await openClient(flags, "job"), id, flags);
}

export async function openHistory(flags: ReportFlags): Promise<Pick<FolderHistory, "search" | "record">> {
  const place = placeOf(flags);
  if (place.kind === "cluster") return (await openClient(flags, "job")).jobs;
  const { root } = (await import("../embedded/root.ts")).volumeAt(place.root);
  return new (await import("#lib/history/folder-history.ts")).FolderHistory(root);
}

async function findJobs(flags: ReportFlags & HistoryQuery): Promise<Listed[]> {
  const { state, search, read, wrote, limit = usualJobCount } = flags;
  // This also has the jobs whose records have gone.
  if (placeOf(flags).kind === "cluster" && (search ?? read ?? wrote) === undefined)
    return (await openClient(flags, "job")).jobs.list({ state, limit });
  const [history, jobs] = [await openHistory(flags), [] as JobEntry[]];
  for (let total = limit; jobs.length < Math.min(total, limit); ) {
    const page = await history.search({
      state,
      search,
      read,
      wrote,
      offset: jobs.length,
      limit: Math.min(1000, limit - jobs.length),
    });
    jobs.push(...page.jobs);
    total = page.total;
  }
  return jobs;
}

/** Undefined in a folder, and for a job that only the history still has. It does not depend on the store. */
async function askCluster<T>(
  flags: ReportFlags,
  ask: (jobs: OrreryClient["jobs"]) => Promise<T>,
): Promise<T | undefined> {
  if (placeOf(flags).kind === "folder") return undefined;
  return ask((await openClient(flags, "job")).jobs).catch((error: OrreryError) =>
    error.code === notFound.code ? undefined : Promise.reject(error),
  );
}

const findingsIn = (record: JobRecord): Finding[] => [record, ...record.statements].flatMap((each) => each.findings);

async function findJob(id: string, flags: ReportFlags): Promise<JobInfo & { findings: Finding[] }> {
  const known = await askCluster(flags, async (jobs) => {
    const job = await jobs.show(id);
    const record = await jobs.record(id, { signal: AbortSignal.timeout(recordPatienceMs) }).catch(() => undefined);
    return { ...job, findings: record ? findingsIn(record) : [] };
  });
  if (known) return known;
  const record = await (await openHistory(flags)).record(id);
  return { ...record.job, findings: findingsIn(record) };
}

export async function list(flags: ReportFlags & HistoryQuery): Promise<void> {
  const jobs = await findJobs(flags);
  const columns = Object.entries(occasionalColumns).filter(([, cellOf]) => jobs.some(cellOf));
  await showValue(flags, jobs, () => [
    ["ID", "STATE", "SUBMITTED", "TIME", "NAME", ...columns.map(([title]) => title)],
    ...jobs.map((job) => [
      ...[job.id, job.state, moment(job.submitted), elapsed(job), job.name],
      ...columns.map(([, cellOf]) => cellOf(job)),
    ]),
  ]);
}

export async function show(id: string, flags: ReportFlags): Promise<void> {
  const job = await findJob(id, flags);
  const { name, vc, key, state, priority, tokens, timeoutSeconds, progress, stages, error, findings } = job;
  const tally = job.continuous?.tally;
  await showValue(flags, job, () => [
    ...facts({ id, name, vc, key, scopejob: resourceOf(job), state, waiting: waitOf(job) }),
    ...facts({ priority, tokens, timeout: timeoutSeconds && `${timeoutSeconds} s` }),
    ...facts({ submitted: moment(job.submitted), time: elapsed(job) }),
    ...facts({ vertices: progress && `${progress.finishedVertices} of ${progress.vertices} finished` }),
    ...facts({ steps: tally?.steps, rows: tally?.rows, "late rows": tally?.lateRows }),
    ...facts({ watermark: tally?.watermark === undefined ? undefined : moment(tally.watermark) }),
    ...job.outputs.map((path) => ["output", path]),
  ]);
  if (flags.json) return;
  if (stages.length > 0) {
    await printColumns([
      [],
      ["STAGE", "VERTICES", "ATTEMPTS", "ROWS OUT", "BYTES IN", "BYTES SHUFFLED"],
      ...stages.map((s) => [s.name, s.vertices, s.attempts, s.rowsOut, s.bytesIn, s.bytesShuffled]),
    ]);
  }
  for (const { kind, message, advice } of findings) await printColumns([[], [`${kind}:`, message], ["", advice]]);
  if (error) await printColumns([[], ...(await errorLines(new OrreryError(error))).map((line) => [line])]);
}

async function findLog(id: string, flags: ReportFlags): Promise<Output<"jobLog">> {
  const known = await askCluster(flags, (jobs) => jobs.logs(id));
  if (known) return known;
  const { script, events } = await (await openHistory(flags)).record(id);
  return { script: script.script, parameters: script.parameters, partitions: script.partitions, events };
}

export async function logs(id: string, flags: ReportFlags): Promise<void> {
  const log = await findLog(id, flags);
  await showValue(flags, log, () => log.events.map(({ time, message }) => [new Date(time).toISOString(), message]));
}

export async function cancel(id: string, flags: ReportFlags): Promise<void> {
  const job = await (await openClient(flags, "job")).jobs.cancel(id);
  if (job.state !== "Cancelled") throw badRequest(`job ${id} has already ${job.state.toLowerCase()}`);
  await confirm(flags, job, `job ${id} is cancelled`);
}
