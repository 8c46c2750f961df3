import { inspect } from "node:util";
import { needsCluster } from "#lib/errors/codes/frontend.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { Place } from "#lib/errors/source.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { exitStatus } from "../exit-status.ts";
import { measureFor, printable } from "./printable.ts";
import { note } from "./streams.ts";

/** In code points: the most that is shown of a source line, and how much of that may precede the error. */
const excerpt = { length: 120, lead: 80 };

async function excerptLines({ line, column, width, lineText }: Place): Promise<string[]> {
  const characters = [...lineText];
  const at = column - 1;
  const start = characters.length > excerpt.length ? Math.max(0, at - excerpt.lead) : 0;
  const end = start + excerpt.length;
  // A tab becomes spaces, so that the caret lines up whatever the terminal's tab stops are.
  const shown = (from: number, to: number): string =>
    printable(characters.slice(from, Math.min(to, end)).join("").replaceAll("\t", "    "));
  const before = (start > 0 ? "..." : "") + shown(start, at);
  const marked = shown(at, at + width);
  const after = shown(at + width, end) + (end < characters.length ? "..." : "");
  const measure = await measureFor([before, marked]);
  const carets = " ".repeat(measure(before)) + "^".repeat(Math.max(1, measure(marked)));
  return [` ${line} | ${before}${marked}${after}`, ` ${" ".repeat(String(line).length)} | ${carets}`];
}

export async function errorLines({ code, message, hint, place }: OrreryError): Promise<string[]> {
  const where = place ? `${place.file}:${place.line}:${place.column}: ` : "";
  return [
    `${where}error ${code}: ${message}`,
    ...(place ? await excerptLines(place) : []),
    ...(hint ? [`hint: ${hint}`] : []),
  ];
}

export function errorJson({ code, message, hint, place }: OrreryError): object {
  return { code, message, hint, place: place && { file: place.file, line: place.line, column: place.column } };
}

/** Tells the user, and returns the exit status. */
export async function reportError(thrown: unknown): Promise<number> {
  const error = toOrreryError(thrown);
  note(...(await errorLines(error)));
  if (process.env.ORRERY_DEBUG) note(...inspect(error).split("\n"));
  return [badUsage.code, needsCluster.code].includes(error.code) ? exitStatus.usage : exitStatus.failed;
}
