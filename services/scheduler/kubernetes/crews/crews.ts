// Makes and removes the pods of each virtual cluster's crews.
import { isDeepStrictEqual } from "node:util";
import pMap from "p-map";
import { type Crew, prefixOf } from "#lib/cluster/crew.ts";
import type { Obstacle } from "../../core/queue.ts";
import type { Scheduler } from "../../scheduler.ts";
import { hasStatus, KubeError, statuses } from "../client.ts";
import type { Context, Reconciler } from "../context.ts";
import type { Informer } from "../control/informer.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { kinds, type Pod } from "../kinds.ts";
import { scopeJobs } from "../resources/scope-job.ts";
import { virtualClusters } from "../resources/virtual-cluster.ts";
import { namespaceOf } from "../tenants/namespace.ts";
import type { Tenants } from "../tenants/tenants.ts";
import { baseNameOf, crewLabel, metadataOf, podOf } from "./manifests.ts";
import { isStandby, Muster, type MusteredCrew } from "./muster.ts";
import { type CrewPlan, type CrewRole, planCrew } from "./plan.ts";
import { PodSet, vcOf } from "./pod-set.ts";
import { isSpent, troubleOf } from "./pod-state.ts";

const reviewMs = 1000;
const concurrency = 8;
/** A job that wants hundreds must not keep the next from its first. */
const extrasPerRound = 32;

export class Crews implements Reconciler {
  readonly pods: PodSet;
  readonly muster: Muster;
  /** By virtual cluster: why the API server last refused it a pod. */
  readonly refusals = new Map<string, Obstacle & { readonly until: number }>();
  private readonly queue = new WorkQueue("crews", 4, (vc) => this.reconcile(vc));
  /** By virtual cluster and name: whether this process has written the Secret. */
  private readonly secrets = new Map<string, Map<string, boolean>>();

  constructor(
    private readonly context: Context,
    private readonly scheduler: Scheduler,
    private readonly tenants: Tenants,
    cache: Informer<Pod>,
  ) {
    this.pods = new PodSet(context.kube, cache);
    this.muster = new Muster(context.config, scheduler, this.pods);
    cache.on("change", (pod) => this.queue.add(vcOf(pod)));
    tenants.on("prepared", (vc) => this.queue.add(vc));
    scheduler.on("allotted", ({ vc }) => this.queue.add(vc));
    context.ledger.on("job", ({ vc, started }) => started && this.queue.add(vc));
  }

  start(): void {
    this.queue.start();
  }

  private async reconcile(vc: string): Promise<Requeue> {
    if (this.tenants.obstacleOf(vc)) {
      this.secrets.delete(vc);
      return undefined;
    }
    const now = Date.now();
    const crews = this.muster.crewsOf(vc, now).map((mustered) => ({ ...mustered, plan: this.plan(mustered, now) }));
    const unwanted = crews.flatMap(({ pods, plan }) =>
      pods.filter(({ metadata }) => plan.remove.includes(metadata.name)),
    );
    const spent = this.pods.of(vc).filter((pod) => isSpent(pod) && !pod.metadata.deletionTimestamp);
    await Promise.all([
      this.addPods(vc, crews),
      pMap([...unwanted, ...spent], (pod) => this.pods.remove(pod), { concurrency, stopOnError: false }),
    ]);
    await this.sweepSecrets(vc, crews);
    for (const crew of crews) {
      if (crew.crew.job && crew.jobs.length === 0) this.muster.forget(crew.crew);
      for (const trouble of crew.state.roles.length > 0 ? crew.pods.map(troubleOf) : []) {
        if (trouble?.reason === "Unschedulable") this.muster.dismissStandbys(now);
        if (!isStandby(crew)) this.warn(crew, trouble);
      }
    }
    return reviewMs;
  }

  private plan({ crew, state }: MusteredCrew, now: number): CrewPlan {
    const plan = planCrew(state, 1000 * this.context.config.crews.shuffleGraceSeconds, now);
    const memory = this.muster.memoryOf(crew);
    const retiring = plan.retiring.map((name) => prefixOf(crew) + name).sort();
    if (!isDeepStrictEqual(retiring, memory.retiring)) this.scheduler.allotSoon();
    memory.retiring = retiring;
    memory.surplusSince = new Map(plan.surplus.map((name) => [name, memory.surplusSince.get(name) ?? now]));
    return plan;
  }

