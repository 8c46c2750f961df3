// A RecurringJob's ScopeJobs.
import { present } from "#lib/errors/assert.ts";
import { runKey, seriesOf, timeValues } from "#lib/schedule/run.ts";
import type { Schedule } from "#lib/schedule/schedule.ts";
import type { OwnerReference } from "../client.ts";
import { group, timestampOf } from "../resources/definition.ts";
import { type RecurringJob, recurringJobs } from "../resources/recurring-job.ts";
import type { ScopeJob } from "../resources/scope-job.ts";

export const parentLabel = `${group}/recurring-job`;
const timeAnnotation = `${group}/scheduled-time`;

export function childOf({ metadata, spec }: RecurringJob, schedule: Schedule, run: number): ScopeJob {
  const { name, namespace } = metadata;
  const { metadata: { labels, annotations } = {}, spec: template } = spec.jobTemplate;
  const { apiVersion, kind } = recurringJobs;
  return {
    metadata: {
      name: `${name}-${timestampOf(run).slice(0, 16).replace(/\D/g, "")}`,
      namespace,
      labels: { ...labels, [parentLabel]: name },
      annotations: { ...annotations, [timeAnnotation]: timestampOf(run) },
      ownerReferences: [{ apiVersion, kind, name, uid: present(metadata.uid), controller: true }],
    },
    spec: {
      ...template,
      parameters: { ...template.parameters, ...timeValues(schedule, run, spec.timeParameters) },
      key: runKey(seriesOf(namespace, name), run),
    },
  };
}

export function parentOf({ metadata }: ScopeJob): OwnerReference | undefined {
  const { apiVersion, kind } = recurringJobs;
  return metadata.ownerReferences?.find((owner) => owner.apiVersion === apiVersion && owner.kind === kind);
}

/** Undefined where somebody has spoilt the annotation. */
export function scheduledTimeOf({ metadata }: ScopeJob): number | undefined {
  const time = Date.parse(metadata.annotations?.[timeAnnotation] ?? "");
  return time > 0 && time < Date.UTC(2999) ? time : undefined;
}
