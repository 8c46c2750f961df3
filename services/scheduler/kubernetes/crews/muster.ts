// Gathers what is known of each crew of a virtual cluster.

import { type Crew, ownNameIn, prefixOf } from "#lib/cluster/crew.ts";
import type { JobSummary } from "#lib/cluster/job.ts";
import { podLabels } from "#lib/cluster/pod.ts";
import type { ManagerReport } from "#lib/cluster/scheduler-api.ts";
import { withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { resultsKeptMs } from "#lib/cluster/worker-api.ts";
import { upNext } from "../../core/queue.ts";
import { byUrgency } from "../../core/quota.ts";
import type { Scheduler } from "../../scheduler.ts";
import type { OperatorConfig } from "../config.ts";
import { resourceNameOf } from "../jobs/mirrors.ts";
import type { Pod } from "../kinds.ts";
import { crewLabel, type NamedCrew, type Template, templateOf, versionAnnotation } from "./manifests.ts";
import { type CrewRole, type CrewState, crewRoles } from "./plan.ts";
import type { PodSet } from "./pod-set.ts";
import { isSpent, isUp } from "./pod-state.ts";

/** A query's caller fetches its rows just after its end. */
const settleMs = 1500;
/** A queued job's vertex pods wait for its tokens, so these pods never outnumber them. */
const standbyRoles: readonly CrewRole[] = ["job-manager", "compiler"];
const yieldMs = 60_000;

export interface MusteredCrew {
  readonly crew: NamedCrew;
  readonly jobs: readonly JobSummary[];
  /** Those that are not on their way out. */
  readonly pods: readonly Pod[];
  readonly state: CrewState;
  /** For its next pod. */
  readonly template: Template;
}

/** What the operator remembers of a crew. After a restart it only waits a little longer to remove a pod. */
export interface CrewMemory {
  report?: ManagerReport;
  reportedAt?: number;
  lastUsed?: number;
  surplusSince: ReadonlyMap<string, number>;
  retiring: readonly string[];
}

export function crewOf({ id, vc, dedicated }: JobSummary): Crew {
  return { vc, job: dedicated ? id : undefined };
}

/** Its job is still queued, and compiles nothing until it is admitted. */
export function isStandby({ jobs }: Pick<MusteredCrew, "jobs">): boolean {
  return jobs[0]?.state === "Queued";
}

export function roleOf({ metadata }: Pod): CrewRole {
  return metadata.labels?.[podLabels.component] as CrewRole;
}

export class Muster {
  private readonly memories = new Map<string, CrewMemory>();
  private standbysFrom = 0;

  constructor(
    private readonly config: OperatorConfig,
    private readonly scheduler: Scheduler,
    private readonly pods: PodSet,
  ) {
    scheduler.on("report", (crew, report) => {
      const memory = this.memories.get(prefixOf(crew));
      if (memory) Object.assign(memory, { report, reportedAt: Date.now() });
    });
    scheduler.ledger.on("job", (job) => {
      if (job.started && !job.dedicated && (job.ended ?? Infinity) > Date.now() - settleMs)
        this.memoryOf(crewOf(job)).lastUsed = Date.now();
    });
  }

  retiringIn(prefix: string): readonly string[] {
    return this.memories.get(prefix)?.retiring ?? [];
  }

  memoryOf(crew: Crew): CrewMemory {
    const memory = this.memories.get(prefixOf(crew)) ?? { surplusSince: new Map(), retiring: [] };
    this.memories.set(prefixOf(crew), memory);
    return memory;
  }

  forget(crew: Crew): void {
    this.memories.delete(prefixOf(crew));
  }

  /** When room is short anywhere, the pods of running jobs come first. */
  dismissStandbys(now: number): void {
    this.standbysFrom = now + yieldMs;
  }

  podsOf({ vc, job = "pool" }: Crew): Pod[] {
    return this.pods.of(vc).filter((pod) => pod.metadata.labels?.[crewLabel] === job && isPresent(pod));
  }

  /** The pool first, and then in the order of their jobs' admission. Those whose job has ended come last. */
  crewsOf(vc: string, now: number): MusteredCrew[] {
    const running = [...this.scheduler.ledger.running.values()].filter((job) => job.vc === vc);
    running.sort((a, b) => (a.started ?? 0) - (b.started ?? 0) || byUrgency(a, b));
    const members = new Map<string, { jobs: JobSummary[]; pods: Pod[] }>();
    const memberOf = (label: string): { jobs: JobSummary[]; pods: Pod[] } => {
      const found = members.get(label) ?? { jobs: [], pods: [] };
      members.set(label, found);
      return found;
    };
    memberOf("pool");
    for (const job of running) memberOf(crewOf(job).job ?? "pool").jobs.push(job);
    for (const job of this.standbysOf(vc, now)) memberOf(job.id).jobs.push(job);
    for (const pod of this.pods.of(vc).filter(isPresent))
      memberOf(pod.metadata.labels?.[crewLabel] ?? "").pods.push(pod);
    return [...members].map(([label, { jobs, pods }]) => {
      const crew = label === "pool" ? { vc } : { vc, job: label, jobName: jobs[0] && resourceNameOf(jobs[0]) };
      return this.describe(crew, jobs, pods, now);
    });
  }

  private standbysOf(name: string, now: number): JobSummary[] {
    const { ledger, platform } = this.scheduler;
    const vc = ledger.vcs.get(name);
    if (!vc || now < this.standbysFrom || !platform.dedicates(name)) return [];
    const jobs = [...ledger.queued.values()].filter((job) => job.vc === name);
    return jobs.length > 0 ? upNext({ vc, quota: platform.quotas().byVc.get(name), jobs }) : [];
  }

  private describe(crew: NamedCrew, jobs: JobSummary[], pods: Pod[], now: number): MusteredCrew {
    const { ledger, allotments } = this.scheduler;
    const vc = ledger.vcs.get(crew.vc);
    const memory = this.memoryOf(crew);
    const template = templateOf(this.config, vc?.settings);
    const isOutdated = ({ metadata }: Pod): boolean => metadata.annotations?.[versionAnnotation] !== template.version;
    const [busy, holding, avoided] = (["busy", "holding", "retiring"] as const).map(
      (list) => new Set(memory.report?.[list].map(ownNameIn)),
    );
    const described = pods.map((pod) => {
      const { name } = pod.metadata;
      return {
        ...{ name, role: roleOf(pod), isUp: isUp(pod, now), isOutdated: isOutdated(pod) },
        ...{ isBusy: Boolean(busy?.has(name)), isHolding: Boolean(holding?.has(name)) },
        ...{ isAvoided: Boolean(avoided?.has(name)), surplusSince: memory.surplusSince.get(name) },
      };
    });
    const tokens = jobs.reduce((sum, { id }) => sum + (allotments.get(id)?.limit ?? 1), 0);
    if (jobs.length > 0) memory.lastUsed = now;
    memory.lastUsed ??= pods.length > 0 ? now : 0;
    const idleMs = now - memory.lastUsed;
    const isIdle = idleMs > settleMs || isStandby({ jobs });
    const roles = isStandby({ jobs }) ? standbyRoles : crewRoles;
    const ended = crew.job && jobs.length === 0 ? ledger.find(crew.job) : undefined;
    const servesRows = ended?.hasRows && now < (ended.ended ?? 0) + resultsKeptMs;
    const needs = servesRows
      ? { roles: ["vertex" as const], least: 0, most: Infinity }
      : crew.job
        ? { roles: jobs.length > 0 ? roles : [], least: tokens, most: tokens }
        : this.needsOfPool(crew.vc, tokens, idleMs);
    const model = isIdle ? undefined : pods.find((pod) => isOutdated(pod) && isUp(pod, now));
    const inherited = model && {
      image: model.spec.containers[0]?.image ?? template.image,
      version: model.metadata.annotations?.[versionAnnotation] ?? "",
    };
    return { crew, jobs, pods, state: { ...needs, isIdle, pods: described }, template: { ...template, ...inherited } };
  }

  private needsOfPool(vc: string, tokens: number, idleMs: number): Pick<CrewState, "roles" | "least" | "most"> {
    const { settings, closed } = this.scheduler.ledger.vcs.get(vc) ?? {};
    const { warmPool, tokens: guaranteed = 1 } = withVcDefaults(settings);
    const isRecent = idleMs < 1000 * this.config.crews.idleSeconds;
    if (closed || (warmPool === 0 && !isRecent && tokens === 0)) return { roles: [], least: 0, most: 0 };
    return { roles: ["job-manager", "vertex"], least: Math.max(warmPool, tokens), most: isRecent ? guaranteed : 0 };
  }
}

function isPresent(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && !isSpent(pod);
}
