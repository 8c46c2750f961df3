import { Counter, exponentialBuckets, Gauge, Histogram } from "prom-client";
import { hasEnded, type JobSummary } from "#lib/cluster/job.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import { gaugeOf } from "#lib/telemetry/metrics.ts";
import type { Scheduler } from "./scheduler.ts";

const leader = new Gauge({ name: "orrery_scheduler_leader", help: "1 on the replica that schedules." });
const buckets = exponentialBuckets(0.025, 2, 22);
const kindOf = ({ interactive }: JobSummary): string => (interactive ? "query" : "job");

function measureLevels(scheduler: Scheduler): void {
  const { ledger, platform, demands } = scheduler;
  gaugeOf("orrery_vc_tokens", "Tokens of a virtual cluster.", ["vc", "kind"], function* () {
    for (const [vc, { tokens, maxTokens }] of platform.quotas().byVc) {
      const jobs = [...ledger.running.values()].filter((job) => job.vc === vc);
      const total = (countOf: (id: string) => number): number => jobs.reduce((sum, { id }) => sum + countOf(id), 0);
      const busy = total((id) => demands.get(id)?.running ?? 0);
      const counts = {
        ...{
          guaranteed: tokens,
          max: maxTokens,
          allotted: total((id) => scheduler.allotments.get(id)?.limit ?? 0),
          busy,
        },
        ...{ borrowed: Math.max(0, busy - tokens), wanted: total((id) => demands.get(id)?.wanted ?? 0) },
      };
      for (const [kind, count] of Object.entries(counts)) yield [{ vc, kind }, count];
    }
  });
  gaugeOf("orrery_vc_jobs", "Unfinished jobs and queries.", ["vc", "state"], function* () {
    for (const { name: vc, queuedJobs, runningJobs } of ledger.vcs.values()) {
      yield [{ vc, state: "queued" }, queuedJobs];
      yield [{ vc, state: "running" }, runningJobs];
    }
  });
  gaugeOf("orrery_vc_waiting_jobs", "Jobs that wait, by the reason.", ["vc", "reason"], function* () {
    for (const vc of ledger.vcs.keys()) yield [{ vc, reason: "WaitingForTokens" }, 0];
    for (const { vc, waiting } of ledger.unfinished) if (waiting) yield [{ vc, reason: waiting.reason }, 1];
  });
  gaugeOf("orrery_vc_oldest_wait_seconds", "The longest present wait of a job.", ["vc"], function* () {
    const [jobs, now] = [ledger.unfinished, Date.now()];
    for (const vc of ledger.vcs.keys()) {
      const since = jobs.reduce((first, job) => Math.min(first, (job.vc === vc && job.waiting?.since) || now), now);
      yield [{ vc }, (now - since) / 1000];
    }
  });
  gaugeOf("orrery_vc_stored_bytes", "Files, tables and trash, before replication.", ["vc"], function* () {
    for (const { name: vc, storedBytes } of ledger.vcs.values()) yield [{ vc }, storedBytes];
  });
  gaugeOf("orrery_vc_storage_quota_bytes", "The storage quota, where there is one.", ["vc"], function* () {
    for (const { name: vc, settings } of ledger.vcs.values()) {
      if (settings?.storageQuota !== undefined) yield [{ vc }, amountOf(settings.storageQuota)];
    }
  });
}

function measureEvents(scheduler: Scheduler): void {
  const { ledger } = scheduler;
  const counter = (name: string, help: string, ...labels: string[]): Counter =>
    new Counter({ name, help, labelNames: ["vc", ...labels] });
  const histogram = (name: string, help: string, ...labels: string[]): Histogram =>
    new Histogram({ name, help, labelNames: ["vc", ...labels], buckets });
  const used = counter("orrery_vc_token_seconds_total", "The time for which attempts have run.");
  const preemptions = counter("orrery_preemptions_total", "Attempts that were stopped to free their tokens.");
  const finished = counter("orrery_jobs_finished_total", "Jobs and queries that have ended.", "kind", "state");
  const failures = counter("orrery_job_failures_total", "Failed jobs and queries, by their error.", "code");
  const queued = histogram("orrery_job_queue_seconds", "The time from a job's submission to its start.");
  const ran = histogram("orrery_job_run_seconds", "The time from the start of a job or query to its end.", "kind");

  // A rate misses the first event of a series that did not exist before it.
  const known = new Set<string>();
  ledger.on("updated", () => {
    for (const vc of [...ledger.vcs.keys()].filter((name) => !known.has(name))) {
      known.add(vc);
      for (const each of [used, preemptions]) each.inc({ vc }, 0);
      queued.zero({ vc });
      for (const kind of ["job", "query"]) {
        ran.zero({ vc, kind });
        for (const state of ["Succeeded", "Failed", "Cancelled"]) finished.inc({ vc, kind, state }, 0);
      }
    }
  });
  const began = Date.now();
  ledger.on("job", (job, before) => {
    const { vc, state, submitted, started, ended = 0, error } = job;
    if (started && started >= began && !before?.started && !job.interactive) {
      queued.observe({ vc }, (started - submitted) / 1000);
    }
    if (!hasEnded(state) || ended < began || before?.ended) return;
    finished.inc({ vc, kind: kindOf(job), state });
    if (started) ran.observe({ vc, kind: kindOf(job) }, (ended - started) / 1000);
    if (state === "Failed") failures.inc({ vc, code: error?.code });
  });
  scheduler.on("usage", (crew, usage) => {
    for (const { vc, seconds, preempted } of usage) {
      if (!known.has(vc) || vc !== (crew?.vc ?? vc)) continue;
      used.inc({ vc }, seconds);
      preemptions.inc({ vc }, preempted);
    }
  });
}

export function measure(scheduler: Scheduler): void {
  leader.set(1);
  measureLevels(scheduler);
  measureEvents(scheduler);
}
