// A job manager with 1,000 pretend workers that answer at once. All of it is real but the calls to them.

import { setImmediate } from "node:timers/promises";
import type { Member } from "#lib/cluster/members.ts";
import type { RunOrder } from "#lib/cluster/worker-api.ts";
import { Tracer } from "#lib/history/tracer.ts";
import { type JobPlan, jobPlanVersion, type Stage } from "#lib/plan/job-plan.ts";
import { JobMachine } from "#services/job-manager/machine.ts";
import { failureLimits, JobRun } from "#services/job-manager/run-job.ts";
import type { ClaimedJob } from "#services/job-manager/service/claimed-job.ts";
import { ClusterLauncher } from "#services/job-manager/service/cluster-launcher.ts";
import { ReadHistory } from "#services/job-manager/service/locality.ts";
import { Roster } from "#services/job-manager/service/roster.ts";
import { attemptsAtOnce } from "#services/job-manager/slot-pool.ts";

const [workerCount, slots, width] = [1000, 2, 2500];

/** A chain of stages, of which every second reads a partition of all the vertices before it. */
function chainOf(vertices: number): JobPlan {
  const stages = Array.from({ length: vertices / width }, (_, at): Stage => {
    const route = at % 2 === 1 ? "partition" : "pointwise";
    const inputs: Stage["inputs"] = at === 0 ? [] : [{ kind: "stage", name: "in", stage: at - 1, route, columns: [] }];
    return {
      name: `${at}`,
      vertices: width,
      repeatable: true,
      inputs,
      steps: [],
      estimate: { rows: 0, bytes: 0 },
      operators: [],
    };
  });
  return { version: jobPlanVersion, stages, outputs: [], catalogChanges: [] };
}

function pretendRoster(): Roster {
  const roster = new Roster();
  const names = Array.from({ length: workerCount }, (_, at) => `vertex-${at}`);
  roster.update(
    names.map((name) => ({ role: "vertex", name, host: name, url: name, incarnation: "1", slots }) as Member),
  );
  const sizes = [Array.from({ length: width }, () => 1000), [1000]];
  let turn: Promise<void> | undefined;
  const client = {
    load: async () => ({}),
    drop: async () => ({}),
    async run({ task }: RunOrder) {
      turn ??= setImmediate().then(() => {
        turn = undefined;
      });
      await turn;
      const metrics = { rowsOut: 1, bytesIn: 1, bytesShuffled: 1 };
      return { share: 1, result: { kind: "succeeded", parts: [], metrics, partitionBytes: sizes[task.stage % 2] } };
    },
  };
  for (const worker of roster.live) Object.assign(worker, { endpoint: { as: () => client } });
  return roster;
}

function heldBytes(): number {
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}

async function simulate(vertices: number): Promise<{ perSecond: number; bytes: number }> {
  const [roster, plan] = [pretendRoster(), chainOf(vertices)];
  const before = heldBytes();
  const started = performance.now();
  const job = {
    id: "job",
    tokens: {},
    manager: { roster, history: new ReadHistory() },
    ended: new AbortController().signal,
  };
  const launcher = new ClusterLauncher(job as ClaimedJob, {
    epoch: 1,
    serial: 0,
    statement: 0,
    plan,
    keepsResults: false,
  });
  const machine = new JobMachine(plan, { ...failureLimits, tokens: attemptsAtOnce(roster.pool.slots) });
  const context = {
    launcher,
    committer: { commit: async () => undefined },
    tracer: new Tracer(),
    onProgress: () => undefined,
  };
  const run = new JobRun(machine, context);
  const { failure, stages } = await run.outcome;
  const seconds = (performance.now() - started) / 1000;
  const bytes = heldBytes() - before;
  const placements = stages.reduce((sum, { attempts }) => sum + attempts, 0);
  if (failure || placements !== vertices || context.tracer.attempts.length !== machine.finishedCount)
    throw new Error("the simulated job went wrong");
  return { perSecond: placements / seconds, bytes };
}

console.log(JSON.stringify(await simulate(Number(process.argv[2]))));
