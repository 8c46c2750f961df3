import { type DataType, isFloat, isInteger } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { ResultSet } from "../embedded/result.ts";
import { unicodeEscape, unprintable } from "./printable.ts";

/** JSON that is also safe to show on a terminal. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value).replace(unprintable, unicodeEscape);
}

export function roundMs(ms: number): number {
  return Math.round(ms * 10) / 10;
}

const largestExactInteger = 2n ** 53n;

function fitsDouble(integer: string): boolean {
  return integer.length < 16 || (BigInt(integer) <= largestExactInteger && BigInt(integer) >= -largestExactInteger);
}

function encoderFor(type: DataType): (text: string) => string {
  if (type.kind === "boolean") return (text) => String(text.startsWith("t"));
  if (isInteger(type)) return (text) => (fitsDouble(text) ? text : `"${text}"`);
  if (isFloat(type)) return (text) => (Number.isFinite(Number(text)) ? text : `"${text}"`);
  return jsonText;
}

/** One line, in pieces. */
export async function* jsonResult({ fields, rows }: ResultSet, ms: number): AsyncIterable<string> {
  const encoders = fields.map(({ type }) => encoderFor(type));
  yield `{"columns":${jsonText(fields.map(({ name, type }) => ({ name, type: typeName(type) })))},"rows":[`;
  let separator = "";
  for await (const batch of rows()) {
    const encoded = batch.map((row) => `[${row.map((cell, at) => (cell === null ? "null" : encoders[at]?.(cell)))}]`);
    yield separator + encoded.join(",");
    separator = ",";
  }
  yield `],"ms":${roundMs(ms)}}\n`;
}
