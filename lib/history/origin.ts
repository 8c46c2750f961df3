// The command line sends a cluster each statement of a file alone. A record names the line in the file all the same.
import type { JobInfo, Script } from "../cluster/job.ts";

/** A statement that lies further in than this many lines or columns keeps its own count. */
const maxPadding = 2 ** 20;

export function placedInFile(job: JobInfo, given: Script): [JobInfo, Script] {
  const [{ origin, name, script }, { error }] = [given, job];
  if (!origin || origin.line + origin.column > maxPadding || error?.place?.file !== name) return [job, given];
  const { line, column, lineText } = error.place;
  const indent = " ".repeat(origin.column - 1);
  const shifted = line === 1 && { column: column + indent.length, lineText: indent + lineText };
  return [
    { ...job, error: { ...error, place: { ...error.place, ...shifted, line: line + origin.line - 1 } } },
    { ...given, origin: undefined, script: "\n".repeat(origin.line - 1) + indent + script },
  ];
}
