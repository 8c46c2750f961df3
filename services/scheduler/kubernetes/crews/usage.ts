// What a virtual cluster uses, for its status and for the metrics.
import { gaugeOf } from "#lib/telemetry/metrics.ts";
import type { Scheduler } from "../../scheduler.ts";
import type { Usage } from "../tenants/tenants.ts";
import type { Crews } from "./crews.ts";
import { roleOf } from "./muster.ts";
import { crewRoles } from "./plan.ts";
import { isUp } from "./pod-state.ts";

export function usageOf(vc: string, { ledger, allotments }: Scheduler, { muster }: Crews): ReturnType<Usage> {
  const jobs = [...ledger.running.values()].filter((job) => job.vc === vc);
  return {
    usedTokens: jobs.reduce((sum, { id }) => sum + (allotments.get(id)?.limit ?? 0), 0),
    warmPods: muster.podsOf({ vc }).filter((pod) => roleOf(pod) === "vertex" && isUp(pod, Date.now())).length,
  };
}

export function measurePods({ ledger }: Scheduler, { pods }: Crews): void {
  gaugeOf("orrery_crew_pods", "The pods of jobs and of pools.", ["vc", "component", "state"], function* () {
    for (const vc of ledger.vcs.keys()) {
      for (const component of crewRoles) for (const state of ["ready", "starting"]) yield [{ vc, component, state }, 0];
      for (const pod of pods.of(vc).filter(({ metadata }) => !metadata.deletionTimestamp)) {
        yield [{ vc, component: roleOf(pod), state: isUp(pod, Date.now()) ? "ready" : "starting" }, 1];
      }
    }
  });
}
