// .NET patterns that RE2 cannot run, in JavaScript's engine. They go the way of user code, whose watchdog bounds their time.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { builtInModule } from "#lib/user-code/plan.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { patternTokens } from "../core/regex.ts";
import { userCall, userFunction } from "../core/user-function.ts";

export interface Backtracking {
  /** Of each capturing group, in the order of their brackets. */
  readonly names: readonly (string | undefined)[];
  /** For each match, a record of its groups by place. */
  captures(text: Expr): Expr;
  /** The text before, between and after the matches. */
  pieces(text: Expr): Expr;
  /** Where the first match starts, or -1. */
  search(text: Expr): Expr;
}

const word = String.raw`\p{L}\p{Mn}\p{Nd}\p{Pc}`;
const classes: Readonly<Record<string, string>> = { d: String.raw`\p{Nd}`, w: word, s: String.raw`\t-\r\x85\p{Z}` };
const [start, end] = ["(?<![^])", "(?![^])"];
const boundary = `(?<=[${word}])(?![${word}])|(?<![${word}])(?=[${word}])`;
const anchors: Readonly<Record<string, string>> = {
  A: start,
  z: end,
  Z: `(?=\\n?${end})`,
  b: `(?:${boundary})`,
  B: `(?!${boundary})`,
};

function refuse(construct: string): never {
  throw notSupported(`${construct} in a regular expression that looks around or refers back`);
}

const itself = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;

function translateEscape(written: string, inClass: boolean): string {
  const letter = written.charAt(1);
  const members = classes[letter.toLowerCase()];
  if (members) {
    const negated = letter !== letter.toLowerCase();
    return !inClass ? `[${negated ? "^" : ""}${members}]` : negated ? refuse(`${written} inside brackets`) : members;
  }
  if (/[fnrtv]/.test(letter) || (written.length > 2 && /[pPux]/.test(letter))) return written;
  if (!/[a-z\d]/i.test(letter)) return itself(written.slice(1));
  return (inClass ? undefined : anchors[letter]) ?? refuse(written);
}

function translateClass(written: string): string {
  if (/^\[(?:\\s\\S|\\S\\s|\\w\\W|\\d\\D)\]$/.test(written)) return "[^]";
  const members = written.slice(1, -1).replace(/\\[pP]\{\w+\}|\\u\w{4}|\\x\w\w|\\[dws]-|\\.|-\[|\]/gsu, (part) => {
    if (part === "-[") refuse("a subtraction of classes");
    if (/^\\[dws]-$/.test(part)) return translateEscape(part.slice(0, 2), true) + itself("-");
    return part === "]" ? itself(part) : translateEscape(part, true);
  });
  return `[${members}]`;
}

function translate(pattern: string): { source: string; flags: string; names: (string | undefined)[] } {
  const [options = ""] = /^(?:\(\?[ims]+\))*/.exec(pattern) ?? [];
  const parts = patternTokens(pattern.slice(options.length));
  const names = parts.flatMap((part) =>
    part === "(" ? [undefined] : /^\(\?[<']\w/.test(part) ? [part.slice(3, -1)] : [],
  );
  const follows = (signs: RegExp): boolean => parts.some((part, at) => part === ")" && signs.test(parts[at + 1] ?? ""));
  // The engines differ on a group that takes no part in a match, or in the last round of a repetition.
  const mayBeSkipped = parts.includes("|") || follows(/^[?*{]/);
  if (names.length > 0 && follows(/^[*+{]/) && (parts.includes("|") || follows(/^\?/)))
    refuse("a repetition with an optional group");
  const lines = options.includes("m");
  const plain: Readonly<Record<string, string>> = {
    ".": options.includes("s") ? "[^]" : "[^\\n]",
    "^": lines ? "(?<![^\\n])" : start,
    $: lines ? "(?![^\\n])" : `(?=\\n?${end})`,
    "]": "\\]",
  };
  const source = parts.map((part) => {
    if (/^\\[1-9k]$/.test(part)) {
      if (mayBeSkipped) refuse("a back-reference beside alternatives or optional groups");
      return part === "\\k" || !names.some(Boolean) ? part : refuse("a numbered reference beside named groups");
    }
    if (part.length > 1 && part.startsWith("\\")) return translateEscape(part, false);
    if (part.length > 1 && part.startsWith("[")) return translateClass(part);
    if (!part.startsWith("(?")) return plain[part] ?? part;
    return /^\(\?[<'][a-z_]/i.test(part)
      ? `(?<${part.slice(3, -1)}>`
      : /^\(\?(?::|<?[=!])$/.test(part)
        ? part
        : refuse(part);
  });
  return { source: source.join(""), flags: options.includes("i") ? "iu" : "u", names };
}

/** Undefined for a pattern that the kernel can run. */
export function backtracking(pattern: string): Backtracking | undefined {
  if (!patternTokens(pattern).some((part) => /^\(\?<?[=!]$|^\\[1-9k]$/.test(part))) return undefined;
  const { source, flags, names } = translate(pattern);
  try {
    new RegExp(source, flags);
  } catch (error) {
    throw invalidValue(`the regular expression is invalid:${(error as Error).message.split(":").at(-1)}`);
  }
  const parameters = ["text", "pattern", "flags"].map((name) => ({ name, type: types.text, nullable: false }));
  const calling =
    (name: string, type: DataType) =>
    (text: Expr): Expr =>
      userCall(userFunction({ module: builtInModule, name }, "call", parameters, { name, type, nullable: true }), [
        text,
        literal(source, types.text),
        literal(flags, types.text),
      ]);
  const fields = ["", ...names].map((_, place) => ({ name: `g${place}`, type: types.text }));
  return {
    names,
    captures: calling("regexCaptures", arrayOf({ kind: "record", fields })),
    pieces: calling("regexPieces", arrayOf(types.text)),
    search: calling("regexSearch", types.int32),
  };
}
