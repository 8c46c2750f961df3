// What the commands that are not about rows print: one JSON value, or lines for people.
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { PlaceFlags } from "../place.ts";
import { errorJson } from "./errors.ts";
import { jsonText } from "./json.ts";
import { measureFor, printable } from "./printable.ts";
import { note, print } from "./streams.ts";

export interface ReportFlags extends PlaceFlags {
  readonly json?: boolean;
}

/** Numbers align right. */
export type Line = readonly (string | number | undefined)[];

export async function printJson(value: unknown): Promise<void> {
  await print(`${jsonText(value)}\n`);
}

export async function printJsonError(error: unknown): Promise<void> {
  await printJson({ error: errorJson(toOrreryError(error)) });
}

export async function printColumns(lines: readonly Line[]): Promise<boolean> {
  const texts = lines.map((line) => line.map((cell) => printable(String(cell ?? ""))));
  const measure = await measureFor(texts.flatMap((line) => line.slice(0, -1)));
  const widths: number[] = [];
  const isNumeric: boolean[] = [];
  for (const [row, line] of texts.entries()) {
    for (const [at, text] of line.entries()) {
      widths[at] = Math.max(widths[at] ?? 0, measure(text));
      isNumeric[at] ||= typeof lines[row]?.[at] === "number";
    }
  }
  const laidOut = texts.map((line) =>
    line.map((text, at) => {
      const padding = " ".repeat((widths[at] ?? 0) - measure(text));
      return isNumeric[at] ? padding + text : text + padding;
    }),
  );
  return print(laidOut.map((line) => `${line.join("  ").trimEnd()}\n`).join(""));
}

/** For a command that shows something. */
export async function show(flags: ReportFlags, value: unknown, lines: () => readonly Line[]): Promise<void> {
  await (flags.json ? printJson(value) : printColumns(lines()));
}

/** For a command that changes something, and so has only a message for people. */
export async function confirm(flags: ReportFlags, value: unknown, ...message: string[]): Promise<void> {
  if (flags.json) await printJson(value);
  else note(...message);
}

/** A name and a value a line, less those that have no value. */
export function facts(values: Readonly<Record<string, string | number | undefined>>): Line[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}
