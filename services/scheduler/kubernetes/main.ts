// The operator: the scheduler on Kubernetes.
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { Store } from "#lib/store/store-files.ts";
import { log } from "#lib/telemetry/log.ts";
import { Ledger } from "../ledger.ts";
import { serve } from "../serve.ts";
import { KubeClient } from "./client.ts";
import type { OperatorConfig } from "./config.ts";
import type { Context } from "./context.ts";
import { Election } from "./control/election.ts";
import { Events } from "./control/events.ts";
import { Informer } from "./control/informer.ts";
import { measurePods } from "./crews/usage.ts";
import { Mirrors } from "./jobs/mirrors.ts";
import { ScopeJobs } from "./jobs/scope-jobs.ts";
import { kinds } from "./kinds.ts";
import { mirrorSelector } from "./mirroring/manifests.ts";
import { Mirroring } from "./mirroring/reconciler.ts";
import { KubernetesPlatform } from "./platform.ts";
import { RecurringJobs } from "./recurring/reconciler.ts";
import { resources } from "./resources/all.ts";
import { definitionOf, fieldsOf } from "./resources/definition.ts";
import { mirrors } from "./resources/mirror.ts";
import { recurringJobs } from "./resources/recurring-job.ts";
import { scopeJobs } from "./resources/scope-job.ts";
import { virtualClusters } from "./resources/virtual-cluster.ts";
import { ownSelector } from "./tenants/namespace.ts";

function die(error: Error): never {
  log.fatal({ err: error }, error.message);
  process.exit(1);
}

/** A definition that lacks a field drops it without a word. One with more is a later version's, and does no harm. */
async function checkDefinitions(kube: KubeClient): Promise<void> {
  for (const wanted of resources.map(definitionOf)) {
    const installed = await kube.get(kinds.definition, wanted.metadata);
    const known = new Set(installed && fieldsOf(installed));
    const lacking = fieldsOf(wanted).find((field) => !known.has(field));
    if (lacking)
      throw badUsage(`the definition of ${wanted.metadata.name} is missing or lacks ${lacking}: apply crds/`);
  }
}

async function lead(config: OperatorConfig, kube: KubeClient): Promise<void> {
  const endpoint = metadataAt(config.metadata);
  const { token } = config;
  const store = new Store(endpoint);
  const context: Context = {
    ...{ config, kube, events: new Events(kube), ledger: new Ledger(endpoint.as({ token }), { unlinked: true }) },
    ...{ jobs: new Informer(kube, scopeJobs), vcs: new Informer(kube, virtualClusters) },
    metadata: (vc) => endpoint.as({ token, vc }),
    files: (vc) => store.files({ token, vc }),
  };
  const namespaces = new Informer(kube, kinds.namespace, ownSelector(config));
  const pods = new Informer(kube, kinds.pod, ownSelector(config));
  const recurring = new Informer(kube, recurringJobs);
  const mirroring = [new Informer(kube, mirrors), new Informer(kube, kinds.pod, mirrorSelector(config))] as const;
  const { scheduler, tenants, crews } = new KubernetesPlatform(context, namespaces, pods);
  const reconcilers = [
    tenants,
    crews,
    new ScopeJobs(context, scheduler),
    new Mirrors(context, tenants),
    new RecurringJobs(context, recurring),
    new Mirroring(context, tenants, ...mirroring),
  ];
  const caches = [context.jobs, context.vcs, namespaces, pods, recurring, ...mirroring];
  await Promise.all([context.ledger.follow(), ...caches.map((cache) => cache.start())]);
  for (const reconciler of reconcilers) reconciler.start();
  measurePods(scheduler, crews);
  await serve(scheduler, endpoint, config);
  log.info("leading");
}

/** Resolves on a standby too. */
export async function start(config: OperatorConfig): Promise<void> {
  const kube = new KubeClient();
  const election = new Election(kube, { name: config.lease, namespace: config.namespace }, config.name);
  process.once("SIGTERM", () => election.resign().finally(() => process.exit(0)));
  await checkDefinitions(kube);
  election
    .win(() => die(new Error("the lease is lost")))
    .then(() => lead(config, kube))
    .catch(die);
}
