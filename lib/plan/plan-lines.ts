import type { CatalogChange } from "../catalog/change.ts";
import { present } from "../errors/assert.ts";
import { counted, size } from "../text/amounts.ts";
import { type Field, types } from "../types/data-type.ts";
import { tableFolder } from "../volume/folder-volume.ts";
import type { JobPlan, Stage, StageInput, Step } from "./job-plan.ts";
import { type JobOutput, targetName } from "./output.ts";
import type { StageReport } from "./report.ts";

const mostFilesNamed = 3;

const routeNames = { partition: "by partition", pointwise: "pointwise", all: "all rows" };

function inputText(input: StageInput, plan: JobPlan): string {
  if (input.kind === "stage") return `stage ${present(plan.stages[input.stage]).name}, ${routeNames[input.route]}`;
  const { files } = input.scan;
  const total = size(files.reduce((sum, file) => sum + file.size, 0));
  const named = files.map(({ path }) => path).filter((path) => !path.startsWith(`${tableFolder}/`));
  const names = named.length > mostFilesNamed ? [...named.slice(0, mostFilesNamed - 1), "...", named.at(-1)] : named;
  if (input.chosenBy) return `those that keep some rows and lose others, of ${counted(files.length, "file")}, ${total}`;
  return `${counted(files.length, "file")}, ${total}${names.length > 0 ? `: ${names.join(", ")}` : ""}`;
}

export const planField: Field = { name: "QUERY PLAN", type: types.text, nullable: false };

function targetText({ target }: JobOutput): string {
  if (target.kind === "index") return `an index of ${targetName(target)}`;
  if (target.kind === "analysis") return `${target.draw ? "a counter" : "the statistics"} of ${targetName(target)}`;
  if (target.kind === "progress") return `the progress in ${targetName(target)}`;
  if (target.kind === "claim") return `the keys claimed in ${targetName(target)}`;
  if (target.kind === "table" && target.tombstones) return `the tombstones of ${targetName(target)}`;
  if (target.kind === "removal") return `the files that leave ${targetName(target)}`;
  const replaces = "seen" in target ? target.seen : "replacesVersion" in target && target.replacesVersion !== undefined;
  return `${targetName(target)}${replaces ? ", replacing its rows" : ""}`;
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
  if (change.kind === "transaction") return change.does === "hold" ? "hold back until COMMIT" : change.does;
  if (change.kind === "purge") return `purge ${counted(change.entries.length, "entry", "entries")} of the trash`;
  if (change.kind === "erase") return `purge the old copies of ${counted(change.tables.length, "table")}`;
  if (change.kind === "restore") return `restore ${change.to.name}`;
  if (change.kind === "draw") return `move a counter of ${change.name}`;
  if (change.kind === "expect") return `check that no other job has changed ${change.name}`;
  if ("to" in change) return `${verb} ${change.name} to ${change.to.name}`;
  const partition = "partition" in change && change.partition;
  return partition ? `${verb} (${partition.join(", ")}) of ${change.name}` : `${verb} ${change.name}`;
}

function outcomeText({ vertices, attempts, rowsOut, bytesIn, bytesShuffled }: StageReport): string {
  const ran = `${counted(vertices, "vertex", "vertices")} in ${counted(attempts, "attempt")}`;
  return `  actual: ${counted(rowsOut, "row")}, ${size(bytesIn)} read, ${size(bytesShuffled)} shuffled, ${ran}`;
}

function stageLines(stage: Stage, plan: JobPlan, code: boolean, report: StageReport | undefined): string[] {
  const estimate = `about ${counted(stage.estimate.rows, "row")}, ${size(stage.estimate.bytes)}`;
  const codeOf = (step: Step): string[] => [
    `  code for ${intoText(step, plan)}`,
    ...step.sql.split("\n").map((line) => `    ${line}`),
  ];
  return [
    `stage ${stage.name}: ${counted(stage.vertices, "vertex", "vertices")}, ${estimate}`,
    ...(report ? [outcomeText(report)] : []),
    ...stage.inputs.map((input) => `  reads ${inputText(input, plan)}${code ? ` as ${input.name}` : ""}`),
    ...stage.steps.filter(({ into }) => into.kind !== "table").map((step) => `  writes ${intoText(step, plan)}`),
    ...stage.operators.map((line) => `    ${line}`),
    ...(code ? stage.steps.flatMap(codeOf) : []),
  ];
}

/** A plan for people, with a blank line between stages. */
export function planLines(
  plan: JobPlan,
  { code = false, reports = [] }: { readonly code?: boolean; readonly reports?: readonly StageReport[] },
): string[] {
  const blocks = [
    plan.warnings ?? [],
    plan.catalogChanges.map(changeText),
    ...plan.stages.map((stage) =>
      stageLines(
        stage,
        plan,
        code,
        reports.find(({ name }) => name === stage.name),
      ),
    ),
  ];
  const lines = blocks.filter((block) => block.length > 0).flatMap((block) => ["", ...block]);
  return lines.length > 0 ? lines.slice(1) : ["nothing to do"];
}

/** The result of EXPLAIN ANALYZE, a line a row. */
export function analysisLines(plan: JobPlan, reports: readonly StageReport[], ms: number): string[] {
  return [...planLines(plan, { reports }), "", `Execution Time: ${ms.toFixed(1)} ms`];
}
