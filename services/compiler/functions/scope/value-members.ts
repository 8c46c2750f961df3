// Convert, the constants of the simple types, and the members that every value has.

import { present } from "#lib/errors/assert.ts";
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { quoteText, raise } from "#lib/kernel/sql.ts";
import { type DataType, isFloat, isInteger, isNumeric, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { tryCast } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { and, coalesce, isNull, not } from "../../plan/operations.ts";
import { comparable, comparePair, unify } from "../core/coercion.ts";
import { convert, excerpt } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { isGiven, kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { rangeOf } from "../core/numbers.ts";
import { type Build, type Row, row, rule, typeOfParameter } from "../core/overloads.ts";
import { concatenate } from "../core/text.ts";
import { cultureOf } from "./enumerations.ts";
import { formatted } from "./formatting.ts";
import { acceptingNull } from "./forms.ts";
import { roundDouble, roundExact, zero } from "./math-members.ts";
import { parse } from "./parsing.ts";
import { defaultOf, required, scopeConvert, scopeName, scopeRules, systemTypes, weekdayNumber } from "./types.ts";
import { wrappedSql, wrappingCast } from "./unchecked.ts";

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

const conversions = simpleTypes
  .filter(([name]) => name !== "TimeSpan" && name !== "Guid")
  .map(([name, type]) => rule(`Convert.To${name}(any, CultureInfo?)`, (value) => convertTo(value, type)));

function radixOf(base: Expr): string {
  const radix = constant(base, "the base of Convert");
  if (!/^(?:2|10|16)$/.test(radix)) throw notSupported(`the base ${radix} in Convert`);
  return radix;
}

/** As the bits of its type, so a negative number has no sign. */
function inBase(value: Expr, base: Expr): Expr {
  const radix = radixOf(base);
  if (radix === "10") return toStringOf(value);
  const bits = wrappingCast(value, present(typeOfParameter(value.type.kind.replace(/^int/, "uint"))));
  return lower(
    `in base ${radix}`,
    [bits],
    types.text,
    radix === "2" ? kernel("bin") : (x) => `lower(hex(${x}))`,
    total,
  );
}

function fromBase(text: Expr, base: Expr, type: DataType): Expr {
  const radix = radixOf(base);
  if (radix === "10") return convertTo(text, type);
  const [digits, prefix] = radix === "2" ? ["([01]+)", "0b"] : ["(?:0[xX])?([0-9a-fA-F]+)", "0x"];
  const template: Template = (s) => {
    const unsigned = tryCast(
      `'${prefix}' || regexp_extract(${s}, '^${digits}$', 1)`,
      `U${kernelType(type).replace(/^U/, "")}`,
    );
    const invalid = raise(
      invalidValue,
      message`"${excerpt(s)}" is not a valid ${quoteText(scopeName(type))} in base ${radix}`,
    );
    return `COALESCE(${wrappedSql(unsigned, type)}, ${invalid})`;
  };
  return coalesce(lower(`from base ${radix}`, [text], type, template), defaultOf(type));
}

const radixConversions = [
  rule("Convert.ToString(integer, int32)", inBase),
  ...simpleTypes
    .filter(([, type]) => isInteger(type))
    .map(([name, type]) =>
      acceptingNull(rule(`Convert.To${name}(text, int32)`, (text, base) => fromBase(text, base, type))),
    ),
];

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
      Epsilon: name === "Single" ? "1e-45" : "5e-324",
      NaN: "nan",
      PositiveInfinity: "inf",
      NegativeInfinity: "-inf",
    }),
    row(`${name}.IsNaN(${type.kind}): boolean`, kernel("isnan"), total),
    row(`${name}.IsPositiveInfinity(${type.kind}): boolean`, (x) => `${x} = 'inf'`, total),
    row(`${name}.IsNegativeInfinity(${type.kind}): boolean`, (x) => `${x} = '-inf'`, total),
    row(`${name}.IsInfinity(${type.kind}): boolean`, kernel("isinf"), total),
  ];
});

/** A null string has no members, but a null `int?` does, and its text is empty. */
function toStringOf(value: Expr, format?: Expr, culture?: Expr): Expr {
  const weekday = weekdayNumber(value);
  if (weekday)
    return concatenate([
      formatted(format && /^d$/i.test(constant(format, "the format of ToString")) ? weekday : value),
    ]);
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
const compareTo: Build = (...args) =>
  lower(
    "CompareTo",
    comparable(
      args.map((arg) => weekdayNumber(arg) ?? arg),
      scopeRules,
    ),
    types.int32,
    ordering,
    total,
  );

const equals: Build = (value, other) => comparePair("==", value, other, scopeRules);

export const valueMembers: readonly Row[] = [
  ...conversions,
  ...radixConversions,
  ...limits,
  rule("Convert.ToString(any, CultureInfo?)", (value, culture) =>
    value.type.kind === "text" && !weekdayNumber(value) ? value : toStringOf(value, undefined, culture),
  ),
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
  acceptingNull(rule("any#Equals(any)", equals)),
  // It boxes its arguments, so values of two types are never equal.
  rule("Object.Equals(any, any)", (a, b) =>
    scopeName(a.type) === scopeName(b.type) ? equals(a, b) : and([isNull(a), isNull(b)]),
  ),
];