  /** Crews get their first pods strictly in turn. Under a tight quota each would else hold a part, and none could run. */
  private async addPods(vc: string, crews: readonly (MusteredCrew & { plan: CrewPlan })[]): Promise<void> {
    if ((this.refusals.get(vc)?.until ?? 0) > Date.now()) return;
    const extras = ({ plan }: (typeof crews)[number]): CrewRole[] =>
      Array(Math.min(extrasPerRound, plan.moreVertices)).fill("vertex");
    const working = crews.filter((crew) => !isStandby(crew));
    const rounds = [
      ...working.map((crew) => [crew, crew.plan.essential] as const),
      ...working.map((crew) => [crew, extras(crew)] as const),
      ...crews.filter(isStandby).map((crew) => [crew, crew.plan.essential] as const),
    ];
    for (const [crew, roles] of rounds.filter(([, roles]) => roles.length > 0)) {
      const refusal = await this.add(crew, roles);
      if (!refusal) continue;
      this.muster.dismissStandbys(Date.now());
      if (isStandby(crew)) break;
      this.refusals.set(vc, { ...refusal, until: Date.now() + reviewMs });
      return this.warn(crew, refusal);
    }
    this.refusals.delete(vc);
  }

  private async add({ crew, template }: MusteredCrew, roles: readonly CrewRole[]): Promise<Obstacle | undefined> {
    const taken = new Set(this.pods.of(crew.vc).map(({ metadata }) => metadata.name));
    const manifests = roles.map((role) => {
      let number = 0;
      while (taken.has(`${baseNameOf(crew)}-${role}-${number}`)) number++;
      const name = `${baseNameOf(crew)}-${role}-${number}`;
      taken.add(name);
      return podOf(this.context.config, crew, role, name, template);
    });
    const attempt = (work: Promise<void>): Promise<unknown> =>
      work.then(
        () => undefined,
        (error) => error,
      );
    const secretError = await attempt(this.writeSecret(crew));
    const errors = secretError
      ? [secretError]
      : await pMap(manifests, (pod) => attempt(this.pods.create(pod)), { concurrency });
    const error = errors.find((each) => each && !hasStatus(each, statuses.conflict));
    if (error === undefined) return undefined;
    if (!(error instanceof KubeError) || error.status >= 500) throw error;
    // Without the pod's name, which differs from one try to the next.
    const message = `Kubernetes refuses a pod in ${namespaceOf(this.context.config, crew.vc)}: ${error.message.replace(/^\w+ "[^"]*" is \w+: /, "")}`;
    return { reason: error.message.includes("exceeded quota") ? "ResourceQuotaExhausted" : "PodRefused", message };
  }

  private async writeSecret(crew: Crew): Promise<void> {
    const { kube, config } = this.context;
    const [name, secrets] = [baseNameOf(crew), await this.secretsOf(crew.vc)];
    if (secrets.get(name)) return;
    const tokens = Object.entries(await this.context.metadata().issueCrewTokens({ vc: crew.vc, job: crew.job }));
    const data = Object.fromEntries(tokens.map(([role, token]) => [role, Buffer.from(token).toString("base64")]));
    secrets.set(name, false);
    await kube.apply(kinds.secret, { metadata: metadataOf(config, crew, name), data });
    secrets.set(name, true);
  }

  private async secretsOf(vc: string): Promise<Map<string, boolean>> {
    const known = this.secrets.get(vc);
    if (known) return known;
    const namespace = namespaceOf(this.context.config, vc);
    const { items } = await this.context.kube.list(kinds.secret, { namespace, labelSelector: crewLabel });
    const secrets = new Map(items.map(({ metadata }) => [metadata.name, false]));
    this.secrets.set(vc, secrets);
    return secrets;
  }

  private async sweepSecrets(vc: string, crews: readonly MusteredCrew[]): Promise<void> {
    const wanted = new Set(crews.filter(({ state }) => state.roles.length > 0).map(({ crew }) => baseNameOf(crew)));
    const secrets = await this.secretsOf(vc);
    for (const name of [...secrets.keys()].filter((name) => !wanted.has(name))) {
      await this.context.kube.remove(kinds.secret, { name, namespace: namespaceOf(this.context.config, vc) });
      secrets.delete(name);
    }
  }

  /** Also of trouble that only slows a job, and so is not in its status. */
  private warn({ crew, jobs }: MusteredCrew, trouble: Obstacle | undefined): void {
    const { events, vcs } = this.context;
    if (!trouble) return;
    const notice = { type: "Warning", reason: trouble.reason, message: trouble.message } as const;
    const [resource, vc] = [jobs[0]?.resource, vcs.get({ name: crew.vc })];
    if (crew.job && resource) events.record(scopeJobs, resource, notice);
    else if (vc) events.record(virtualClusters, vc.metadata, notice);
  }
}
