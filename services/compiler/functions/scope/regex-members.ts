// Regex, and its Match and Group, which are records of expressions: only the fields that a script reads are computed.

import { notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { joined } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, coalesce, compare, isNull, not } from "../../plan/operations.ts";
import { excerpt } from "../core/conversions.ts";
import { applying, elementOf, filterItems, functionOf, letValue, mapItems } from "../core/lambda.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { type Check, lower, message, type Template, total } from "../core/lowering.ts";
import { arrayOfItems, recordField, recordOf } from "../core/nested.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { asciiWordsOnly, refuseEmptyMatches, translateRegex } from "../core/regex.ts";
import { concatenate } from "../core/text.ts";
import { type Backtracking, backtracking } from "./backtracking.ts";
import { flattened } from "./linq-order.ts";
import { scopeAssign, scopeRules } from "./types.ts";
import { marker, unitCount } from "./utf16.ts";

const optionFlags: Readonly<Record<string, string>> = { IgnoreCase: "(?i)", Multiline: "(?m)", Singleline: "(?s)" };

interface Pattern {
  readonly written: string;
  /** With its options in front. */
  readonly dotnet: string;
  readonly source: string;
  readonly multiline: boolean;
  /** Set where RE2 cannot run it. */
  readonly slow: Backtracking | undefined;
  /** By .NET's numbers, in which named groups come last: each group's place among the brackets, and its name. */
  readonly groups: readonly { readonly place: number; readonly name: string | undefined }[];
  /** An operation on the text, which fails where RE2 would not match as .NET does. */
  over(name: string, text: Expr, type: DataType, template: Template): Expr;
}

