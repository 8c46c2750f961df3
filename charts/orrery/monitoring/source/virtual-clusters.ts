import type { Dashboard } from "./grafana.ts";
import {
  bars,
  graph,
  inRange,
  jobs,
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

const tokenSeconds = ofVc("orrery_vc_token_seconds_total");
const oldestWait = ofVc("orrery_vc_oldest_wait_seconds");
const kinds = ["guaranteed", "max", "allotted", "busy", "wanted"];

export const virtualClusters: Dashboard = {
  title: "Virtual clusters",
  description: "Tokens, queues and utilisation.",
  lines: [
    [
      stat("Guaranteed tokens", "none", "Of the virtual clusters that have a quota.", total(tokens("guaranteed"))),
      stat("Busy tokens", "none", "Vertices that are running.", total(tokens("busy"))),
      stat(
        "Borrowed tokens",
        "none",
        "Held beyond a guarantee, until their owner needs them.",
        total(tokens("borrowed")),
      ),
      stat("Jobs queued", "none", "Jobs that wait for their turn.", total(jobs("queued"))),
      stat("Longest wait", "s", "Of the jobs that are waiting now.", once(oldestWait), { alarm: 3600 }),
      stat(
        "Preemptions",
        "none",
        "Vertices that were stopped to return a token, in this range of time.",
        inRange(ofVc("orrery_preemptions_total")),
      ),
    ],
    "Tokens",
    [
      graph(
        "Tokens",
        "none",
        "Allotted: given to jobs. Busy: running a vertex. Wanted: what the jobs could use.",
        Object.fromEntries(kinds.map((kind) => [kind, total(tokens(kind))])),
      ),
      graph(
        "Utilisation",
        "percentunit",
        "The time of running vertices, over that of the guaranteed tokens. Above 100% it borrows.",
        { "{{vc}}": `${perSecond(tokenSeconds, "vc")} / ${once(tokens("guaranteed"), "vc")}` },
      ),
    ],
    [
      graph(
        "Tokens in use",
        "short",
        "The average, which also counts vertices that begin and end between two scrapes.",
        { "{{vc}}": perSecond(tokenSeconds, "vc") },
        stacked,
      ),
      graph(
        "Borrowed tokens",
        "none",
        "Idle tokens of others that each virtual cluster holds.",
        { "{{vc}}": once(tokens("borrowed"), "vc") },
        stacked,
      ),
      graph("Preemptions a minute", "short", "A preempted vertex runs again later. Its job goes on.", {
        "{{vc}}": perMinute(ofVc("orrery_preemptions_total"), "vc"),
      }),
    ],
    "Queue",
    [
      graph(
        "Queued jobs",
        "none",
        "They leave by priority, and then by arrival.",
        { "{{vc}}": once(jobs("queued"), "vc") },
        stacked,
      ),
      graph(
        "Why jobs wait",
        "none",
        "`orrery job show` and `kubectl describe` give each job's reason in full.",
        { "{{reason}}": sum(once(ofVc("orrery_vc_waiting_jobs"), "vc, reason"), "reason") },
        stacked,
      ),
      graph(
        "Time in the queue",
        "s",
        "p95 of the jobs that have left it, and the longest wait of those that have not.",
        {
          "{{vc}}: p95": quantile(0.95, ofVc("orrery_job_queue_seconds_bucket"), "vc"),
          "{{vc}}: longest now": once(oldestWait, "vc"),
        },
      ),
    ],
    "Use",
    [
      bars("Token time", "s", "The running time of vertices in this range of time, for charging it back.", {
        "{{vc}}": inRange(tokenSeconds, "vc"),
      }),
      graph(
        "Pods",
        "none",
        "Of jobs and of warm pools.",
        { "{{component}}: {{state}}": sum(once(ofVc("orrery_crew_pods"), "vc, component, state"), "component, state") },
        stacked,
      ),
    ],
  ],
};
