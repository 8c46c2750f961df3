import { OrreryError } from "#lib/errors/error.ts";
import type { Source, Span } from "#lib/errors/source.ts";
import type { AssistRequest, Diagnostic } from "#lib/language/assistance.ts";
import { parseJobs } from "../compile.ts";
import type { Insight } from "./suggestions.ts";

/** An error in a view or a module is shown on the start of the statement that uses it. */
function diagnosticOf(
  { code, message, hint, span, place }: OrreryError,
  { name, text }: Source,
  statement: Span,
): Diagnostic {
  const isHere = span && (!place || place.file === name);
  const opening = /^\s*\S*/.exec(text.slice(statement.start, statement.end))?.[0] ?? "";
  const { start, end } = isHere
    ? span
    : { start: statement.start + opening.search(/\S|$/), end: statement.start + opening.length };
  const where = place && place.file !== name ? `${place.file}:${place.line}: ` : "";
  // A script is often written before its parameters have values.
  const severity = code === "BAD_PARAMETER" ? "warning" : "error";
  return { start, end, severity, code, message: where + message + (hint ? `\nhint: ${hint}` : "") };
}

/** Every statement that does not parse, and the first before those that does not compile: what follows it may depend on it. */
export async function diagnose(
  { name, script: text, files, language }: AssistRequest,
  insight: Insight,
): Promise<Diagnostic[]> {
  const source = { name, text, files };
  const jobs = parseJobs(source, language);
  const found = jobs.flatMap(({ syntaxError, span }) => (syntaxError ? diagnosticOf(syntaxError, source, span) : []));
  const firstBad = jobs.findIndex(({ syntaxError }) => syntaxError);
  const sound = firstBad < 0 ? jobs : jobs.slice(0, firstBad);
  let done = 0;
  try {
    for await (const { plan } of insight.explain(sound)) {
      const start = sound[done++]?.span.start ?? 0;
      for (const message of plan.warnings ?? []) found.push({ start, end: start, severity: "warning", message });
    }
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user" || error.code === "CANCELLED") throw error;
    found.push(diagnosticOf(error, source, sound[done]?.span ?? { start: 0, end: 0 }));
  }
  return found.sort((a, b) => a.start - b.start);
}
