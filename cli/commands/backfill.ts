// Runs a schedule's past times. It keeps no state: each run's key tells the cluster whether it has been made.
import { createHash, randomUUID } from "node:crypto";
import { basename } from "node:path";
import pMap from "p-map";
import { errorOfJob } from "#lib/api/outcome.ts";
import type { JobInfo, OrreryClient } from "#lib/client/index.ts";
import type { Recurrence } from "#lib/cluster/scheduler-api.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { runKey, seriesOf, type TimeForm, timeText, timeValues } from "#lib/schedule/run.ts";
import { Schedule } from "#lib/schedule/schedule.ts";
import { counted } from "#lib/text/amounts.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import type { LocalPeriod } from "../arguments.ts";
import { exitStatus } from "../exit-status.ts";
import { errorJson } from "../output/errors.ts";
import { printable } from "../output/printable.ts";
import { progressBar } from "../output/progress.ts";
import { printJson, type ReportFlags, show } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { waitTeller } from "../output/waiting.ts";
import { openClient } from "../place.ts";
import { parseStatements } from "../remote/statements.ts";
import { readScript } from "./script.ts";
import type { JobFlags } from "./session.ts";

interface BackfillFlags extends JobFlags, ReportFlags {
  readonly from: LocalPeriod;
  readonly to?: LocalPeriod;
  readonly parallel?: number;
  readonly key?: string;
  readonly dryRun?: boolean;
  readonly schedule?: string;
  readonly timeZone?: string;
  readonly timeParam?: ReadonlyMap<string, TimeForm>;
  readonly priority?: number;
  readonly tokens?: number;
  readonly timeout?: number;
}

/** `series` begins the key of each run. */
type Subject = Recurrence & { readonly series: string };

interface Times {
  readonly time: string;
  readonly localTime: string;
}

interface Outcome extends Times, Pick<JobInfo, "id" | "state"> {
  /** It had succeeded before this command. */
  readonly earlier: boolean;
  readonly error: object | undefined;
}

/** A virtual cluster remembers this many jobs, so a longer backfill could not resume. */
const maxRuns = 10_000;
const usualParallel = 4;

