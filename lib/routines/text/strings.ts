// Small functions of text and bytes. Bytes travel as hexadecimal digits.
import { createHash } from "node:crypto";
import { invalidValue } from "../../errors/codes/evaluation.ts";
import { notA } from "../shared.ts";
import { quoteIdent } from "./format.ts";

function normalize(text: string, form: string): string {
  if (!/^NFK?[CD]$/i.test(form)) throw notA("normal form", form);
  return text.normalize(form.toUpperCase());
}

function escapeBytes(hex: string, least = 1, greatest = 127): string {
  const escaped = (byte: number): string =>
    byte < least || byte > greatest
      ? `\\${byte.toString(8).padStart(3, "0")}`
      : byte === 92
        ? "\\\\"
        : String.fromCharCode(byte);
  return Array.from(Buffer.from(hex, "hex"), escaped).join("");
}

function encodingOf(name: string): "utf8" | "latin1" {
  if (/^(?:utf-?8|unicode|sql_ascii)$/i.test(name)) return "utf8";
  if (/^(?:latin-?1|iso[-_]?8859[-_]?1)$/i.test(name)) return "latin1";
  throw invalidValue(`the encoding "${name}" is neither UTF8 nor LATIN1`);
}

function toEncoding(text: string, name: string): string {
  const bytes = Buffer.from(text, encodingOf(name));
  if (bytes.toString(encodingOf(name)) !== text) throw notA(`${name} text`, text);
  return bytes.toString("hex");
}

function fromEncoding(hex: string, name: string): string {
  const text = Buffer.from(hex, "hex").toString(encodingOf(name));
  if (toEncoding(text, name) !== hex.toLowerCase()) throw notA(`${name} text`, `\\x${hex}`);
  return text;
}

function unistr(text: string): string {
  const pattern = /\\(?:(\\)|u?([\da-fA-F]{4})|\+([\da-fA-F]{6})|U([\da-fA-F]{8})|)/g;
  const decoded = text.replace(pattern, (_, backslash, four, six, eight) => {
    const code = Number.parseInt(four ?? six ?? eight, 16);
    if (!backslash && !(code > 0 && code <= 0x10ffff)) throw notA("text with Unicode escapes", text);
    return backslash ?? String.fromCodePoint(code);
  });
  if (/\p{Cs}/u.test(decoded)) throw notA("text with Unicode escapes", text);
  return decoded;
}

function parseIdent(text: string, strict: string): string {
  const pattern = /\s*(?:"((?:[^"]|"")+)"|([a-zA-Z_\P{ASCII}][\w$\P{ASCII}]*))\s*(\.?)/uy;
  const names: string[] = [];
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const [, quoted, plain = "", dot] = match;
    names.push(quoted?.replaceAll('""', '"') ?? plain.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
    if (dot) continue;
    if (pattern.lastIndex === text.length || strict === "false") return JSON.stringify(names);
    break;
  }
  throw notA("name", text);
}

export const stringRoutines = {
  digest: (hex: string, algorithm: string): string => createHash(algorithm).update(hex, "hex").digest("hex"),
  escapeBytes,
  escapedBytea: (hex: string): string => escapeBytes(hex, 32, 126),
  encodedLength: (hex: string, name: string): number => [...fromEncoding(hex, name)].length,
  fromEncoding,
  normalize,
  parseIdent,
  quoteIdent,
  toEncoding,
  unistr,
};
