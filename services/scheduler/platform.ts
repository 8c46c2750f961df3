import type { JobSummary } from "#lib/cluster/job.ts";
import type { Recurrence, VcEdit } from "#lib/cluster/scheduler-api.ts";
import type { VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { SecretReader } from "#lib/connectors/secrets.ts";
import type { Obstacle } from "./core/queue.ts";
import type { Quotas } from "./core/quota.ts";

/** The port to where jobs run: the processes of `orrery up`, or pods. */
export interface Platform {
  quotas(): Quotas;
  /** Whether a job that starts now in this virtual cluster gets pods of its own. */
  dedicates(vc: string): boolean;
  obstacleOf(job: JobSummary): Obstacle | undefined;
  /** The workers of a crew that are to get no new attempt. */
  retiringIn(crewPrefix: string): readonly string[];
  createVc(edit: VcEdit): Promise<void>;
  editVc(edit: VcEdit): Promise<VcSettings>;
  secretsOf(vc: string): SecretReader;
  /** Throws unless that RecurringJob may run in this virtual cluster. */
  recurrenceOf(vc: string, namespace: string, name: string): Promise<Recurrence>;
}
