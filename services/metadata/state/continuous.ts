// A continuous job may run for years. So what an ordinary job holds until its end, it lets go of at each commit.
import { ownTableOf } from "#lib/catalog/progress.ts";
import { disown } from "./extents.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

const keptOutputs = 10;

export function afterStep(state: State, job: Job, stages: Job["stages"]): Job {
  const { continuous, request, epoch } = job;
  if (!continuous || !request.follow) return job;
  for (const extent of [...state.owned.get(job.id)]) disown(state, extent);
  const own = ownTableOf(request.follow.name).name;
  const tally = state.tables.catalogs.get(job.vc)?.tables.find(({ name }) => name === own)?.progress?.tally;
  return {
    ...job,
    continuous: { epoch, tally },
    pin: state.position,
    stages: stages.length > 0 ? stages : job.stages,
    outputs: job.outputs.slice(-keptOutputs),
  };
}
