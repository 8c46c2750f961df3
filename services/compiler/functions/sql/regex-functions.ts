// A constant pattern runs in the kernel's RE2 where that means the same as in PostgreSQL. Any other goes to a routine.
import { OrreryError } from "#lib/errors/error.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { similarToRegex } from "#lib/routines/text/similar.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { textLiteral } from "../core/literals.ts";
import { lower } from "../core/lowering.ts";
import { type Row, rule } from "../core/overloads.ts";
import { patternTokens, refuseEmptyMatches, translateRegex } from "../core/regex.ts";
import { routine } from "../core/routine.ts";
import { withPadding } from "../core/text-types.ts";
import { routineRow } from "./routine-row.ts";

interface KernelPattern {
  /** The translation as SQL, with its flags. */
  readonly sql: string;
  readonly groups: number;
}

const [none, one] = [textLiteral(""), textLiteral("1")];
const valueIn = (expr: Expr): string | undefined => (expr.kind === "literal" ? (expr.value ?? undefined) : undefined);

/** As in `(a|ab)`, where RE2 would take the shorter, or among repeated alternatives. */
const hasShadowedAlternative = (pattern: string): boolean =>
  /\|.*\)[*+{]|[(|:]([^|()]*)\|(?:[^|()]*\|)*\1[^|)]/.test(pattern);

/** Whether RE2's first match is also the longest, which PostgreSQL takes. */
function hasOneReading(tokens: readonly string[]): boolean {
  const isQuantifier = (token = ""): boolean => /^[*+?{]$/.test(token);
  const follows = (before: RegExp): boolean =>
    tokens.some((token, at) => before.test(token) && isQuantifier(tokens[at + 1]));
  if (follows(/^[*+?}]$/)) return false;
  let depth = 0;
  const depths = tokens.map((token) => {
    depth += Number(token.startsWith("(")) - Number(token === ")");
    return depth;
  });
  // Every match ends at the same place.
  if (tokens.at(-1) === "$" && !tokens.some((token, at) => token === "|" && depths[at] === 0))
    return !tokens.includes("(") || !hasShadowedAlternative(tokens.join(""));
  if (follows(/^\)$/)) return false;
  const last = tokens.lastIndexOf("|");
  if (last < 0) return true;
  // The first letter picks the alternative, and nothing before it can give letters back.
  const initials = tokens.flatMap((token, at) => (token === "|" || token.startsWith("(") ? [at + 1] : []));
  if (depths[last] === 0) initials.push(0);
  const letters = initials.map((at) => (isQuantifier(tokens[at + 1]) ? "" : (tokens[at] ?? "").toLowerCase()));
  return (
    !tokens.slice(0, last).some(isQuantifier) &&
    !tokens.some((token, at) => token === "|" && depths[at] !== depths[last]) &&
    letters.every((letter) => /^\w$/.test(letter)) &&
    new Set(letters).size === letters.length
  );
}

