import type { Dashboard } from "./grafana.ts";
import {
  graph,
  jobs,
  of,
  ofVc,
  once,
  perMinute,
  perSecond,
  quantile,
  stacked,
  stat,
  sum,
  tokens,
  total,
} from "./parts.ts";

const frontend = 'role="frontend"';
/** The others last as long as a job or a transfer does. */
const briefRoutes = 'route!~".*/(content|append|queries|results|:id|health|recover)"';
const token = (kind: string): string => total(tokens(kind));

export const overview: Dashboard = {
  title: "Overview",
  description: "Whether the installation is healthy, and how busy it is.",
  lines: [
    [
      stat(
        "Alerts firing",
        "none",
        "docs/monitoring.md says what to do about each.",
        `count(${of("ALERTS", 'alertstate="firing"')}) or vector(0)`,
        { alarm: 1 },
      ),
      stat("Processes down", "none", "Standing processes that Prometheus cannot reach.", sum(`1 - ${of("up")}`), {
        alarm: 1,
      }),
      stat("Jobs running", "none", "Jobs and queries that have left the queue.", total(jobs("running"))),
      stat("Jobs queued", "none", "Jobs that wait for their turn.", total(jobs("queued"))),
      stat(
        "Extents short of copies",
        "none",
        "Repair brings this back to 0.",
        sum(once(of("orrery_store_short_extents"), "copies")),
        { alarm: 1 },
      ),
      stat(
        "Free space",
        "bytes",
        "On all extent nodes together. Each byte of data takes three.",
        sum(of("orrery_node_free_bytes")),
      ),
    ],
    "Work",
    [
      graph("Tokens", "none", "A token runs one vertex. Wanted above busy means that more tokens would help.", {
        guaranteed: token("guaranteed"),
        busy: token("busy"),
        wanted: token("wanted"),
      }),
      graph(
        "Finished a minute",
        "short",
        "Jobs and queries, by how they ended.",
        { "{{state}}": perMinute(ofVc("orrery_jobs_finished_total"), "state") },
        stacked,
      ),
    ],
    "API",
    [
      graph(
        "Requests",
        "reqps",
        "Answered by the frontend.",
        { "{{route}}": `${perSecond(of("orrery_http_request_seconds_count", frontend), "route")} > 0` },
        stacked,
      ),
      graph(
        "Errors",
        "reqps",
        "A user's fault is a refused request or a bad script. A system fault is Orrery's.",
        { "{{fault}} fault": perSecond(of("orrery_http_errors_total", frontend), "fault") },
        stacked,
      ),
      graph("Latency, p95", "s", "Without the routes that move a file or wait for a job.", {
        "{{route}}": `${quantile(0.95, of("orrery_http_request_seconds_bucket", frontend, briefRoutes), "route")} > 0`,
      }),
    ],
    "Processes",
    [
      graph(
        "CPU",
        "short",
        "Cores in use by the standing processes. The pods of jobs are not counted.",
        { "{{role}}": perSecond(of("process_cpu_seconds_total"), "role") },
        stacked,
      ),
      graph("Memory", "bytes", "Resident, of each standing process.", {
        "{{instance}}": once(of("process_resident_memory_bytes"), "instance"),
      }),
      graph(
        "Longest stall",
        "s",
        "Of each role's event loop; 0.1 s is the least that it shows. A process that stands still for 4 s is taken for dead.",
        {
          "{{role}}": once(of("nodejs_eventloop_lag_max_seconds"), "role"),
        },
      ),
    ],
    [
      graph(
        "Live processes",
        "none",
        "Those whose heartbeats are heard, the pods of jobs included.",
        { "{{component}}": once(of("orrery_members"), "component") },
        stacked,
      ),
      graph("Reconciles", "ops", "The operator's passes over Kubernetes resources.", {
        "{{queue}}: {{outcome}}": perSecond(of("orrery_reconciles_total"), "queue, outcome"),
      }),
      graph(
        "Waiting reconciles",
        "none",
        "A queue that stays long means that the operator or the API server is behind.",
        { "{{queue}}": once(of("orrery_reconcile_queue_depth"), "queue") },
      ),
    ],
  ],
};
