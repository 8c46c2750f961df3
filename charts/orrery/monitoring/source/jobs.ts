import type { Dashboard } from "./grafana.ts";
import {
  bars,
  graph,
  inRange,
  jobs as jobsIn,
  of,
  ofVc,
  once,
  perMinute,
  spread,
  stacked,
  stat,
  total,
} from "./parts.ts";

const finished = (...matchers: string[]): string => ofVc("orrery_jobs_finished_total", ...matchers);
const runTimes = (kind: string): string => ofVc("orrery_job_run_seconds_bucket", `kind="${kind}"`);
const endedAs = (state: string): string => inRange(finished('kind="job"', `state="${state}"`));

/** Of a total that falls when a job's table is dropped, and so is no counter. */
const growth = (metric: string): string => `60 * clamp_min(${total(`deriv(${ofVc(metric)}[$__rate_interval])`)}, 0)`;

export const jobs: Dashboard = {
  title: "Jobs",
  description: "How many jobs and queries run, how long they take, and why they fail.",
  lines: [
    [
      stat("Running", "none", "Jobs and queries that have left the queue.", total(jobsIn("running"))),
      stat("Queued", "none", "Jobs that wait for their turn.", total(jobsIn("queued"))),
      stat("Jobs succeeded", "none", "In this range of time.", endedAs("Succeeded")),
      stat("Jobs failed", "none", "In this range of time.", endedAs("Failed"), { alarm: 1 }),
      stat("Jobs cancelled", "none", "In this range of time.", endedAs("Cancelled")),
      stat("Queries", "none", "Interactive ones that ended in this range of time.", inRange(finished('kind="query"'))),
    ],
    "Throughput",
    [
      graph(
        "Jobs finished a minute",
        "short",
        "By how they ended.",
        { "{{state}}": perMinute(finished('kind="job"'), "state") },
        stacked,
      ),
      graph(
        "Queries finished a minute",
        "short",
        "By how they ended.",
        { "{{state}}": perMinute(finished('kind="query"'), "state") },
        stacked,
      ),
      graph(
        "Unfinished",
        "none",
        "Jobs and queries.",
        { running: total(jobsIn("running")), queued: total(jobsIn("queued")) },
        stacked,
      ),
    ],
    "Time",
    [
      graph("In the queue", "s", "From submission to the start.", spread(ofVc("orrery_job_queue_seconds_bucket"))),
      graph("Running a job", "s", "From its start to its end, with any wait for pods.", spread(runTimes("job"))),
      graph("Running a query", "s", "From its start to its end.", spread(runTimes("query"))),
    ],
    "Continuous jobs",
    [
      graph("Lag", "s", "From an input's last write to the commit of the step that read it, in the slowest job.", {
        "{{vc}}": once(ofVc("orrery_continuous_lag_seconds"), "vc"),
      }),
      graph(
        "Age of the watermark",
        "s",
        "Of the job with the oldest. It rises while a job or its input stands still.",
        {
          "{{vc}}": once(ofVc("orrery_continuous_watermark_age_seconds"), "vc"),
        },
      ),
      graph("Steps a minute", "short", "A job that finds nothing new takes none.", {
        steps: growth("orrery_continuous_steps"),
      }),
      graph("Rows a minute", "short", "A late row came after its window was written, and is left out.", {
        written: growth("orrery_continuous_rows"),
        late: growth("orrery_continuous_late_rows"),
      }),
    ],
    "Failures",
    [
      bars("By error code", "none", "Jobs and queries in this range of time. docs/errors.md explains the codes.", {
        "{{code}}": `${inRange(ofVc("orrery_job_failures_total"), "code")} > 0`,
      }),
      graph(
        "Failures a minute",
        "short",
        "Jobs and queries, by virtual cluster.",
        { "{{vc}}": perMinute(finished('state="Failed"'), "vc") },
        stacked,
      ),
      graph(
        "Compilations a minute",
        "short",
        "By the standing compiler, for all virtual clusters: `user` and `system` say whose fault a failure was.",
        { "{{outcome}}": perMinute(of("orrery_compilations_total"), "outcome") },
        stacked,
      ),
    ],
  ],
};
