import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, once } from "#lib/kernel/sql.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import { type Expr, isLiteral } from "../../plan/expr.ts";
import { coalesce, compare } from "../../plan/operations.ts";
import { settle } from "../core/coercion.ts";
import { excerpt, isTextual, mapElements, toText } from "../core/conversions.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { type Check, isGiven, kernel, lower, message, nullAware, type Template, total } from "../core/lowering.ts";
import { arrayOfItems } from "../core/nested.ts";
import { alias, type Build, type Row, row, rule } from "../core/overloads.ts";
import { concatenate, isAscii, upperCase } from "../core/text.ts";
import { cultureOf } from "./enumerations.ts";
import { compositeFormat, formatted } from "./formatting.ts";
import { acceptingNull, acceptingNullArguments } from "./forms.ts";
import { charsOf } from "./sequences.ts";
import { required, scopeName, scopeRules } from "./types.ts";
import { fromUnits, padded, toUnits, unitCount } from "./utf16.ts";

const space = String.raw`[\s\v\x85\pZ]`;

/** Positions count from 0, and a stretch that leaves the string is an error. */
function within(name: string): (text: string, start: string, count?: string) => Check[] {
  return (text, start, count) => {
    const written = `'${name}(' || ${start}${count ? ` || ', ' || ${count}` : ""} || ')'`;
    const outside = `${start} < 0 OR ${count ?? 0} < 0 OR CAST(${start} AS BIGINT) + ${count ?? 0} > ${unitCount(text)}`;
    return [[outside, outOfRange, message`${written} is out of range for "${excerpt(text)}"`]];
  };
}

function slice(text: string, start: string, count?: string): string {
  const cut = (whole: string): string => `substr(${whole}, CAST(${start} AS BIGINT) + 1${count ? `, ${count}` : ""})`;
  return `CASE WHEN ${isAscii(text)} THEN ${cut(text)} ELSE ${fromUnits(cut(toUnits(text)))} END`;
}

function trimming(name: string, kernelName: "trim" | "ltrim" | "rtrim"): Row[] {
  const ends = { trim: `^${space}+|${space}+$`, ltrim: `^${space}+`, rtrim: `${space}+$` }[kernelName];
  // Most text has no white space at its ends, and comparing with plain ASCII is far cheaper than a pattern.
  const isSolid = (text: string): string => `${text} >= '!' AND ${text} < '~'`;
  const blank: Template = (s) =>
    `CASE WHEN ${isSolid(s)} AND ${once(`right(${s}, 1)`, isSolid)} THEN ${s} ELSE regexp_replace(${s}, '${ends}', '', 'g') END`;
  const listed: Template = (s, chars) =>
    `CASE WHEN len(${chars}) = 0 THEN ${blank(s)} ELSE ${kernelName}(${s}, ${joined(chars)}) END`;
  return [
    row(`text#${name}(): text`, blank, total),
    row(`text#${name}(...char): text`, (s, ...chars) => `${kernelName}(${s}, ${chars.join(" || ")})`, total),
    row(`text#${name}(char[]): text`, listed, total),
  ];
}

const ignoresCase = (how: Expr | undefined): boolean =>
  how?.kind === "literal" && /IgnoreCase$|^true$/.test(how.value ?? "");

export function folded(text: Expr, how: Expr | undefined): Expr {
  if (!ignoresCase(how)) return text;
  if (!isTextual(text.type) && text.type.kind !== "null")
    throw typeMismatch(`${scopeName(text.type)} has no case to ignore`);
  return lower("ToUpper", [toText(text, "scope")], types.text, upperCase, total);
}

/** A search for a string or a char, perhaps ignoring case. */
function searching(name: string, numbers: string, result: string, template: Template, traits = total): Row[] {
  const { build } = row(`${name}(): ${result}`, template, traits);
  const compared: Build = (text, sought, ...rest) =>
    build(folded(text, rest.at(-1)), folded(sought, rest.at(-1)), ...rest.slice(0, -1));
  return ["text", "char"].flatMap((kind) => [
    rule(`text#${name}(${kind}${numbers})`, build),
    rule(`text#${name}(${kind}${numbers}, StringComparison)`, compared),
  ]);
}

const indexOf: Template = (s, sought) =>
  `CASE WHEN ${isAscii(s)} THEN strpos(${s}, ${sought}) ELSE strpos(${toUnits(s)}, ${toUnits(sought)}) END - 1`;

const indexFrom: Template = (s, sought, start) =>
  once(
    `strpos(substr(${toUnits(s)}, CAST(${start} AS BIGINT) + 1), ${toUnits(sought)})`,
    (at) => `CASE WHEN ${at} = 0 THEN -1 ELSE ${at} - 1 + ${start} END`,
  );

