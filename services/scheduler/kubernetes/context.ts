import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import type { Files } from "#lib/volume/files.ts";
import type { Ledger } from "../ledger.ts";
import type { KubeClient } from "./client.ts";
import type { OperatorConfig } from "./config.ts";
import type { Events } from "./control/events.ts";
import type { Informer } from "./control/informer.ts";
import type { ScopeJob } from "./resources/scope-job.ts";
import type { VirtualCluster } from "./resources/virtual-cluster.ts";

/** What all of the operator's reconcilers share. */
export interface Context {
  readonly config: OperatorConfig;
  readonly kube: KubeClient;
  readonly events: Events;
  readonly ledger: Ledger;
  readonly jobs: Informer<ScopeJob>;
  readonly vcs: Informer<VirtualCluster>;
  /** With the scheduler's token, which is good for every virtual cluster. */
  metadata(vc?: string): MetadataClient;
  files(vc: string): Files;
}

/** Its constructor subscribes to changes. */
export interface Reconciler {
  /** Called once every cache is filled. */
  start(): void;
}