/** `use` is what the caller needs of the pattern: whether it matches, its first match, or all. */
function forKernel(pattern: Expr, flags: Expr, use: "test" | "first" | "all"): KernelPattern | undefined {
  const [written, letters] = [valueIn(pattern), valueIn(flags)];
  if (written === undefined || !/^[ig]*$/.test(letters ?? "?") || /^\*|\{,|\[[.=]|\[:[<>]|\\x/.test(written))
    return undefined;
  if (use !== "test" && !hasOneReading(patternTokens(written))) return undefined;
  try {
    if (use === "all") refuseEmptyMatches(written, "?");
    const { source, groups, wordBoundary } = translateRegex(written, "sql");
    return wordBoundary ? undefined : { sql: quoteText(`(?${letters?.includes("i") ? "i" : ""}s)${source}`), groups };
  } catch (error) {
    if (error instanceof OrreryError) return undefined;
    throw error;
  }
}

const isGlobal = (flags: Expr): boolean => valueIn(flags)?.includes("g") ?? false;

function like(text: Expr, pattern: Expr, flags: Expr = none): Expr {
  const known = !isGlobal(flags) && forKernel(pattern, flags, "test");
  if (!known) return routine("regexTest", [text, pattern, flags], types.boolean);
  return lower(
    flags === none ? "~" : `~:${valueIn(flags)}`,
    [text, pattern],
    types.boolean,
    (s) => `regexp_matches(${s}, ${known.sql})`,
  );
}

export function regexMatch(text: Expr, pattern: Expr, flags: string): Expr {
  return like(withPadding(text), pattern, flags ? textLiteral(flags) : none);
}

function fromSimilar(pattern: Expr, escaper: Expr): Expr {
  const [written, sign] = [valueIn(pattern), valueIn(escaper)];
  if (written !== undefined && sign !== undefined) return textLiteral(similarToRegex(written, sign));
  return routine("similarToRegex", [pattern, escaper], types.text);
}

export function similarTo(text: Expr, pattern: Expr, escaper: Expr): Expr {
  return like(withPadding(text), fromSimilar(pattern, escaper));
}

/** Unlike its others, this kernel function gives null for no match. */
const capture = (text: string, { sql }: KernelPattern, group: number): string =>
  `regexp_extract_all(${text}, ${sql}, ${group})[1]`;

function substring(
  text: Expr,
  pattern: Expr,
  start: Expr = one,
  nth: Expr = one,
  flags: Expr = none,
  group: Expr = textLiteral("0"),
): Expr {
  const args = [text, pattern, start, nth, flags, group];
  const isPlain =
    valueIn(start) === "1" && valueIn(nth) === "1" && /^[01]$/.test(valueIn(group) ?? "") && !isGlobal(flags);
  const known = isPlain && forKernel(pattern, flags, "first");
  if (!known) return routine("regexSubstring", args, types.text);
  return lower("regexp_substr", args, types.text, (s) =>
    capture(s, known, Math.min(known.groups, Number(valueIn(group)))),
  );
}

function replace(text: Expr, pattern: Expr, replacement: Expr, flags: Expr = none): Expr {
  const by = valueIn(replacement);
  const known = by !== undefined && forKernel(pattern, flags, isGlobal(flags) ? "all" : "first");
  if (!known) return routine("regexReplace", [text, pattern, replacement, flags, one, none], types.text);
  // `\&` is the whole match, and a backslash before anything else but a digit or a backslash is itself.
  const rewritten = by.replace(/\\([\\&1-9]?)/g, (all, sign) =>
    sign === "&" ? "\\0" : sign === "" ? "\\\\" : Number(sign) > known.groups ? "" : all,
  );
  const template = (s: string): string =>
    `regexp_replace(${s}, ${known.sql}, ${quoteText(rewritten)}${isGlobal(flags) ? ", 'g'" : ""})`;
  return lower("regexp_replace", [text, pattern, replacement, flags], types.text, template);
}

/** The groups of the first match or, with the flag `g`, of each. */
export function allMatches(text: Expr, pattern: Expr, flags: Expr = none): Expr {
  return routine("regexMatches", [text, pattern, flags], arrayOf(arrayOf(types.text)));
}

function firstMatch(text: Expr, pattern: Expr, flags: Expr = none): Expr {
  const known = !isGlobal(flags) && forKernel(pattern, flags, "first");
  if (!known) return routine("regexMatch", [text, pattern, flags], arrayOf(types.text));
  const numbers = known.groups === 0 ? [0] : Array.from({ length: known.groups }, (_, index) => index + 1);
  const template = (s: string): string =>
    `CASE WHEN regexp_matches(${s}, ${known.sql}) THEN [${numbers.map((group) => capture(s, known, group))}] END`;
  return lower("regexp_match", [text, pattern, flags], arrayOf(types.text), template);
}

export function splitByPattern(text: Expr, pattern: Expr, flags: Expr = none): Expr {
  const known = !isGlobal(flags) && /^[^$^]+$/.test(valueIn(pattern) ?? "") && forKernel(pattern, flags, "all");
  if (!known) return routine("regexSplit", [text, pattern, flags], arrayOf(types.text));
  return lower(
    "regexp_split",
    [text, pattern, flags],
    arrayOf(types.text),
    (s) => `regexp_split_to_array(${s}, ${known.sql})`,
  );
}

function count(text: Expr, pattern: Expr, start: Expr = one, flags: Expr = none): Expr {
  const known = valueIn(start) === "1" && !isGlobal(flags) && forKernel(pattern, flags, "all");
  if (!known) return routine("regexCount", [text, pattern, start, flags], types.int32);
  return lower(
    "regexp_count",
    [text, pattern, flags],
    types.int32,
    (s) => `len(regexp_extract_all(${s}, ${known.sql}))`,
  );
}

export const regexFunctions: readonly Row[] = [
  rule("regexp_like(text, text, text?)", like),
  rule("regexp_replace(text, text, text, text?)", replace),
  rule("regexp_replace(text, text, text, int64, int64?, text?)", (text, pattern, by, start, nth = none, flags = none) =>
    routine("regexReplace", [text, pattern, by, flags, start, nth], types.text),
  ),
  rule("substring(text, text)", (text, pattern) => substring(text, pattern, one, one, none, one)),
  rule("substring(text, text, text)", (text, pattern, escaper) =>
    substring(text, fromSimilar(pattern, escaper), one, one, none, one),
  ),
  rule("regexp_substr(text, text, int64?, int64?, text?, int64?)", substring),
  routineRow(
    "regexp_instr(text, text, int64?, int64?, int64?, text?, int64?): int32",
    "regexPosition",
    "1",
    "1",
    "0",
    "",
    "0",
  ),
  rule("regexp_count(text, text, int64?, text?)", count),
  rule("regexp_match(text, text, text?)", firstMatch),
  rule("regexp_split_to_array(text, text, text?)", splitByPattern),
];