const lastIndexOf: Template = (s, sought) =>
  `CASE WHEN ${sought} = '' THEN greatest(0, ${unitCount(s)} - 1) + 0 * strlen(${s}) WHEN NOT contains(${s}, ${sought}) THEN -1
    ELSE ${once(
      `CASE WHEN length(${sought}) = 1 THEN left(${s}, -length(string_split(${s}, ${sought})[-1]) - 1)
      ELSE regexp_extract(${s}, '(?s)^(.*)' || regexp_escape(${sought}), 1) END`,
      unitCount,
    )} END`;

const indexWithin: Template = (s, sought, start, count) =>
  once(slice(s, "0", `(${start} + ${count})`), (head) => indexFrom(head, sought, start));

/** Unlike the kernel's `greatest`, it keeps null. */
const atLeastZero: Template = (n) => `CASE WHEN ${n} < 0 THEN 0 ELSE ${n} END`;

/** Searches back from `start` through `count` units, or all of them. */
const lastIndexWithin: Template = (s, sought, start, count = `(${start} + 1)`) =>
  once(atLeastZero(`${start} + 1 - ${count}`), (from) =>
    once(slice(s, from, atLeastZero(`${start} + 1 - ${from}`)), (part) =>
      once(lastIndexOf(part, sought), (at) => `CASE WHEN ${at} < 0 THEN -1 ELSE ${at} + ${from} END`),
    ),
  );

const backwardsWithin = (s: string, _sought: string, start: string, count = "0"): Check[] => [
  [
    `${s} <> '' AND (${start} NOT BETWEEN 0 AND ${unitCount(s)} OR ${count} NOT BETWEEN 0 AND CAST(${start} AS BIGINT) + 1)`,
    outOfRange,
    message`LastIndexOf from ${start} is out of range for "${excerpt(s)}"`,
  ],
];

function searchingAny(name: string, search: Template, pick: string): Row {
  const template: Template = (s, chars) =>
    `COALESCE(${pick}(${eachOf(chars, (char) => `nullif(${search(s, char)}, -1)`)}), -1)`;
  return row(`text#${name}(char[]): int32`, template, nullAware);
}

const substring = row("text#Substring(int32, int32?): text", slice, { checks: within("Substring") });

/** Up to `count` units from `start`. */
function stretch(text: Expr, start: Expr, count: Expr): Expr {
  return lower("stretch", [text, start, count], types.text, slice, {
    checks: (s, from, n) => within("Compare")(s, from, `least(0, ${n})`),
  });
}

/** Null sorts first. Comparisons that are not ordinal follow English. */
function order(a: Expr, b: Expr, how?: Expr): Expr {
  const ordinal = how?.kind === "literal" && how.value?.startsWith("Ordinal");
  const collate = ordinal ? "" : " COLLATE en_us";
  const template: Template = (x, y) =>
    `CASE WHEN ${x} IS NOT DISTINCT FROM ${y} THEN 0 WHEN ${x} IS NULL OR ${x}${collate} < ${y} THEN -1
      WHEN ${y} IS NULL OR ${x}${collate} > ${y} THEN 1 ELSE 0 END`;
  return lower(
    ordinal ? "CompareOrdinal" : "Compare",
    [folded(a, how), folded(b, how)],
    types.int32,
    template,
    nullAware,
  );
}

const equals: Build = (a, b, how) => compare("==", folded(a, how), folded(b, how));

function split(text: Expr, separators: Expr, options?: Expr): Expr {
  const [only, second] = separators.kind === "call" && separators.operation.name === "array" ? separators.args : [];
  const anyOf: Template = (s, all) => {
    // An empty separator is ignored: here it becomes one that no text holds.
    const quoted = (each: string): string =>
      `CASE WHEN ${each} <> '' THEN regexp_escape(${each}) ELSE '\\x{10FFFF}' END`;
    const alternatives = joined(eachOf(all, quoted), "'|'");
    return `regexp_split_to_array(${s}, CASE WHEN len(${all}) > 0 THEN ${alternatives} ELSE '${space}' END)`;
  };
  const parts =
    only && !second && isGiven(only) && !isLiteral(only, "")
      ? lower("Split", [text, only], arrayOf(types.text), kernel("string_split"), total)
      : lower("Split", [text, separators], arrayOf(types.text), anyOf, nullAware);
  if (!options || !isLiteral(options, "RemoveEmptyEntries")) return parts;
  const part = lambdaName();
  return lower("non-empty", [parts], parts.type, (all) => `list_filter(${all}, lambda ${part}: ${part} <> '')`, total);
}

