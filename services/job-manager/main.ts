// A job manager: claims the jobs that its token entitles it to, and runs them all at once.
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { log } from "#lib/telemetry/log.ts";
import { repeat } from "#lib/time/repeat.ts";
import { ClaimedJob } from "./service/claimed-job.ts";
import { ReadHistory } from "./service/locality.ts";
import { Roster } from "./service/roster.ts";
import { TokenLink } from "./service/token-link.ts";

export type JobManagerConfig = ServiceConfig;

const claimWaitMs = 2000;
const claimRetryMs = 200;

export async function start(config: JobManagerConfig): Promise<void> {
  const parts = {
    metadata: metadataAt(config.metadata),
    roster: new Roster(),
    history: new ReadHistory(),
    crew: config.crew,
    token: config.token,
  };
  const metadata = parts.metadata.as({ token: config.token });
  const jobs = new Map<string, ClaimedJob>();

  const { pool } = parts.roster;
  new TokenLink(parts.roster, jobs, config.token);

  // An answer concerns the epochs that were named, and one of those jobs may since have been claimed again.
  let named: ClaimedJob[] = [];
  await startHeartbeat(
    metadata,
    config,
    () => {
      named = [...jobs.values()];
      return { jobs: named.map(({ id, info, progress }) => ({ id, epoch: info.epoch, progress })) };
    },
    ({ members, endedJobs }) => {
      for (const job of named) if (endedJobs.includes(job.id)) job.stop();
      parts.roster.update(members);
    },
  );

  const claimJobs = async (): Promise<never> => {
    for (;;) {
      const { job: claim, members } = await metadata.claimJob({ waitMs: claimWaitMs }, { slowMs: claimWaitMs });
      if (!claim) continue;
      parts.roster.update(members);
      const job = new ClaimedJob(parts, claim);
      jobs.get(job.id)?.stop();
      jobs.set(job.id, job);
      pool.setLimit(job.id, claim.firstTokens);
      if (!claim.request.interactive) log.info({ job: job.id, epoch: job.info.epoch }, "claimed");
      void job.run().then(() => {
        if (jobs.get(job.id) !== job) return;
        jobs.delete(job.id);
        pool.setLimit(job.id, undefined);
      });
    }
  };
  void repeat("claiming jobs", claimRetryMs, claimJobs);
}
