import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { rowsChangedIn } from "#lib/plan/report.ts";
import { counted } from "#lib/text/amounts.ts";
import { type ResultSet, resultSet } from "../embedded/result.ts";
import type { JobReport } from "../engine.ts";
import { csvResult } from "./csv.ts";
import { jsonResult } from "./json.ts";
import { note, print } from "./streams.ts";
import { tableResult } from "./table.ts";

export type ResultFormat = "table" | "csv" | "json";

function render(result: ResultSet, format: ResultFormat, ms: number): AsyncIterable<string> {
  switch (format) {
    case "table":
      return tableResult(result);
    case "csv":
      return csvResult(result, Boolean(process.stdout.isTTY));
    case "json":
      return jsonResult(result, ms);
  }
}

const mostOutputsNamed = 20;

function noteOutcome(command: string, { outputs, stages }: JobReport): void {
  const changed = /^(?:INSERT|UPSERT|UPDATE|DELETE|MERGE)$/.test(command) ? rowsChangedIn(stages) : undefined;
  if (outputs.length === 0 || command === "DELETE") note(changed === undefined ? command : `${command} ${changed}`);
  note(...outputs.slice(0, mostOutputsNamed).map((path) => `wrote ${path}`));
  if (outputs.length > mostOutputsNamed) note(`and ${counted(outputs.length - mostOutputsNamed, "more file")}`);
}

/** Prints a job's rows, or says what it did. */
export async function printReport(
  command: string,
  report: JobReport,
  format: ResultFormat,
  signal: AbortSignal,
): Promise<void> {
  const hasRows = report.results.length > 0;
  if (!hasRows && format !== "json") noteOutcome(command, report);
  for (const result of hasRows || format !== "json" ? report.results : [resultSet([], [])]) {
    for await (const text of render(result, format, report.ms)) {
      if (!(await print(text))) return;
      if (hasRows && signal.aborted) throw cancelled();
    }
  }
}
