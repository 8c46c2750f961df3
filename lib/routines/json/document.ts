// JSON as a tree that keeps every digit of a number, and the order and repeats of keys.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import { notA } from "../shared.ts";

export type Entry = readonly [key: string, value: Json];

export type Json = { /** As it was written. */ readonly source?: string } & (
  | { readonly kind: "null" | "boolean" | "number" | "string"; readonly text: string }
  | { readonly kind: "array"; readonly items: readonly Json[] }
  | { readonly kind: "object"; readonly entries: readonly Entry[] }
);

export const jsonNull: Json = { kind: "null", text: "null" };
export const jsonArray = (items: readonly Json[]): Json => ({ kind: "array", items });
export const jsonObject = (entries: readonly Entry[]): Json => ({ kind: "object", entries });

const maxDepth = 1000;
const maxExponent = 16_383;

/** For text that `checkJson` has passed. */
export function readJson(text: string): Json {
  let at = 0;
  // What lies between values can only be white space, commas and colons.
  const peek = (): string => {
    for (let code = text.charCodeAt(at); code <= 32 || code === 44 || code === 58; ) code = text.charCodeAt(++at);
    return text.charAt(at);
  };
  const string = (): string => {
    const start = at++;
    let escapes = false;
    for (let code = text.charCodeAt(at); code !== 34 && at < text.length; code = text.charCodeAt(++at)) {
      if (code === 92) [escapes, at] = [true, at + 1];
    }
    at++;
    if (!escapes) return text.slice(start + 1, at - 1);
    const decoded: string = JSON.parse(text.slice(start, at));
    if (/[\0\p{Cs}]/u.test(decoded)) throw notA("JSON", text, "text cannot hold \\u0000 or half a surrogate pair");
    return decoded;
  };
  const value = (depth: number): Json => {
    const first = peek();
    const start = at;
    if (depth > maxDepth) throw outOfRange(`JSON may nest ${maxDepth} deep`);
    if (first === '"') return { kind: "string", text: string(), source: text.slice(start, at) };
    if (first === "[") {
      const items: Json[] = [];
      for (at++; peek() !== "]"; ) items.push(value(depth + 1));
      return { kind: "array", items, source: text.slice(start, ++at) };
    }
    if (first === "{") {
      const entries: Entry[] = [];
      for (at++; peek() !== "}"; ) entries.push([string(), value(depth + 1)]);
      return { kind: "object", entries, source: text.slice(start, ++at) };
    }
    for (let code = text.charCodeAt(at); code > 32 && code !== 44 && code !== 93 && code !== 125; )
      code = text.charCodeAt(++at);
    if (at === start) throw notA("JSON", text);
    const source = text.slice(start, at);
    return {
      kind: first === "n" ? "null" : first === "t" || first === "f" ? "boolean" : "number",
      text: source,
      source,
    };
  };
  return value(0);
}

export function checkJson(text: string): string {
  try {
    JSON.parse(text);
  } catch {
    throw notA("JSON", text);
  }
  return text;
}

/** Without an exponent, and with the places that it was written with. */
export function plainNumber(written: string): string {
  if (!/[eE]|^-0/.test(written)) return written;
  const [, sign, whole = "", fraction = "", exponent = 0] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.*))?$/i.exec(written) ?? [];
  if (Math.abs(Number(exponent)) > maxExponent) throw outOfRange(`the exponent of ${written} is past ${maxExponent}`);
  const places = fraction.length - Number(exponent);
  const digits = (whole + fraction + "0".repeat(Math.max(0, -places))).replace(/^0+/, "");
  const padded = digits.padStart(Math.max(0, places) + 1, "0");
  return (digits && sign) + (places > 0 ? `${padded.slice(0, -places)}.${padded.slice(-places)}` : padded);
}

/** Shorter keys first, then by their bytes. Of a repeated key, the last value. */
function normalEntries(entries: readonly Entry[]): readonly Entry[] {
  if (entries.length < 2) return entries;
  const keyed = entries.map((entry) => ({ entry, order: bytesOf(entry[0]) }));
  keyed.sort((a, b) => a.order.length - b.order.length || (a.order < b.order ? -1 : Number(a.order > b.order)));
  return keyed.filter(({ order }, at) => order !== keyed[at + 1]?.order).map(({ entry }) => entry);
}

const bytesOf = (key: string): string => (/[^\0-~]/.test(key) ? Buffer.from(key).toString("latin1") : key);

/** The one text of a jsonb value, which tables store. With a margin, each item has a line of its own. */
export function printJsonb(json: Json, margin?: string): string {
  if ("text" in json)
    return json.kind === "string"
      ? json.source?.length === json.text.length + 2
        ? json.source
        : JSON.stringify(json.text)
      : json.kind === "number"
        ? plainNumber(json.text)
        : json.text;
  const inner = margin === undefined ? undefined : `${margin}    `;
  const parts =
    json.kind === "array"
      ? json.items.map((item) => printJsonb(item, inner))
      : normalEntries(json.entries).map(([key, value]) => `${JSON.stringify(key)}: ${printJsonb(value, inner)}`);
  const body = inner ? `${parts.map((part) => `\n${inner}${part}`).join(",")}\n${margin}` : parts.join(", ");
  return json.kind === "array" ? `[${body}]` : `{${body}}`;
}

export function printCompact(json: Json): string {
  if ("text" in json) return json.kind === "string" ? JSON.stringify(json.text) : json.text;
  if (json.kind === "array") return `[${json.items.map(printCompact)}]`;
  return `{${json.entries.map(([key, value]) => `${JSON.stringify(key)}:${printCompact(value)}`)}}`;
}
