// COPY's three formats. Texts are held a byte to a character here, since an escape can stand for part of a letter.
import { badRequest } from "#lib/errors/codes/cluster.ts";
import type { CopyLayout } from "#lib/session/wire.ts";
import type { Field } from "#lib/types/data-type.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import { fromBinary } from "./binary.ts";

type Cell = string | null;

/** Gives the whole rows at the start of `bytes`, and returns how many bytes they took, or `end` after the closing mark. */
export type RowReader = (bytes: Buffer, take: (cells: Cell[]) => void) => number | "end";

export const binaryHeader = Buffer.from(`PGCOPY\n\xff\r\n${"\0".repeat(9)}`, "latin1");
export const binaryEnd = Buffer.from([255, 255]);

const escapes: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const letters = Object.fromEntries(Object.entries(escapes).map(([letter, character]) => [character, letter]));

const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
const inPattern = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;

function unescaped(field: string): string {
  if (!field.includes("\\")) return field;
  return field.replace(/\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(.))/gs, (_, octal, hex, other) =>
    other ? (escapes[other] ?? other) : String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 255),
  );
}

/** A field's pattern, which can match in only one way, and its text. */
function spellingOf({ format, delimiter, quote, escape: mark }: CopyLayout): [string, (field: string) => string] {
  const [d, q, e] = [delimiter, quote, mark].map(inPattern);
  if (format === "text") return [`[^\\\\${d}\r\n]*(?:\\\\.[^\\\\${d}\r\n]*)*`, unescaped];
  const inner = `[^${q}${e}]*(?:${e}${q === e ? q : "."}[^${q}${e}]*)*`;
  const [quoted, escaped] = [new RegExp(`${q}(${inner})${q}`, "gs"), new RegExp(`${e}([${q}${e}])`, "g")];
  return [
    `[^${q}${d}\r\n]*(?:${q}${q === e ? `[^${q}]*` : inner}${q}[^${q}${d}\r\n]*)*`,
    (field) => (field.includes(quote) ? field.replace(quoted, (_, text) => text.replace(escaped, "$1")) : field),
  ];
}

function lineReader(layout: CopyLayout): RowReader {
  const [pattern, textOf] = spellingOf(layout);
  const field = new RegExp(`(${pattern})(${inPattern(layout.delimiter)}|\r?\n|\r(?=[^\n]))`, "sy");
  const nullText = asBytes(layout.nullText);
  let skips = layout.header;
  return (bytes, take) => {
    const text = bytes.toString("latin1");
    let [cells, used]: [Cell[], number] = [[], 0];
    field.lastIndex = 0;
    for (let found = field.exec(text); found; found = field.exec(text)) {
      const [written, isLast] = [found[1] as string, found[2] !== layout.delimiter];
      if (isLast && cells.length === 0 && written === "\\.") return "end";
      cells.push(written === nullText ? null : textOf(written));
      if (!isLast) continue;
      if (!skips) take(cells);
      [cells, used, skips] = [[], field.lastIndex, false];
    }
    return used;
  };
}

function binaryReader(fields: readonly Field[]): RowReader {
  const oids = fields.map(({ type }) => postgresTypeOf(type).oid);
  let isFirst = true;
  return (bytes, take) => {
    let used = isFirst ? binaryHeader.length : 0;
    if (isFirst && !bytes.subarray(0, used).equals(binaryHeader)) throw badRequest("COPY's binary header is missing");
    isFirst = false;
    for (let at = used + 2; at <= bytes.length; used = at, at += 2) {
      const [count, cells]: [number, Cell[]] = [bytes.readInt16BE(used), []];
      if (count === -1) return "end";
      while (cells.length < count) {
        const length = at + 4 <= bytes.length ? bytes.readInt32BE(at) : Infinity;
        const start = at + 4;
        at = start + Math.max(length, 0);
        if (at > bytes.length) return used;
        const oid = oids[cells.length];
        cells.push(length < 0 || oid === undefined ? null : asBytes(fromBinary(bytes.subarray(start, at), oid)));
      }
      take(cells);
    }
    return used;
  };
}

export function rowReader(layout: CopyLayout, fields: readonly Field[]): RowReader {
  return layout.format === "binary" ? binaryReader(fields) : lineReader(layout);
}

/** For the formats text and csv. Its texts are ordinary ones. */
export function lineWriter({
  format,
  delimiter,
  quote,
  escape: mark,
  nullText,
}: CopyLayout): (cells: readonly Cell[]) => string {
  const [d, q, e] = [delimiter, quote, mark].map(inPattern);
  const [special, needsQuotes] = [new RegExp(`[\\\\\b\f\n\r\t\v${d}]`, "g"), new RegExp(`[${d}${q}\r\n]|^\\\\\\.$`)];
  const inQuotes = new RegExp(`[${q}${e}]`, "g");
  const spelled = (text: string): string => {
    if (format === "text") return text.replace(special, (character) => `\\${letters[character] ?? character}`);
    if (text !== nullText && !needsQuotes.test(text)) return text;
    return quote + text.replace(inQuotes, (character) => mark + character) + quote;
  };
  return (cells) => `${cells.map((cell) => (cell === null ? nullText : spelled(cell))).join(delimiter)}\n`;
}
