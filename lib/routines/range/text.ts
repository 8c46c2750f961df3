// PostgreSQL's text for a range.
import { notA } from "../shared.ts";

/** A bound that is undefined is missing. `brackets` is such as `[)`, or else `empty`. */
export interface WrittenRange {
  readonly lower?: string | undefined;
  readonly upper?: string | undefined;
  readonly brackets: string;
}

const bound = String.raw`((?:[^,"\\)\]]|\\.|"(?:[^"\\]|\\.)*")*)`;
const rangePattern = new RegExp(String.raw`^([[(])${bound},${bound}([)\]])$`, "s");

export function readRange(text: string): WrittenRange {
  if (/^empty$/i.test(text.trim())) return { brackets: "empty" };
  const [, opening, lower, upper, closing] = rangePattern.exec(text.trim()) ?? [];
  if (!opening) throw notA("range", text);
  const unquoted = (written?: string): string | undefined => (written ? written.replace(/\\(.)|"/gs, "$1") : undefined);
  return { lower: unquoted(lower), upper: unquoted(upper), brackets: opening + closing };
}

/** The bounds are numbers or moments, so a space is all that calls for quotes. */
export function writeRange({ lower = "", upper = "", brackets }: WrittenRange): string {
  const bounds = [lower, upper].map((value) => (value.includes(" ") ? `"${value}"` : value));
  return brackets === "empty" ? brackets : `${brackets[0]}${bounds}${brackets[1]}`;
}
