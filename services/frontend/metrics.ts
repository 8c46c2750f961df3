import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { log } from "#lib/telemetry/log.ts";
import { countBy } from "#lib/telemetry/metrics.ts";

const countSubmission = countBy(
  "kind",
  ["job", "query"],
  "orrery_frontend_submissions_total",
  "Jobs and queries that were accepted.",
);

/** The client, telling of each job that is submitted or cancelled through it. */
export function observeJobs(metadata: MetadataClient): MetadataClient {
  return {
    ...metadata,
    async submitJob(request, options) {
      const job = await metadata.submitJob(request, options);
      const kind = request.interactive ? "query" : "job";
      countSubmission(kind);
      log.info({ job: job.id, vc: job.vc, kind }, "submitted");
      return job;
    },
    async cancelJob(request, options) {
      const job = await metadata.cancelJob(request, options);
      log.info({ job: job.id, vc: job.vc }, "asked to cancel");
      return job;
    },
  };
}
