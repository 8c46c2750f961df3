// Convert, Parse, the constants of the simple types, and the members that every value has.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { type DataType, isFloat, isInteger, isNumeric, types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { coalesce, isNull, not } from "../../plan/operations.ts";
import { comparable, comparePair, unify } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { isGiven, kernel, lower, type Template, total } from "../core/lowering.ts";
import { rangeOf } from "../core/numbers.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { concatenate } from "../core/text.ts";
import { cultureOf } from "./enumerations.ts";
import { formatted } from "./formatting.ts";
import { acceptingNull } from "./forms.ts";
import { roundDouble, roundExact, zero } from "./math-members.ts";
import { required, scopeConvert, scopeName, scopeRules, systemTypes, weekdayNumber } from "./types.ts";

/** What C#'s `default` is. */
function defaultOf(type: DataType): Expr {
  const special: Readonly<Record<string, string>> = {
    boolean: "false",
    char: "\0",
    date: "0001-01-01",
    timestamp: "0001-01-01 00:00:00",
    timestamptz: "0001-01-01 00:00:00+00",
    time: "00:00:00",
    interval: "00:00:00",
    uuid: "00000000-0000-0000-0000-000000000000",
  };
  return literal(isNumeric(type) ? "0" : (special[type.kind] ?? null), type);
}

/** Unlike an extractor, Parse of a real number skips separators of thousands. */
function parse(text: Expr, type: DataType): Expr {
  const separated =
    (isFloat(type) || type.kind === "decimal") && !(text.kind === "literal" && !text.value?.includes(","));
  const withoutCommas: Template = (s) =>
    String.raw`CASE WHEN contains(${s}, ',') AND regexp_matches(${s}, '^\s*[+-]?\d[\d,]*[^,]*$') THEN replace(${s}, ',', '') ELSE ${s} END`;
  return scopeConvert(separated ? lower("without commas", [text], types.text, withoutCommas, total) : text, type);
}

/** Convert rounds half to even, parses text, and makes null the type's default. */
function convertTo(written: Expr, type: DataType): Expr {
  const value = weekdayNumber(written) ?? written;
  const from = value.type;
  const plain = (each: DataType): boolean => isNumeric(each) || each.kind === "boolean";
  let result: Expr;
  if (from.kind === "text") result = parse(value, type);
  else if (type.kind === "boolean" && isNumeric(from)) {
    result = lower("is not zero", [value], type, (x) => `${x} <> 0`, total);
  } else if (from.kind === "boolean" && plain(type)) {
    result = scopeConvert(type.kind === "boolean" ? value : convert(value, types.int32, "scope"), type);
  } else if (isInteger(type) && isFloat(from)) {
    result = scopeConvert(roundDouble(convert(value, types.float64, "scope"), zero), type);
  } else if (isInteger(type) && from.kind === "decimal")
    result = scopeConvert(roundExact("round_even", value, zero), type);
  else if (
    [from, type].every((each) => isNumeric(each)) ||
    [from, type].every((each) => isInteger(each) || each.kind === "char")
  ) {
    result = scopeConvert(value, type);
  } else if (from.kind === "null" || scopeName(from) === scopeName(type)) result = scopeConvert(value, type);
  else throw typeMismatch(`Convert cannot make ${scopeName(type)} of ${scopeName(from)}`);
  return isGiven(value) ? result : coalesce(result, defaultOf(result.type));
}

const simpleTypes = [...systemTypes].filter(([name]) => name !== "String");

const conversions = simpleTypes.flatMap(([name, type]) => {
  const parsing = rule(`${name}.Parse(text, CultureInfo?${name === "DateTime" ? ", DateTimeStyles?" : ""})`, (text) =>
    parse(text, type),
  );
  if (name === "TimeSpan" || name === "Guid") return [parsing];
  return [parsing, rule(`Convert.To${name}(any, CultureInfo?)`, (value) => convertTo(value, type))];
});

const floatLimits = { Single: "3.4028235e38", Double: "1.7976931348623157e308" };

const limits = simpleTypes.flatMap(([name, type]) => {
  const constants = (values: Readonly<Record<string, string | bigint>>): Row[] =>
    Object.entries(values).map(([member, value]) => rule(`${name}.${member}`, () => literal(String(value), type)));
  if (isInteger(type)) return constants({ MinValue: rangeOf(type)[0], MaxValue: rangeOf(type)[1] });
  if (name !== "Single" && name !== "Double") return [];
  const greatest = floatLimits[name];
  return [
    ...constants({
      MinValue: `-${greatest}`,
      MaxValue: greatest,
      NaN: "nan",
      PositiveInfinity: "inf",
      NegativeInfinity: "-inf",
    }),
    row(`${name}.IsNaN(${type.kind}): boolean`, kernel("isnan"), total),
    row(`${name}.IsInfinity(${type.kind}): boolean`, kernel("isinf"), total),
  ];
});

/** A null string has no members, but a null `int?` does, and its text is empty. */
function toStringOf(value: Expr, format?: Expr, culture?: Expr): Expr {
  if (value.type.kind === "text") return required(value, "the receiver of ToString");
  const written = format && constant(format, "the format of ToString");
  if (written === undefined) return concatenate([formatted(value, "", cultureOf(culture))]);
  return formatted(required(value, "the receiver of ToString"), written, cultureOf(culture));
}

function orDefault(value: Expr, fallback: Expr = defaultOf(value.type)): Expr {
  const [first = value, second = fallback] = unify([value, fallback], "GetValueOrDefault", scopeRules);
  return coalesce(first, second);
}

const ordering: Template = (a, b) =>
  `CASE WHEN ${a} < ${b} THEN -1 WHEN ${a} > ${b} THEN 1 WHEN ${a} = ${b} THEN 0 END`;
const compareTo: Build = (...args) => lower("CompareTo", comparable(args, scopeRules), types.int32, ordering, total);

export const valueMembers: readonly Row[] = [
  ...conversions,
  ...limits,
  rule("Convert.ToString(any, CultureInfo?)", (value, culture) =>
    value.type.kind === "text" ? value : toStringOf(value, undefined, culture),
  ),
  row("Convert.ToBase64String(bytes): text", kernel("base64"), total),
  row("Convert.FromBase64String(text): bytes", kernel("from_base64")),
  rule("new Guid(text)", (text) => parse(text, types.uuid)),
  rule("Guid.Empty", () => defaultOf(types.uuid)),
  row("Guid.NewGuid(): uuid", kernel("uuid"), { total: true, volatile: true }),
  acceptingNull(rule("any#HasValue", (value) => not(isNull(value)))),
  rule("any#Value", (value) => value),
  acceptingNull(rule("any#GetValueOrDefault(any?)", orDefault)),
  acceptingNull(rule("any#ToString(CultureInfo?)", (value, culture) => toStringOf(value, undefined, culture))),
  acceptingNull(rule("any#ToString(text, CultureInfo?)", toStringOf)),
  rule("any#CompareTo(any)", compareTo),
  rule("DateTime.Compare(timestamp, timestamp)", compareTo),
  acceptingNull(rule("any#Equals(any)", (value, other) => comparePair("==", value, other, scopeRules))),
];
