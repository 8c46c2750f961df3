// Enumerations, cultures and encodings are text literals of their names.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import type { Culture } from "#lib/types/dotnet-format.ts";
import { type Expr, isLiteral, literal } from "../../plan/expr.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { type Enumerations, type Overloads, type Row, rule } from "../core/overloads.ts";
import { weekdays, weekdayType } from "./types.ts";

const comparisons = ["Ordinal", "InvariantCulture", "CurrentCulture"];

const members = {
  DateTimeKind: ["Unspecified", "Utc", "Local"],
  DateTimeStyles: ["None", "AssumeUniversal", "AssumeLocal", "AdjustToUniversal", "RoundtripKind"],
  DayOfWeek: weekdays,
  MidpointRounding: ["ToEven", "AwayFromZero"],
  StringComparison: [...comparisons, ...comparisons.map((name) => `${name}IgnoreCase`)],
  StringComparer: [...comparisons, ...comparisons.map((name) => `${name}IgnoreCase`)],
  NumberStyles: [
    ..."None Integer HexNumber Number Float Currency Any".split(" "),
    ..."LeadingWhite TrailingWhite LeadingSign TrailingSign Parentheses DecimalPoint Thousands Exponent CurrencySymbol HexSpecifier"
      .split(" ")
      .map((name) => `Allow${name}`),
  ],
  StringSplitOptions: ["None", "RemoveEmptyEntries"],
  RegexOptions: ["None", "IgnoreCase", "Multiline", "Singleline", "Compiled", "CultureInvariant"],
  CultureInfo: ["InvariantCulture", "CurrentCulture"],
  Encoding: ["UTF8", "ASCII", "Unicode", "BigEndianUnicode", "UTF7", "UTF32"],
} satisfies Enumerations;

export const enumerations: Enumerations = members;

/** `a | b` of two members of one set of options. */
export function combinedOptions(a: Expr, b: Expr): Expr | undefined {
  const names = [a, b].flatMap((each) => (each.kind === "literal" ? (each.value ?? "").split(", ") : [""]));
  const sets = [members.RegexOptions, members.NumberStyles, members.DateTimeStyles];
  return sets.some((set) => names.every((name) => set.includes(name))) ? textLiteral(names.join(", ")) : undefined;
}

/** A null culture is the current one. */
export function withCurrentCulture(table: Overloads, name: string, args: readonly Expr[]): readonly Expr[] {
  if (!args.some((arg) => isLiteral(arg, null)) || table.find(name, args)) return args;
  const filled = args.map((arg, at) => (at > 0 && isLiteral(arg, null) ? textLiteral("CurrentCulture") : arg));
  const form = table.find(name, filled);
  return form && filled.every((arg, at) => arg === args[at] || form.parameters[at] === "CultureInfo") ? filled : args;
}

function culture(name: Expr): Expr {
  const written = constant(name, "the name of a culture");
  if (written !== "" && written.toLowerCase() !== "en-us") throw notSupported(`the culture "${written}"`);
  return textLiteral(written === "" ? "InvariantCulture" : "CurrentCulture");
}

export function cultureOf(provider: Expr | undefined): Culture {
  return provider && isLiteral(provider, "InvariantCulture") ? "invariant" : "en-US";
}

const codePages: Readonly<Record<string, string>> = {
  1200: "Unicode",
  1201: "BigEndianUnicode",
  12000: "UTF32",
  20127: "ASCII",
  28591: "iso-8859-1",
  65000: "UTF7",
  65001: "UTF8",
};

function codePage(number: Expr): Expr {
  const page = constant(number, "a code page");
  return textLiteral(codePages[page] ?? `windows-${page}`);
}

export const enumerationMembers: readonly Row[] = [
  ...Object.entries(members).flatMap(([type, names]) =>
    names.map((name) => rule(`${type}.${name}`, () => literal(name, type === "DayOfWeek" ? weekdayType : types.text))),
  ),
  rule("new CultureInfo(text, boolean?)", culture),
  rule("CultureInfo.GetCultureInfo(text)", culture),
  rule("CultureInfo.CreateSpecificCulture(text)", culture),
  rule("Encoding.GetEncoding(text)", (name) => textLiteral(constant(name, "the name of an encoding"))),
  rule("Encoding.GetEncoding(int32)", codePage),
];
