// What the scheduler decides. It is recorded, so that a successor goes on from there.
import { hasEnded } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { command, type Input } from "./context.ts";
import { end, noting, submit } from "./jobs.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

function carryOut(state: State, job: Job, decision: Input<"scheduleJobs">["decisions"][number]): void {
  const { jobs } = state.tables;
  if (decision.kind === "link") jobs.set({ ...job, resource: job.resource ?? decision.resource });
  else if (hasEnded(job.state)) return;
  else if (decision.kind === "fail")
    end(state, job, decision.error.code === cancelled.code ? "Cancelled" : "Failed", decision.error);
  else if (decision.kind === "wait") {
    const { waiting } = decision;
    const isNews = waiting && waiting.reason !== job.waiting?.reason;
    jobs.set({ ...(isNews ? noting(state, job, `waiting: ${waiting.message}`) : job), waiting });
  } else if (job.state === "Queued") {
    jobs.set({ ...job, state: "Running", started: state.time, dedicated: decision.dedicated, waiting: undefined });
  }
}

export const schedulingCommands = {
  scheduleJobs: command("operate", ({ decisions }: Input<"scheduleJobs">, { state }) => {
    for (const decision of decisions) {
      const job = state.tables.jobs.get(decision.id);
      if (job) carryOut(state, job, decision);
    }
  }),

  submitResource: command("schedule", ({ resource, ...request }: Input<"submitResource">, context) =>
    submit(request, context, resource),
  ),

  setVc: command("operate", ({ name, settings, closed }: Input<"setVc">, { state }) => {
    if (!state.tables.vcs.get(name)) state.addVc(name);
    state.tables.vcs.set({ ...present(state.tables.vcs.get(name)), settings, closed });
    return {};
  }),
};