function compile(pattern: Expr, options: Expr | undefined): Pattern {
  const written = constant(pattern, "a regular expression");
  const flags = (options ? constant(options, "RegexOptions") : "")
    .split(", ")
    .map((option) => optionFlags[option] ?? "");
  const dotnet = flags.join("") + written;
  const multiline = /\(\?[is]*m/.test(dotnet);
  const slow = backtracking(dotnet);
  const regex = translateRegex(slow ? "" : dotnet, "scope");
  const places = (slow ?? regex).names.map((name, at) => ({ place: at + 1, name }));
  const checks = (s: string): Check[] => {
    const complaint = message`a pattern with $ can only test text that ends in a line feed: "${excerpt(s)}"`;
    const lineEnd: Check[] = regex.endAnchor && !multiline ? [[`suffix(${s}, chr(10))`, invalidValue, complaint]] : [];
    return [...asciiWordsOnly(regex, s), ...lineEnd];
  };
  return {
    ...{ written, dotnet, multiline, slow, source: regex.source },
    groups: [
      { place: 0, name: undefined },
      ...places.filter(({ name }) => !name),
      ...places.filter(({ name }) => name),
    ],
    over: (name, text, type, template) => lower(name, [text, textLiteral(dotnet)], type, template, { checks }),
  };
}

// In .NET `$` also matches before a line feed that ends the text.
function isMatch(text: Expr, { dotnet, multiline, slow }: Pattern): Expr {
  if (slow) return compare(">=", slow.search(text), literal(0, types.int32));
  const regex = translateRegex(dotnet, "scope", multiline ? "$" : String.raw`(?:\n?\z)`);
  const template: Template = (s) => `regexp_matches(${s}, ${quoteText(regex.source)})`;
  return lower("Regex.IsMatch", [text, textLiteral(dotnet)], types.boolean, template, {
    checks: (s) => asciiWordsOnly(regex, s),
  });
}

/** For each match, a record of its groups by place. One that took no part is null. */
function captures(text: Expr, pattern: Pattern): Expr {
  if (pattern.slow) return pattern.slow.captures(text);
  const names = pattern.groups.map((_, place) => `g${place}`);
  const type = arrayOf({ kind: "record", fields: names.map((name) => ({ name, type: types.text })) });
  const [whole, list] = [quoteText(`(${pattern.source})`), names.map(quoteText).join(", ")];
  return pattern.over("Regex.Matches", text, type, (s) => `regexp_extract_all(${s}, ${whole}, [${list}])`);
}

type Fields = (readonly [string, Expr])[];

function groupFields(value: Expr, success: Expr): Fields {
  const length = lower("Length", [value], types.int32, unitCount, total);
  return [
    ["<Group>", value],
    ["Success", success],
    ["Value", value],
    ["Length", length],
  ];
}

function matchOf({ groups }: Pattern, fieldsAt: (place: number) => Fields, more: Fields = []): Expr {
  const all = groups.flatMap(({ place, name }, number) =>
    [String(number), ...(name ? [name] : [])].map((key) => [`#${key}`, recordOf(fieldsAt(place))] as const),
  );
  const count = literal(groups.length, types.int32);
  return recordOf([
    ...fieldsAt(0),
    ...more,
    ["Groups", recordOf([["<GroupCollection>", count], ["Count", count], ...all])],
  ]);
}

function capturedMatch(pattern: Pattern, captured: Expr): Expr {
  return matchOf(pattern, (place) => {
    const text = recordField(captured, `g${place}`);
    return groupFields(coalesce(text, textLiteral("")), not(isNull(text)));
  });
}

/** The kernel's functions number only this many groups. */
const numberedGroups = 9;

function firstMatch(input: Expr, pattern: Pattern): Expr {
  return letValue(input, (text) => {
    const all = captures(text, pattern);
    const first = lower("head", [all], elementOf(all), (list) => `(${list})[1]`, total);
    const fieldsAt = (place: number): Fields => {
      const captured = recordField(first, `g${place}`);
      const extract: Template = (s) => `regexp_extract(${s}, ${quoteText(pattern.source)}, ${place})`;
      const value =
        place > numberedGroups || pattern.slow
          ? coalesce(captured, textLiteral(""))
          : pattern.over(`Regex.Match ${place}`, text, types.text, extract);
      return groupFields(value, place === 0 ? isMatch(text, pattern) : not(isNull(captured)));
    };
    const before = quoteText(`\\A((?s:.*?))(?:${pattern.source})`);
    const found = pattern.slow?.search(text);
    const index = found
      ? lower("Regex.Index", [found], types.int32, (at) => `greatest(${at}, 0)`, total)
      : pattern.over("Regex.Index", text, types.int32, (s) => once(`regexp_extract(${s}, ${before}, 1)`, unitCount));
    return matchOf(pattern, fieldsAt, [["Index", index]]);
  });
}

function everyMatch(text: Expr, pattern: Pattern): Expr {
  return mapItems(captures(text, pattern), (captured) => capturedMatch(pattern, captured));
}

/** The text between matches, and after each piece what `between` makes of the match there, which is null after the last. */
function interleaved(input: Expr, pattern: Pattern, between?: (captured: Expr) => Expr[]): Expr {
  if (!pattern.slow) refuseEmptyMatches(pattern.written, "text");
  return letValue(input, (text) => {
    const template: Template = (s) =>
      `string_split(regexp_replace(${s}, ${quoteText(pattern.source)}, ${marker}, 'g'), ${marker})`;
    const pieces = pattern.slow?.pieces(text) ?? pattern.over("Regex.Split", text, arrayOf(types.text), template);
    if (!between) return pieces;
    return letValue(captures(text, pattern), (all) => {
      const withMatch = (piece: Expr, position: Expr): Expr =>
        letValue(
          lower("item", [all, position], elementOf(all), (list, at) => `(${list})[${at} + 1]`, total),
          (captured) => arrayOfItems([piece, ...between(captured)], scopeRules),
        );
      return filterItems(flattened(mapItems(pieces, withMatch)), (part) => not(isNull(part)));
    });
  });
}

/** Captured groups are kept among the pieces. */
function split(text: Expr, pattern: Pattern): Expr {
  const groups = pattern.groups.slice(1);
  return interleaved(
    text,
    pattern,
    groups.length === 0 ? undefined : (captured) => groups.map(({ place }) => recordField(captured, `g${place}`)),
  );
}

function replaceEach(text: Expr, pattern: Pattern, replacement: Build): Expr {
  const between = (captured: Expr): Expr[] => [
    caseWhen([[isNull(captured), literal(null, types.text)]], replacement(captured)),
  ];
  return lower("Concat", [interleaved(text, pattern, between)], types.text, (parts) => joined(parts), total);
}

/** Text, and the places of groups. As in .NET, a `$` that names no group stands for itself. */
function substitutions(replacement: string, { groups }: Pattern): (string | number)[] {
  return [...replacement.matchAll(/\$(?:(\d+)|\{(\w+)\}|([$&`'+_]))|\$|[^$]+/g)].map(
    ([written, digits, braced, sign]) => {
      if (sign === "$" || sign === "&") return sign === "&" ? 0 : sign;
      if (sign) throw notSupported(`${written} in a replacement`);
      const key = digits ?? braced;
      return (key && (groups[Number(key)] ?? groups.find(({ name }) => name === key))?.place) ?? written;
    },
  );
}

function replace(text: Expr, pattern: Pattern, replacement: Expr): Expr {
  if (functionOf(replacement)) {
    return replaceEach(text, pattern, (captured) =>
      scopeAssign(applying(replacement)(capturedMatch(pattern, captured)), types.text),
    );
  }
  const written = constant(replacement, "the replacement of Regex.Replace");
  const parts = substitutions(written, pattern);
  if (pattern.slow || parts.some((part) => typeof part === "number" && part > numberedGroups)) {
    return replaceEach(text, pattern, (captured) =>
      concatenate(
        parts.map((part) => (typeof part === "number" ? recordField(captured, `g${part}`) : textLiteral(part))),
      ),
    );
  }
  refuseEmptyMatches(pattern.written, written);
  const rewrite = parts
    .map((part) => (typeof part === "number" ? `\\${part}` : part.replaceAll("\\", "\\\\")))
    .join("");
  const template: Template = (s) => `regexp_replace(${s}, ${quoteText(pattern.source)}, ${quoteText(rewrite)}, 'g')`;
  return pattern.over(`Regex.Replace ${JSON.stringify(written)}`, text, types.text, template);
}

/** The static method, and the same method of a Regex. */
function methods(name: string, extra: string, build: (text: Expr, pattern: Pattern, extra: Expr) => Expr): Row[] {
  const ofInstance = (regex: Expr): Pattern => compile(recordField(regex, "<Regex>"), recordField(regex, "Options"));
  return [
    rule(`Regex.${name}(text, text${extra}, RegexOptions?)`, (text, pattern, ...rest) =>
      build(text, compile(pattern, rest[extra ? 1 : 0]), rest[0] ?? text),
    ),
    rule(`Regex#${name}(text${extra})`, (regex, text, more) => build(text, ofInstance(regex), more)),
  ];
}

const newRegex: Build = (pattern, options = textLiteral("None")) =>
  recordOf([
    ["<Regex>", textLiteral(compile(pattern, options).written)],
    ["Options", options],
  ]);

function group(groups: Expr, key: Expr): Expr {
  const name = constant(key, "the name or number of a group");
  const known = groups.type.kind === "record" && groups.type.fields.some((field) => field.name === `#${name}`);
  if (!known) throw unknownName("group", name);
  return recordField(groups, `#${name}`);
}

export const groupIndexer = rule("[](GroupCollection, any)", group);

const escapeSpecials: Template = (s) =>
  [
    ["9", "t"],
    ["10", "n"],
    ["12", "f"],
    ["13", "r"],
  ].reduce(
    (sql, [code, letter]) => `replace(${sql}, chr(${code}), '\\${letter}')`,
    String.raw`regexp_replace(${s}, '[\\*+?|{\[()^$.# ]', '\\\0', 'g')`,
  );

export const regexMembers: readonly Row[] = [
  ...methods("IsMatch", "", isMatch),
  ...methods("Match", "", firstMatch),
  ...methods("Matches", "", everyMatch),
  ...methods("Split", "", split),
  ...methods("Replace", ", text", replace),
  ...methods("Replace", ", Func", replace),
  row("Regex.Escape(text): text", escapeSpecials, total),
  rule("new Regex(text, RegexOptions?)", newRegex),
  rule("REGEX(text, RegexOptions?)", newRegex),
];
