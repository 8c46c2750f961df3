// A script cut into the pieces that a cluster runs as jobs.
import type { Script } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source, type Span } from "#lib/errors/source.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { splitSqlStatements } from "#services/compiler/syntax/sql/statement.ts";
import type { CompileOptions, Statement } from "../engine.ts";

export interface RemoteStatement extends Statement {
  readonly source: Source;
  readonly dialect: Dialect;
  readonly span: Span;
}

export function parseStatements(source: Source, dialect: Dialect): RemoteStatement[] {
  const tokens = dialect === "sql" ? splitSqlStatements(source.text) : [];
  return parseJobs(source, dialect).map(({ command, parameters, syntaxError }, at) => {
    const span = { start: tokens[at]?.[0]?.start ?? 0, end: tokens[at]?.at(-1)?.end ?? source.text.length };
    return { command, parameters, syntaxError, source, dialect, span };
  });
}

/** The text from `start` to the end of the last of these statements, with the parameters that they take. */
export function scriptOf(statements: readonly RemoteStatement[], start: number, options: CompileOptions): Script {
  const { source, dialect, span } = present(statements.at(-1), "a statement");
  const used = new Set(statements.flatMap((statement) => statement.parameters));
  return {
    name: source.name,
    language: dialect,
    script: source.text.slice(start, span.end),
    parameters: Object.fromEntries([...(options.parameters ?? [])].filter(([name]) => used.has(name))),
    partitions: options.layout?.partitions,
  };
}

/** The cluster saw only the statement, so the place that it names is moved to where that lies in the user's file. */
export function placeInFile(error: OrreryError, { source, span }: RemoteStatement): OrreryError {
  const { place } = error;
  if (!place) return error;
  const origin = placeOf(source, span);
  const line = origin.line + place.line - 1;
  const column = place.line === 1 ? origin.column + place.column - 1 : place.column;
  error.place = { ...place, line, column, lineText: source.text.split(/\r\n|\r|\n/)[line - 1] ?? place.lineText };
  return error;
}
