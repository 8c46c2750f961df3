import { structuredPatch } from "diff";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { planLines } from "#lib/plan/plan-lines.ts";

/** A plan without its estimates, its sizes and the numbers that shift when a stage comes or goes. */
function outline(plan: JobPlan): string {
  const stages = plan.stages.map((stage) => ({
    ...stage,
    name: stage.name.replace(/^\d+-/, ""),
    operators: stage.operators.map((line) => line.replace(/ {2}\(~[\d,]+ rows\)$/, "").replace(/\bstage \d+/, "stage")),
  }));
  const lines = planLines({ ...plan, stages, warnings: [] }, {}).map((line) =>
    line.replace(/^(stage .*), about .*$/, "$1").replace(/^( {2}reads .*?files?), .*$/, "$1"),
  );
  return `${lines.join("\n")}\n`;
}

/** Lines that begin with "-", "+" or a space. Empty if the plans are alike. */
export function planDiff(recorded: JobPlan, now: JobPlan): string[] {
  const { hunks } = structuredPatch("", "", outline(recorded), outline(now), undefined, undefined, { context: 2 });
  return hunks.flatMap(({ lines }, at) => [...(at > 0 ? [" ..."] : []), ...lines]);
}
