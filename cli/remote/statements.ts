// A script cut into the pieces that a cluster runs as jobs.

import type { Script } from "#lib/cluster/job.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import type { SourcedStatement } from "../statement-script.ts";

export type RemoteStatement = SourcedStatement;

export function parseStatements(source: Source, dialect: Dialect): RemoteStatement[] {
  return parseJobs(source, dialect).map(({ compile, ...statement }) => ({ ...statement, source, dialect }));
}

/** Unset where the cluster's lines are those of the file. */
export function originOf({ source, span, prelude }: RemoteStatement): Script["origin"] {
  if (prelude.length > 0 || span.start === 0) return undefined;
  const { line, column } = placeOf(source, span);
  return { line, column };
}

/** The cluster saw only the statement, so the place that it names is moved to where that lies in the user's file. */
export function placeInFile(error: OrreryError, statement: RemoteStatement): OrreryError {
  const [{ place }, { source }] = [error, statement];
  if (place?.file !== source.name) return error;
  const origin = originOf(statement) ?? { line: 1, column: 1 };
  const line = origin.line + place.line - 1;
  const column = place.line === 1 ? origin.column + place.column - 1 : place.column;
  error.place = { ...place, line, column, lineText: source.text.split(/\r\n|\r|\n/)[line - 1] ?? place.lineText };
  return error;
}
