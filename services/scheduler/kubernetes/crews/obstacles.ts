// Why a job that has its token is not getting on.
import QuickLru from "quick-lru";
import type { JobSummary } from "#lib/cluster/job.ts";
import type { Obstacle } from "../../core/queue.ts";
import type { Scheduler } from "../../scheduler.ts";
import type { Tenants } from "../tenants/tenants.ts";
import type { Crews } from "./crews.ts";
import { crewOf, roleOf } from "./muster.ts";
import { crewRoles } from "./plan.ts";
import { isUp, troubleOf } from "./pod-state.ts";

/** The kubelet's news is slower than a job manager's, and a job in a pool often waits a moment for a pod. */
const stallMs = 2000;
const silenceMs = 5000;

const starting = { reason: "StartingPods", message: "its pods are starting" };
/** Kubernetes takes most of a minute to notice that a node is gone. */
const silent = { reason: "JobManagerSilent", message: "its job manager does not answer, and its node may be lost" };

export class Obstacles {
  private readonly stalledSince = new QuickLru<string, number>({ maxSize: 20_000 });

  constructor(
    private readonly scheduler: Scheduler,
    private readonly tenants: Tenants,
    private readonly crews: Crews,
  ) {}

  of(job: JobSummary): Obstacle | undefined {
    const now = Date.now();
    const { running = 0, wanted = 0 } = this.scheduler.demands.get(job.id) ?? {};
    const pods = this.crews.muster.podsOf(crewOf(job));
    const needed = crewRoles.filter((role) => (role === "compiler" ? job.dedicated && wanted === 0 : true));
    const missing = needed.filter((role) => !pods.some((pod) => roleOf(pod) === role && isUp(pod, now)));
    const { reportedAt = now } = this.crews.muster.memoryOf(crewOf(job));
    const isSilent = job.epoch > 0 && now - reportedAt > silenceMs;
    const isUnheard = job.epoch === 0 || isSilent || (wanted > 0 && running === 0);
    if (missing.length === 0 && !isUnheard) {
      this.stalledSince.delete(job.id);
      return undefined;
    }
    const since = this.stalledSince.get(job.id) ?? now;
    this.stalledSince.set(job.id, since);
    if (job.epoch > 0 && !job.waiting && now - since < stallMs) return undefined;

    const isUnmade = missing.some((role) => !pods.some((pod) => roleOf(pod) === role));
    const refusal = isUnmade ? (this.tenants.obstacleOf(job.vc) ?? this.crews.refusals.get(job.vc)) : undefined;
    const suspects = pods.filter((pod) => missing.includes(roleOf(pod)));
    suspects.sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    const [trouble = isSilent && missing.length === 0 ? silent : starting] = suspects.flatMap(
      (pod) => troubleOf(pod) ?? [],
    );
    const { reason, message } = refusal ?? trouble;
    return { reason, message };
  }
}
