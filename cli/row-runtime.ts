import { OrreryError } from "#lib/errors/error.ts";
import type { OutputParts } from "#lib/plan/commit.ts";
import type { Runtime } from "#services/compiler/rows/runtime.ts";
import { runJob } from "#services/job-manager/run-job.ts";
import { changesOf } from "#services/job-manager/service/commit.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import { bytesToStore } from "#services/vertex/worker/local-files.ts";

/** With this, a standing compiler runs the statements of requests for rows itself. */
export const rowRuntime: Runtime = {
  async run(plan, workspace, folder, signal) {
    const launcher = new InProcessLauncher(plan, workspace, { scratch: folder, partFolder: () => folder });
    let parts: OutputParts = [];
    const commit = async (winning: OutputParts): Promise<void> => {
      parts = winning;
    };
    const job = runJob(plan, { launcher, committer: { commit }, signal, tokens: 1 });
    const { failure } = await job.finally(() => launcher.close());
    if (failure) throw new OrreryError(failure);
    return parts;
  },
  bytesToStore,
  changesOf: (plan, parts) => changesOf(plan, parts, undefined),
};
