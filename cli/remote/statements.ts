// A script cut into the pieces that a cluster runs as jobs.

import type { Script } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source, type Span } from "#lib/errors/source.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import type { CompileOptions, Statement } from "../engine.ts";

export interface RemoteStatement extends Statement {
  readonly source: Source;
  readonly dialect: Dialect;
}

export function parseStatements(source: Source, dialect: Dialect): RemoteStatement[] {
  return parseJobs(source, dialect).map(({ compile, ...statement }) => ({ ...statement, source, dialect }));
}

/** These parts of the text, each on its own line and column. */
function only(text: string, spans: readonly Span[]): string {
  return spans
    .map(({ start, end }, at) => {
      const lines = text.slice(spans[at - 1]?.end ?? 0, start).split(/\r\n|\r|\n/);
      const gap = "\n".repeat(lines.length - 1) + " ".repeat([...present(lines.at(-1))].length);
      return (at === 0 ? gap : gap.replace(/^ ?/, ";")) + text.slice(start, end);
    })
    .join("");
}

/** The text from `start` to the end of the last of these statements, with the parameters that they take. */
export function scriptOf(statements: readonly RemoteStatement[], start: number, options: CompileOptions): Script {
  const { source, dialect, span, prelude, settingsFrom } = present(statements.at(-1), "a statement");
  const used = new Set(statements.flatMap((statement) => statement.parameters));
  return {
    name: source.name,
    language: dialect,
    script:
      start > 0 && prelude.length > 0 ? only(source.text, [...prelude, span]) : source.text.slice(start, span.end),
    files: source.files,
    parameters: Object.fromEntries([...(options.parameters ?? [])].filter(([name]) => used.has(name))),
    settings: start > 0 && !options.isInSession ? settingsFrom(options.settings ?? {}) : options.settings,
    partitions: options.layout?.partitions,
  };
}

/** The cluster saw only the statement, so the place that it names is moved to where that lies in the user's file. */
export function placeInFile(error: OrreryError, { source, span, prelude }: RemoteStatement): OrreryError {
  const { place } = error;
  if (place?.file !== source.name) return error;
  const origin = prelude.length > 0 ? { line: 1, column: 1 } : placeOf(source, span);
  const line = origin.line + place.line - 1;
  const column = place.line === 1 ? origin.column + place.column - 1 : place.column;
  error.place = { ...place, line, column, lineText: source.text.split(/\r\n|\r|\n/)[line - 1] ?? place.lineText };
  return error;
}
