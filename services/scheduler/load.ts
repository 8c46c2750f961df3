// What each virtual cluster asks of the scheduler now, and has asked in the last hour. It is kept only in memory.
import type { JobSummary } from "#lib/cluster/job.ts";
import type { Load, TokenUse, VcLoad } from "#lib/cluster/scheduler-api.ts";
import { byUrgency } from "./core/quota.ts";
import type { Scheduler } from "./scheduler.ts";

const sampleMs = 250;
const stepMs = 5000;
const keptMs = 3_600_000;
const mostJobs = 50;

/** Each step keeps its peak. */
export function recordUse(history: TokenUse[], { time: now, busy, wanted }: TokenUse): void {
  const [time, last] = [now - (now % stepMs), history.at(-1)];
  if (last?.time === time)
    Object.assign(last, { busy: Math.max(busy, last.busy), wanted: Math.max(wanted, last.wanted) });
  else if (wanted > 0) history.push({ time, busy, wanted });
  while ((history[0]?.time ?? now) < now - keptMs) history.shift();
}

export function watchLoad(scheduler: Scheduler): (names: readonly string[]) => Load {
  const { ledger, platform, demands } = scheduler;
  const [began, histories] = [Date.now(), new Map<string, TokenUse[]>()];
  setInterval(() => {
    const uses = new Map<string, TokenUse>();
    for (const { id, vc } of ledger.running.values()) {
      const { running = 0, wanted = 0 } = demands.get(id) ?? {};
      const use = uses.get(vc) ?? { time: Date.now(), busy: 0, wanted: 0 };
      uses.set(vc, { time: use.time, busy: use.busy + running, wanted: use.wanted + wanted });
    }
    for (const [vc, use] of uses) {
      const history = histories.get(vc) ?? [];
      recordUse(history, use);
      histories.set(vc, history);
    }
  }, sampleMs);

  const foremost = (jobs: ReadonlyMap<string, JobSummary>, name: string): VcLoad["jobs"] =>
    [...jobs.values()]
      .filter(({ vc }) => vc === name)
      .sort(byUrgency)
      .slice(0, mostJobs)
      .map(({ id, name, state, priority, submitted, waiting }) => ({
        id,
        name,
        state,
        priority,
        submitted,
        waiting,
        busy: demands.get(id)?.running ?? 0,
      }));
  return (names) => {
    const [now, { byVc }] = [Date.now(), platform.quotas()];
    const vcs = names.map((name): VcLoad => {
      const quota = byVc.get(name);
      return {
        name,
        quota: quota && { tokens: quota.tokens, maxTokens: quota.maxTokens },
        history: histories.get(name)?.filter(({ time }) => time >= now - keptMs) ?? [],
        jobs: [...foremost(ledger.running, name), ...foremost(ledger.queued, name)],
      };
    });
    return { since: Math.max(began, now - keptMs), now, stepMs, vcs };
  };
}
