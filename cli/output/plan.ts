import type { CatalogChange } from "#lib/catalog/change.ts";
import { present } from "#lib/errors/assert.ts";
import type { JobPlan, Stage, StageInput, Step } from "#lib/plan/job-plan.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { tableFolder } from "#lib/volume/folder-volume.ts";
import { counted, size } from "./printable.ts";

const mostFilesNamed = 3;

const routeNames = { partition: "by partition", pointwise: "pointwise", all: "all rows" };

function inputText(input: StageInput, plan: JobPlan): string {
  if (input.kind === "stage") return `stage ${present(plan.stages[input.stage]).name}, ${routeNames[input.route]}`;
  const { files } = input.scan;
  const total = size(files.reduce((sum, file) => sum + file.size, 0));
  const named = files.map(({ path }) => path).filter((path) => !path.startsWith(`${tableFolder}/`));
  const names = named.length > mostFilesNamed ? [...named.slice(0, mostFilesNamed - 1), "...", named.at(-1)] : named;
  return `${counted(files.length, "file")}, ${total}${names.length > 0 ? `: ${names.join(", ")}` : ""}`;
}

function targetText({ target }: JobOutput): string {
  switch (target.kind) {
    case "result":
      return "the result";
    case "file":
      return target.path;
    case "file-set":
    case "split":
      return target.pattern;
    case "table":
      return `table ${target.name}${target.replacesVersion === undefined ? "" : ", replacing its rows"}`;
  }
}

function intoText({ into }: Step, plan: JobPlan): string {
  switch (into.kind) {
    case "table":
      return `temporary table ${into.name}`;
    case "operator":
      return `${into.operator.call.name}, which fills ${into.name}`;
    case "shuffle":
      return `a shuffle of ${counted(into.partitions, "partition")}`;
    case "output":
      return targetText(present(plan.outputs[into.output]));
  }
}

function changeText(change: CatalogChange): string {
  const verb = change.kind.replace("-", " ");
  if ("object" in change) return `${verb} ${change.object.kind} ${change.object.name}`;
  if ("table" in change) return `${verb} ${change.table.name}`;
  if ("to" in change) return `${verb} ${change.name} to ${change.to.name}`;
  const partition = "partition" in change && change.partition;
  return partition ? `${verb} (${partition.join(", ")}) of ${change.name}` : `${verb} ${change.name}`;
}

function stageLines(stage: Stage, plan: JobPlan, code: boolean): string[] {
  const estimate = `about ${counted(stage.estimate.rows, "row")}, ${size(stage.estimate.bytes)}`;
  const codeOf = (step: Step): string[] => [
    `  code for ${intoText(step, plan)}`,
    ...step.sql.split("\n").map((line) => `    ${line}`),
  ];
  return [
    `stage ${stage.name}: ${counted(stage.vertices, "vertex", "vertices")}, ${estimate}`,
    ...stage.inputs.map((input) => `  reads ${inputText(input, plan)}${code ? ` as ${input.name}` : ""}`),
    ...stage.steps.filter(({ into }) => into.kind !== "table").map((step) => `  writes ${intoText(step, plan)}`),
    ...stage.operators.map((line) => `    ${line}`),
    ...(code ? stage.steps.flatMap(codeOf) : []),
  ];
}

/** A plan for people, with a blank line between stages. */
export function planLines(plan: JobPlan, { code }: { readonly code: boolean }): string[] {
  const blocks = [
    plan.warnings ?? [],
    plan.catalogChanges.map(changeText),
    ...plan.stages.map((stage) => stageLines(stage, plan, code)),
  ];
  const lines = blocks.filter((block) => block.length > 0).flatMap((block) => ["", ...block]);
  return lines.length > 0 ? lines.slice(1) : ["nothing to do"];
}