/** The last of at most `count` parts keeps the rest of the text. */
function splitAtMost(text: Expr, separators: Expr, count: Expr): Expr {
  const template: Template = (s, parts, most) =>
    `CASE WHEN ${most} = 0 THEN ${parts}[1:0] WHEN len(${parts}) <= ${most} THEN ${parts}
      WHEN ${parts} IS NOT NULL AND ${most} > 0 THEN list_concat(${parts}[1:${most} - 1], [substr(${s}, length(${joined(`${parts}[1:${most} - 1]`)}) + ${most})]) END`;
  return lower("at most", [text, split(text, separators), count], arrayOf(types.text), template, {
    checks: (_s, _parts, most) => [[`${most} < 0`, outOfRange, message`Split cannot give ${most} parts`]],
  });
}

const listOf = (items: readonly Expr[]): Expr => settle(arrayOfItems(items, scopeRules), "scope");
const orEmpty = (value: Expr): Expr => coalesce(formatted(value), textLiteral(""));

function join(separator: Expr, values: Expr): Expr {
  const texts = mapElements(values, values.type.kind === "array" ? values.type.element : types.null, (item) =>
    concatenate([formatted(item)]),
  );
  const between = isGiven(separator) ? separator : orEmpty(separator);
  return lower("Join", [between, texts], types.text, (by, all) => joined(all, by), total);
}

function replace(text: Expr, old: Expr, replacement: Expr): Expr {
  const args = [
    text,
    required(old, "an argument of Replace"),
    isGiven(replacement) ? replacement : orEmpty(replacement),
  ];
  return lower("Replace", args, types.text, kernel("replace"), {
    checks: (_, sought) => [[`${sought} = ''`, invalidValue, "'Replace cannot search for an empty string'"]],
  });
}

const width = (name: string): { checks: (text: string, total: string) => Check[] } => ({
  checks: (_, count) => [[`${count} < 0`, outOfRange, message`${`'${name}'`} cannot make a width of ${count}`]],
});

const charTests: Readonly<Record<string, string>> = {
  IsDigit: String.raw`\p{Nd}`,
  IsLetter: String.raw`\pL`,
  IsLetterOrDigit: String.raw`[\pL\p{Nd}]`,
  IsUpper: String.raw`\p{Lu}`,
  IsLower: String.raw`\p{Ll}`,
  IsPunctuation: String.raw`\pP`,
  IsWhiteSpace: space,
  IsNumber: String.raw`\pN`,
  IsSymbol: String.raw`\pS`,
  IsSeparator: String.raw`\pZ`,
  IsControl: String.raw`\p{Cc}`,
};

const lowerCase = kernel("lower");

