// .NET counts in UTF-16 units and the kernel in code points. A marker after each character that takes two units makes
// them agree. ASCII text needs none of this, and is recognised by one pass over its bytes.
import { once } from "#lib/kernel/sql.ts";
import { isAscii } from "../core/text.ts";

/** The last code point is no character, so no text should hold it. */
export const marker = "chr(1114111)";
const twoUnits = String.raw`[\x{10000}-\x{10FFFE}]`;

/** Text with one code point for each UTF-16 unit. */
export function toUnits(sql: string): string {
  return once(
    sql,
    (text) =>
      `CASE WHEN ${isAscii(text)} THEN ${text} ELSE regexp_replace(${text}, '${twoUnits}', '\\0' || ${marker}, 'g') END`,
  );
}

/** Undoes `toUnits`. Half a character becomes U+FFFD, as it does when .NET writes it out. */
export function fromUnits(sql: string): string {
  const halves = String.raw`'^\x{10FFFF}|${twoUnits}$'`;
  return once(
    sql,
    (units) =>
      `CASE WHEN ${isAscii(units)} THEN ${units} ELSE replace(regexp_replace(${units}, ${halves}, chr(65533), 'g'), ${marker}, '') END`,
  );
}

export function unitCount(text: string): string {
  return `CASE WHEN ${isAscii(text)} THEN strlen(${text}) ELSE length(${toUnits(text)}) END`;
}

export function padded(side: "left" | "right", text: string, width: string, fill = "' '"): string {
  const padding = `repeat(${fill}, ${width} - ${unitCount(text)})`;
  return side === "left" ? `${padding} || ${text}` : `${text} || ${padding}`;
}
