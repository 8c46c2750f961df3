import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { type Check, isGiven, lower, message } from "../core/lowering.ts";
import { type Row, rule } from "../core/overloads.ts";
import { asciiWordsOnly, refuseEmptyMatches, translateRegex } from "../core/regex.ts";

interface Pattern {
  /** The translation as SQL, with its flags. */
  readonly sql: string;
  /** Unknown unless the pattern is a constant. */
  readonly groups: number | undefined;
}

function flagsOf(flags: Expr | undefined, known: string): string {
  const letters = flags ? constant(flags, "the flags of a regular expression") : "";
  const unknown = [...letters].find((letter) => !known.includes(letter));
  if (unknown) throw notSupported(`the regular expression flag "${unknown}" here`);
  return letters;
}

/** A call on a text, a pattern and perhaps more. A pattern from a column cannot be translated, so it is checked. */
function withPattern(
  name: string,
  args: readonly Expr[],
  flags: string,
  type: DataType,
  body: (text: string, pattern: Pattern, ...rest: string[]) => string,
): Expr {
  const [, pattern] = args;
  const prefix = `(?${flags.lastIndexOf("i") > flags.lastIndexOf("c") ? "i" : ""}${/[nm]/.test(flags) ? "m" : "s"})`;
  const known = pattern && isGiven(pattern) ? translateRegex(constant(pattern, "a pattern"), "sql") : undefined;
  const checks = (text: string, source: string): Check[] => {
    if (known) return asciiWordsOnly(known, text);
    const differs = String.raw`regexp_matches(${source}, '\\[bBwWzpPQ]|\[:')`;
    return [
      [differs, invalidValue, message`the pattern "${source}" has escapes or classes that only a constant may have`],
    ];
  };
  const template = (text: string, source: string, ...rest: string[]): string =>
    body(
      text,
      { sql: known ? quoteText(prefix + known.source) : `('${prefix}' || ${source})`, groups: known?.groups },
      ...rest,
    );
  return lower(flags ? `${name}:${flags}` : name, args, type, template, { checks });
}

export function regexMatch(text: Expr, pattern: Expr, flags: string): Expr {
  return withPattern("~", [text, pattern], flags, types.boolean, (s, { sql }) => `regexp_matches(${s}, ${sql})`);
}

/** The first match's groups, or the whole match if there are none. Unlike its others, this kernel function gives null. */
function captures(text: string, { sql, groups = 0 }: Pattern): string[] {
  const numbers = groups === 0 ? [0] : Array.from({ length: groups }, (_, index) => index + 1);
  return numbers.map((group) => `regexp_extract_all(${text}, ${sql}, ${group})[1]`);
}

function constantPattern(pattern: Expr, name: string): Expr {
  return textLiteral(constant(pattern, `the pattern of ${name}`));
}

function replace(text: Expr, pattern: Expr, replacement: Expr, flagsArg?: Expr): Expr {
  const flags = flagsOf(flagsArg, "gicnms");
  const global = flags.includes("g");
  if (global && pattern.kind === "literal") {
    refuseEmptyMatches(pattern.value ?? "", replacement.kind === "literal" ? (replacement.value ?? "") : "?");
  }
  return withPattern("regexp_replace", [text, pattern, replacement], flags, types.text, (s, { sql }, by) => {
    // `\&` is the whole match, and a backslash before anything else but a digit or a backslash is itself.
    const marked = String.raw`regexp_replace(${by}, '\\([\\&1-9]?)', '\\<\1>', 'g')`;
    const rewritten = String.raw`regexp_replace(replace(replace(${marked}, '\<>', '\<\>'), '\<&>', '\<0>'), '\\<(.)>', '\\\1', 'g')`;
    return `regexp_replace(${s}, ${sql}, ${rewritten}${global ? ", 'g'" : ""})`;
  });
}

export const regexFunctions: readonly Row[] = [
  rule("regexp_like(text, text, text?)", (text, pattern, flags) => regexMatch(text, pattern, flagsOf(flags, "icnms"))),
  rule("regexp_replace(text, text, text, text?)", replace),
  rule("substring(text, text)", (text, pattern) =>
    withPattern(
      "regexp group",
      [text, constantPattern(pattern, "substring")],
      "",
      types.text,
      (s, p) => `${captures(s, p)[0]}`,
    ),
  ),
  rule("regexp_substr(text, text)", (...args) =>
    withPattern("regexp_substr", args, "", types.text, (s, { sql }) => `regexp_extract_all(${s}, ${sql})[1]`),
  ),
  rule("regexp_count(text, text)", (text, pattern) => {
    if (pattern.kind === "literal") refuseEmptyMatches(pattern.value ?? "", "?");
    const count = (s: string, { sql }: Pattern): string => `len(regexp_extract_all(${s}, ${sql}))`;
    return withPattern("regexp_count", [text, pattern], "", types.int32, count);
  }),
  rule("regexp_match(text, text, text?)", (text, pattern, flags) =>
    withPattern(
      "regexp_match",
      [text, constantPattern(pattern, "regexp_match")],
      flagsOf(flags, "icnms"),
      arrayOf(types.text),
      (s, p) => `CASE WHEN regexp_matches(${s}, ${p.sql}) THEN [${captures(s, p).join(", ")}] END`,
    ),
  ),
  rule("regexp_split_to_array(text, text, text?)", (text, pattern, flags) => {
    if (pattern.kind === "literal") refuseEmptyMatches(pattern.value ?? "", "?");
    const split = (s: string, { sql }: Pattern): string =>
      `CASE WHEN ${sql} IS NOT NULL THEN regexp_split_to_array(${s}, ${sql}) END`;
    return withPattern("regexp_split_to_array", [text, pattern], flagsOf(flags, "icnms"), arrayOf(types.text), split);
  }),
];
