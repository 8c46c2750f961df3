// PostgreSQL's and .NET's regular expressions in the kernel's RE2. What RE2 cannot do is refused by name.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { excerpt } from "./conversions.ts";
import { type Check, message } from "./lowering.ts";

export interface Translation {
  readonly source: string;
  readonly groups: number;
  /** Of each capturing group, in the order of their brackets. */
  readonly names: readonly (string | undefined)[];
  /** Has `\b` or its kin, for which RE2 knows only ASCII letters. */
  readonly wordBoundary: boolean;
  /** Has a `$` outside a class. */
  readonly endAnchor: boolean;
}

/** The members of the shorthand classes, which in RE2 are ASCII only. */
const classes: Record<Dialect, Readonly<Record<string, string>>> = {
  sql: { d: "0-9", w: String.raw`\pL\p{Nd}_`, s: String.raw`\s\v` },
  scope: { d: String.raw`\p{Nd}`, w: String.raw`\pL\p{Mn}\p{Nd}\p{Pc}`, s: String.raw`\s\v\x85\pZ` },
};

const posixClasses: Readonly<Record<string, string>> = {
  "[:alpha:]": String.raw`\pL`,
  "[:alnum:]": String.raw`\pL\p{Nd}`,
  "[:upper:]": String.raw`\p{Lu}`,
  "[:lower:]": String.raw`\p{Ll}`,
};

const anchors: Record<Dialect, Readonly<Record<string, string>>> = {
  sql: { A: "\\A", Z: "\\z", y: "\\b", Y: "\\B", b: "\\x08", B: "\\\\" },
  scope: { A: "\\A", z: "\\z", b: "\\b", B: "\\B" },
};

const escapePattern = String.raw`\\(?:[pP]\{\w+\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)`;
const classToken = new RegExp(String.raw`${escapePattern}|\[:\w+:\]|-\[|.`, "gsu");
const token = new RegExp(
  String.raw`${escapePattern}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?(?:<\w+>|'\w+'|<?[=!]|[a-z-]*[:)]|.)|.`,
  "gsu",
);

export function patternTokens(pattern: string): string[] {
  return pattern.match(token) ?? [];
}

function refuse(construct: string): never {
  throw notSupported(`${construct} in a regular expression`);
}

function translateEscape(written: string, dialect: Dialect, inClass: boolean): string {
  const letter = written.charAt(1);
  const members = classes[dialect][letter.toLowerCase()];
  if (members) {
    const negated = letter !== letter.toLowerCase();
    if (!inClass) return `[${negated ? "^" : ""}${members}]`;
    if (!negated) return members;
    return letter === "D" && dialect === "scope" ? String.raw`\P{Nd}` : refuse(`${written} inside brackets`);
  }
  if (written.length > 2 && /[ux]/.test(letter)) return `\\x{${written.slice(2)}}`;
  if (/[1-9k]/.test(letter)) return refuse(`the back-reference ${written}`);
  if (/[afnrtv]/.test(letter) || (dialect === "scope" && /[pP]/.test(letter))) return written;
  if (!/[a-z\d]/i.test(letter)) return letter > "~" ? written.slice(1) : written;
  return (inClass ? (letter === "b" ? "\\x08" : undefined) : anchors[dialect][letter]) ?? refuse(written);
}

function translateClass(written: string, dialect: Dialect): string {
  if (/^\[(?:\\s\\S|\\S\\s|\\w\\W|\\d\\D)\]$/.test(written)) return "(?s:.)";
  const members = written.slice(1, -1).replace(classToken, (part) => {
    if (part.startsWith("\\")) return translateEscape(part, dialect, true);
    if (dialect === "scope" && /^(?:-\[|\[:)/.test(part)) return refuse(`${part} inside brackets`);
    return posixClasses[part] ?? part;
  });
  return `[${members}]`;
}

/** `end` stands for `$`. */
export function translateRegex(pattern: string, dialect: Dialect, end = "$"): Translation {
  let [wordBoundary, endAnchor] = [false, false];
  const names: (string | undefined)[] = [];
  const source = pattern.replace(token, (part) => {
    if (part.startsWith("\\") && part.length > 1) {
      const translated = translateEscape(part, dialect, false);
      wordBoundary ||= /^\\b$/i.test(translated);
      return translated;
    }
    if (part.startsWith("[") && part.length > 1) return translateClass(part, dialect);
    if (part === "(") names.push(undefined);
    endAnchor ||= part === "$";
    if (!part.startsWith("(?")) return part === "$" ? end : part;
    if (/[=!]$/.test(part)) return refuse(part.includes("<") ? "look-behind" : "look-ahead");
    if (dialect === "scope" && /^\(\?[<']\w/.test(part)) {
      const name = part.slice(3, -1);
      if (names.includes(name) || /^\d/.test(name)) refuse(`a numbered or repeated group name such as ${part}`);
      names.push(name);
      return "(";
    }
    return (dialect === "sql" ? /^\(\?(?::|i\))$/ : /^\(\?[ims-]*[:)]$/).test(part) ? part : refuse(part);
  });
  return { source, groups: names.length, names, wordBoundary, endAnchor };
}

/** Fails on text in which RE2 would see a word boundary that the dialect does not. */
export function asciiWordsOnly({ wordBoundary }: Translation, text: string): Check[] {
  const otherLetter = String.raw`regexp_matches(${text}, '[^\x00-\x7f\pP\pS\pZ\pC]')`;
  const complaint = message`a pattern with word boundaries works only on ASCII letters, not on "${excerpt(text)}"`;
  return wordBoundary ? [[otherLetter, invalidValue, complaint]] : [];
}

/** After a match, both dialects also replace an empty match at its end, and RE2 does not. */
export function refuseEmptyMatches(pattern: string, replacement: string): void {
  if (replacement === "" || pattern.startsWith("^") || !/[*?{|]/.test(pattern)) return;
  let matchesEmpty = false;
  try {
    matchesEmpty = new RegExp(pattern.replace(/\(\?[a-z-]+\)/g, "")).test("");
  } catch {
    // The kernel reports a pattern that is invalid.
  }
  if (matchesEmpty) throw notSupported("using every match of a pattern that can match empty text");
}
