import type { JobInfo } from "../cluster/job.ts";
import { resultLost, unavailable } from "../errors/codes/cluster.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { jobFailed } from "../errors/codes/frontend.ts";
import { OrreryError } from "../errors/error.ts";

/** Why an ended job did not succeed, if it did not. */
export function errorOfJob({ id, state, error }: JobInfo): OrreryError | undefined {
  if (state === "Succeeded") return undefined;
  if (!error) return cancelled();
  // These two tell a caller to ask again, which cannot help a job that has ended.
  const invitesRepeat = error.code === unavailable.code || error.code === resultLost.code;
  return invitesRepeat ? jobFailed(id, error.message) : new OrreryError(error);
}