async function fromResource(client: OrreryClient, target: string, flags: BackfillFlags): Promise<Subject> {
  if (flags.param ?? flags.timeParam ?? flags.timeZone ?? /\.(scope|usql|sql)$/i.exec(target)) {
    throw badUsage("a script file, --param, --time-param and --time-zone need --schedule");
  }
  const [, namespace = "default", name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(target) ?? [];
  if (!name) throw badUsage("name the RecurringJob as NAMESPACE/NAME");
  return { ...(await client.jobs.recurring(namespace, name)), series: seriesOf(namespace, name) };
}

async function fromFile(file: string, schedule: string, flags: BackfillFlags): Promise<Subject> {
  const { source, dialect } = await readScript(file);
  const { param = new Map<string, string>(), timeParam, timeZone = "UTC" } = flags;
  if (!timeParam) throw badUsage("say which parameter gets the time").hinting("such as --time-param day=localDate");
  const twice = [...timeParam.keys()].find((name) => param.has(name));
  if (twice) throw badUsage(`"${twice}" is set by both --param and --time-param`);
  // Other values make other jobs, which must not pass for these.
  const values = JSON.stringify([[...param].sort(), [...timeParam].sort()]);
  const digest = createHash("sha256").update(values).digest("hex").slice(0, 12);
  return {
    schedule,
    timeZone,
    timeParameters: Object.fromEntries(timeParam),
    overlaps: true,
    job: { name: source.name, language: dialect, script: source.text, parameters: Object.fromEntries(param) },
    series: `backfill/${basename(file).slice(-150)}/${digest}`,
  };
}

/** One mistake must not become a failed job for every date. */
function checkScript({ job: { name, script, language, parameters }, timeParameters }: Subject): void {
  const statements = parseStatements({ name, text: script }, language);
  for (const { syntaxError } of statements) if (syntaxError) throw syntaxError;
  checkParameters(Object.keys({ ...parameters, ...timeParameters }), statements);
}

/** A time that is still to come is left out, as its key would keep the schedule from running it. */
function runsIn(schedule: Schedule, { from, to }: BackfillFlags): number[] {
  if (to && to.last < from.first) throw badUsage("--to is before --from");
  const [runs, now] = [[] as number[], Date.now()];
  for (const run of schedule.runsBetween(from.first, to?.last ?? Infinity)) {
    if (run > now) {
      if (to) note(`the times from ${timeText(schedule, run, "localDateTime")} are still to come, and are left out`);
      break;
    }
    if (runs.push(run) > maxRuns) throw badUsage(`that is over ${counted(maxRuns, "run")}`).hinting("split the range");
  }
  if (runs.length === 0) throw badUsage("the schedule has no past time in that range");
  return runs;
}

class Backfill {
  private readonly bar = progressBar("starting");
  private readonly tell = waitTeller(this.bar);
  private ended = 0;

  constructor(
    private readonly client: OrreryClient,
    private readonly subject: Subject,
    private readonly schedule: Schedule,
    private readonly runs: readonly number[],
    private readonly flags: BackfillFlags,
  ) {}

  async run(): Promise<number> {
    const { flags, subject } = this;
    const concurrency = flags.parallel ?? (subject.overlaps ? usualParallel : 1);
    const outcomes = await pMap(this.runs, (run) => this.runOne(run), { concurrency }).finally(() => this.bar?.stop());
    const succeeded = outcomes.filter(({ state }) => state === "Succeeded");
    const failures = outcomes.length - succeeded.length;
    const before = succeeded.filter(({ earlier }) => earlier).length;
    if (flags.json) await printJson(outcomes);
    else {
      const counts = `${succeeded.length - before} succeeded, ${before} done earlier, ${failures} failed`;
      note(`${counted(outcomes.length, "run")}: ${counts}`);
      if (failures > 0) note("the same command runs only those that failed");
    }
    return failures > 0 ? exitStatus.failed : exitStatus.ok;
  }

  private async runOne(run: number): Promise<Outcome> {
    const id = randomUUID();
    const submitted = await this.submit(run, id);
    const onProgress = ({ waiting }: JobInfo): void => waiting && this.tell(waiting);
    const job = await this.client.jobs.wait(submitted.id, { onProgress, everyMs: 1000 });
    const earlier = job.id !== id && submitted.state === "Succeeded";
    const [times, error] = [timesOf(this.schedule, run), errorOfJob(job)];
    if (!this.flags.json) {
      const remark = earlier ? "done earlier" : error && `${error.code}: ${error.message}`;
      const line = [times.localTime, job.state.padEnd(9), job.id, remark ?? ""].join("  ").trimEnd();
      const write = (): void => void print(`${printable(line)}\n`);
      if (this.bar) this.bar.interrupt(write, "");
      else write();
    }
    this.bar?.set(++this.ended / this.runs.length, `${this.ended}/${this.runs.length} runs`);
    return { ...times, id: job.id, state: job.state, earlier, error: error && errorJson(error) };
  }

  private async submit(run: number, id: string): Promise<JobInfo> {
    const { job, timeParameters, series } = this.subject;
    const { priority = job.priority, tokens = job.tokens, timeout = job.timeoutSeconds, key, schedule } = this.flags;
    const found = await this.client.jobs.submit({
      ...job,
      ...{ id, priority, tokens, timeoutSeconds: timeout, partitions: this.flags.partitions ?? job.partitions },
      parameters: { ...job.parameters, ...timeValues(this.schedule, run, timeParameters) },
      key: runKey(key ?? series, run),
    });
    if (schedule === undefined || key !== undefined || found.name === job.name) return found;
    throw badUsage(`job ${found.id} has run this time for ${found.name}, which may be another script`).hinting(
      `if it is the same, add --key ${series}; if not, add a --key of your own`,
    );
  }
}

function timesOf(schedule: Schedule, run: number): Times {
  return { time: timeText(schedule, run, "instant"), localTime: timeText(schedule, run, "localDateTime") };
}

function scheduleOf({ schedule, timeZone }: Subject): Schedule {
  try {
    return new Schedule(schedule, timeZone);
  } catch (error) {
    const { message, hint } = toOrreryError(error);
    throw badUsage(message).hinting(hint);
  }
}

export async function backfill(target: string, flags: BackfillFlags): Promise<number> {
  const client = await openClient(flags, "job");
  const subject = await (flags.schedule === undefined
    ? fromResource(client, target, flags)
    : fromFile(target, flags.schedule, flags));
  checkScript(subject);
  const schedule = scheduleOf(subject);
  const runs = runsIn(schedule, flags);
  if (!flags.dryRun) return new Backfill(client, subject, schedule, runs, flags).run();
  const planned = runs.map((run) => ({
    ...timesOf(schedule, run),
    parameters: timeValues(schedule, run, subject.timeParameters),
  }));
  await show(flags, planned, () =>
    planned.map(({ localTime, parameters }) => [
      localTime,
      ...Object.entries(parameters).map((pair) => pair.join("=")),
    ]),
  );
  return exitStatus.ok;
}
