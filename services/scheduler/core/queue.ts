// Decides which of a virtual cluster's jobs start, why the others wait, and when any gives up. No clock, no I/O.
import type { JobSummary, Wait } from "#lib/cluster/job.ts";
import type { MetadataApi } from "#lib/cluster/metadata-api.ts";
import { mostTokensOf, timeoutOf, type VcInfo, withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { jobTimedOut, waitTimedOut } from "#lib/errors/codes/job.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import { byUrgency, type Quota } from "./quota.ts";

export type Decision = InputOf<MetadataApi["scheduleJobs"]>["decisions"][number];
export type Obstacle = Pick<Wait, "reason" | "message">;

export interface Queue {
  readonly vc: Pick<VcInfo, "name" | "settings" | "closed">;
  readonly quota: Quota | undefined;
  /** Its unfinished jobs. */
  readonly jobs: readonly JobSummary[];
  /** Whether a job that starts now gets pods of its own. */
  readonly dedicates: boolean;
  /** What keeps a job that has its token from getting on. */
  obstacleOf(job: JobSummary): Obstacle | undefined;
}

/** A shorter hold-up is not worth a record. */
const noticeMs = 1000;

export function decideQueue(queue: Queue, now: number): Decision[] {
  const { vc, quota, jobs } = queue;
  if (vc.closed) {
    const error = cancelled().hinting(`the virtual cluster "${vc.name}" was deleted`).toFailure();
    return jobs.map(({ id }) => ({ kind: "fail", id, error }));
  }
  const settings = withVcDefaults(vc.settings);
  const sorted = jobs.toSorted(byUrgency);
  const seats = seatsOf(queue);
  let freeSeats = seats - jobs.filter(({ state, interactive }) => state === "Running" && !interactive).length;
  let queries = 0;

  const decideQueued = (job: JobSummary): Decision[] => {
    const misfit = misfitOf(job, queue);
    if (!misfit && freeSeats-- > 0) return [{ kind: "admit", id: job.id, dedicated: queue.dedicates }];
    const message = `the virtual cluster "${vc.name}" runs ${seats} ${seats === 1 ? "job" : "jobs"} at once, and others come first`;
    const obstacle = misfit ?? { reason: "WaitingForTokens", message };
    return waitFor(job, obstacle, job.submitted, settings.queueTimeoutSeconds, now);
  };

  const decideRunning = (job: JobSummary): Decision[] => {
    const { id, started = job.submitted, waiting } = job;
    const hasToken = !job.interactive || queries++ < (quota?.queries ?? Infinity);
    const limit = timeoutOf(job, settings);
    if (now >= started + 1000 * limit) return [{ kind: "fail", id, error: jobTimedOut(limit).toFailure() }];
    if (now < started + noticeMs) return [];
    if (!hasToken) {
      const message = `the virtual cluster "${vc.name}" runs ${quota?.queries} queries at once, and others come first`;
      return waitFor(job, { reason: "WaitingForTokens", message }, started, settings.queueTimeoutSeconds, now);
    }
    const obstacle = queue.obstacleOf(job);
    const since = waiting && waiting.reason !== "WaitingForTokens" ? waiting.since : now;
    if (obstacle) return waitFor(job, obstacle, since, settings.startTimeoutSeconds, now);
    return waiting ? [{ kind: "wait", id }] : [];
  };

  return sorted.flatMap((job) => (job.state === "Queued" ? decideQueued(job) : decideRunning(job)));
}

/** The queued jobs that would replace all the running ones. */
export function upNext(queue: Pick<Queue, "vc" | "quota" | "jobs">): JobSummary[] {
  const fitting = queue.jobs.filter((job) => job.state === "Queued" && !misfitOf(job, queue));
  return queue.vc.closed ? [] : fitting.sort(byUrgency).slice(0, seatsOf(queue));
}

function seatsOf({ vc, quota }: Pick<Queue, "vc" | "quota">): number {
  return Math.min(quota?.tokens ?? 0, vc.settings?.maxRunningJobs ?? Infinity);
}

/** Such a job stays queued, since the virtual cluster may yet be changed to suit it. */
function misfitOf(
  { tokens = 1, timeoutSeconds = 0 }: JobSummary,
  { vc, quota }: Pick<Queue, "vc" | "quota">,
): Obstacle | undefined {
  const never = (asked: string, most: string): Obstacle => ({
    reason: "NeverFits",
    message: `the job asks for ${asked}, and the virtual cluster "${vc.name}" allows at most ${most}`,
  });
  if (!quota) return { reason: "NoQuota", message: `the virtual cluster "${vc.name}" has no tokens yet` };
  const [mostTokens = Infinity, mostSeconds = Infinity] = [mostTokensOf(vc.settings), vc.settings?.maxTimeoutSeconds];
  if (tokens > mostTokens) return never(`${tokens} tokens`, `${mostTokens}`);
  return timeoutSeconds > mostSeconds ? never(`${timeoutSeconds} s`, `${mostSeconds} s`) : undefined;
}

function waitFor(
  { id, waiting }: JobSummary,
  obstacle: Obstacle,
  since: number,
  seconds: number,
  now: number,
): Decision[] {
  const until = since + 1000 * seconds;
  if (now >= until) return [{ kind: "fail", id, error: waitTimedOut(seconds, obstacle.message).toFailure() }];
  const isKnown =
    waiting?.reason === obstacle.reason && waiting.message === obstacle.message && waiting.until === until;
  return isKnown ? [] : [{ kind: "wait", id, waiting: { ...obstacle, since, until } }];
}