export const stringMembers: readonly Row[] = alias(
  [
    row("text#Length: int32", unitCount, total),
    substring,
    row(
      "text#Remove(int32, int32?): text",
      (s, start, count) => slice(s, "0", start) + (count ? ` || ${slice(s, `(${start} + ${count})`)}` : ""),
      { checks: within("Remove") },
    ),
    row("text#Insert(int32, text): text", (s, at, part) => `${slice(s, "0", at)} || ${part} || ${slice(s, at)}`, {
      checks: (s, at) => within("Insert")(s, at),
    }),
    row("text#ToUpper(CultureInfo?): text", upperCase, total),
    row("text#ToLower(CultureInfo?): text", (s) => lowerCase(s), total),
    ...trimming("Trim", "trim"),
    ...trimming("TrimStart", "ltrim"),
    ...trimming("TrimEnd", "rtrim"),
    row("text#PadLeft(int32, char?): text", (s, n, fill) => padded("left", s, n, fill), width("PadLeft")),
    row("text#PadRight(int32, char?): text", (s, n, fill) => padded("right", s, n, fill), width("PadRight")),
    ...searching("Contains", "", "boolean", kernel("contains")),
    ...searching("StartsWith", "", "boolean", kernel("starts_with")),
    ...searching("EndsWith", "", "boolean", kernel("suffix")),
    ...searching("IndexOf", "", "int32", indexOf),
    ...searching("IndexOf", ", int32", "int32", indexFrom, { checks: (s, _, start) => within("IndexOf")(s, start) }),
    ...searching("IndexOf", ", int32, int32", "int32", indexWithin, {
      checks: (s, _, start, count) => within("IndexOf")(s, start, count),
    }),
    ...searching("LastIndexOf", "", "int32", lastIndexOf),
    ...[", int32", ", int32, int32"].flatMap((numbers) =>
      searching("LastIndexOf", numbers, "int32", lastIndexWithin, { checks: backwardsWithin }),
    ),
    searchingAny("IndexOfAny", indexOf, "list_min"),
    searchingAny("LastIndexOfAny", lastIndexOf, "list_max"),
    acceptingNullArguments(rule("text#Replace(text, text)", replace)),
    row("text#Replace(char, char): text", kernel("replace"), total),
    rule("text#Split()", (text) => split(text, listOf([]))),
    rule("text#Split(...char)", (text, ...chars) => split(text, listOf(chars))),
    rule("text#Split(char, StringSplitOptions)", (text, char, options) => split(text, listOf([char]), options)),
    acceptingNullArguments(
      rule("text#Split(text, StringSplitOptions?)", (text, by, options) =>
        split(text, listOf(isLiteral(by, null) ? [] : [by]), options),
      ),
    ),
    acceptingNullArguments(rule("text#Split(char[], StringSplitOptions?)", split)),
    acceptingNullArguments(rule("text#Split(text[], StringSplitOptions)", split)),
    rule("text#Split(char[], int32)", splitAtMost),
    rule("text#ToCharArray()", charsOf),
    rule("text#ToCharArray(int32, int32)", (...args) => charsOf(substring.build(...args))),
    acceptingNullArguments(rule("text#Equals(text, StringComparison?)", equals)),
    acceptingNullArguments(rule("text#CompareTo(text)", order)),
    acceptingNull(rule("String.Equals(text, text, StringComparison?)", equals)),
    acceptingNull(rule("String.Compare(text, text, StringComparison?)", order)),
    acceptingNull(
      rule("String.Compare(text, text, boolean)", (a, b, ignore) =>
        order(a, b, textLiteral(constant(ignore, "ignoreCase"))),
      ),
    ),
    acceptingNull(rule("String.CompareOrdinal(text, text)", (a, b) => order(a, b, textLiteral("Ordinal")))),
    ...["Compare", "CompareOrdinal"].map((name) =>
      acceptingNull(
        rule(
          `String.${name}(text, int32, text, int32, int32${name === "Compare" ? ", StringComparison?" : ""})`,
          (a, fromA, b, fromB, count, how) =>
            order(
              stretch(a, fromA, count),
              stretch(b, fromB, count),
              name === "Compare" ? how : textLiteral("Ordinal"),
            ),
        ),
      ),
    ),
    rule("String.Empty", () => textLiteral("")),
    rule("Environment.NewLine", () => textLiteral("\r\n")),
    acceptingNull(row("String.IsNullOrEmpty(text): boolean", (s) => `COALESCE(${s} = '', true)`, nullAware)),
    acceptingNull(
      row(
        "String.IsNullOrWhiteSpace(text): boolean",
        (s) => `COALESCE(regexp_full_match(${s}, '${space}*'), true)`,
        nullAware,
      ),
    ),
    rule("String.Concat(array)", (values) => join(textLiteral(""), values)),
    rule("String.Concat(...any)", (...values) => concatenate(values.map((value) => formatted(value)))),
    ...["text", "char"].flatMap((kind) => [
      acceptingNull(
        rule(`String.Join(${kind}, array)`, (by, values) => join(by, required(values, "an argument of String.Join"))),
      ),
      acceptingNull(rule(`String.Join(${kind}, ...any)`, (by, ...values) => join(by, listOf(values.map(orEmpty))))),
    ]),
    rule("String.Format(text, ...any?)", (format, ...values) => compositeFormat(format, values, "en-US")),
    rule("String.Format(CultureInfo, text, ...any)", (culture, format, ...values) =>
      compositeFormat(format, values, cultureOf(culture)),
    ),
    row("new String(char, int32): text", kernel("repeat"), width("new String")),
    row("new String(char[]): text", (chars) => joined(chars), total),
    ...Object.entries(charTests).map(([name, pattern]) =>
      row(`Char.${name}(char): boolean`, (char) => `regexp_full_match(${char}, '${pattern}')`, total),
    ),
    row("Char.ToUpper(char): char", upperCase, total),
    row("Char.ToLower(char): char", lowerCase, total),
  ],
  {
    ToUpperInvariant: "ToUpper",
    ToLowerInvariant: "ToLower",
    "Char.ToUpperInvariant": "Char.ToUpper",
    "Char.ToLowerInvariant": "Char.ToLower",
  },
);

export const characterAt = row("[](text, int32): char", (s, at) => slice(s, at, "1"), {
  checks: (s, at) => [
    [`${at} < 0 OR ${at} >= ${unitCount(s)}`, outOfRange, message`the index ${at} is out of range for "${excerpt(s)}"`],
  ],
});
