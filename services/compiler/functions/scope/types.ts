// C#'s type names, literals and conversions.
import { notSupported, syntaxError, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { nullValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { quoteText, raise } from "#lib/kernel/sql.ts";
import { type DataType, isFloat, isInteger, isNumeric, types } from "#lib/types/data-type.ts";
import { sameKernelType, typeName } from "#lib/types/forms.ts";
import { type Expr, isCall, literal } from "../../plan/expr.ts";
import { coalesceOperation, widenOperation } from "../../plan/operations.ts";
import type { Rules } from "../core/coercion.ts";
import { convert, relabel, toBareDecimal } from "../core/conversions.ts";
import { letBody } from "../core/lambda.ts";
import { decimalLiteral, exactLiteral, floatLiteral, isUntyped } from "../core/literals.ts";
import { isGiven, lower, lowerPlain, total } from "../core/lowering.ts";
import { bitsOf, commonNumber, holds, standardDecimal } from "../core/numbers.ts";

/** Each type under its name in System. */
export const systemTypes: ReadonlyMap<string, DataType> = new Map([
  ["Boolean", types.boolean],
  ["SByte", types.int8],
  ["Byte", types.uint8],
  ["Int16", types.int16],
  ["UInt16", types.uint16],
  ["Int32", types.int32],
  ["UInt32", types.uint32],
  ["Int64", types.int64],
  ["UInt64", types.uint64],
  ["Single", types.float32],
  ["Double", types.float64],
  ["Decimal", standardDecimal],
  ["Char", types.char],
  ["String", types.text],
  ["DateTime", types.timestamp],
  ["TimeSpan", types.interval],
  ["Guid", types.uuid],
]);

export function scopeName(type: DataType): string {
  return typeName(type, "scope");
}

const keywords = new Map([...systemTypes].map(([name, type]) => [scopeName(type), name]));

/** Drops namespaces and spells out keywords: `int.Parse` and `System.Int32.Parse` are both `Int32.Parse`. */
export function systemName(written: string): string {
  return written
    .replace(/^global::/, "")
    .replace(
      /^(new )?(?:(?:System|IO|Text|RegularExpressions|Globalization|Linq|Collections|Generic|Net|Security|Cryptography)\.|Microsoft\.Analytics\.Types\.Sql\.)+/,
      "$1",
    )
    .replace(/(?<=^|^new )[a-z]+(?=\.|$)/, (word) => keywords.get(word) ?? word);
}

export function scopeType(name: string, modifiers: readonly number[]): DataType {
  const type = systemName(name).match(/^(?:byte|Byte)\[\]$/) ? types.bytes : systemTypes.get(systemName(name));
  if (!type && /^(?:object|Object)$/.test(systemName(name))) throw notSupported("the type object");
  if (!type) throw unknownName("type", name).hinting(didYouMean(name, keywords.keys()));
  if (modifiers.length > 0) throw typeMismatch(`the type ${name} takes no size`);
  return type;
}

const integerSuffixes: Readonly<Record<string, readonly DataType[]>> = {
  "": [types.int32, types.uint32, types.int64, types.uint64],
  u: [types.uint32, types.uint64],
  l: [types.int64, types.uint64],
  ul: [types.uint64],
  lu: [types.uint64],
};

export function scopeNumber(text: string): Expr {
  const lowered = text.toLowerCase().replace(/^\+/, "");
  const [, sign, digits, width] = /^(-?)(0x[\da-f]+|\d+)(u?l?|lu)$/.exec(lowered) ?? [];
  const [, real, suffix] = /^(-?(?:\d+|\d*\.\d+)(?:e[+-]?\d+)?)([fdm]?)$/.exec(lowered) ?? [];
  let number: Expr | undefined;
  if (digits) {
    // The negative of a uint is a long.
    const candidates = integerSuffixes[sign && width === "u" ? "l" : (width ?? "")] ?? [];
    number = candidates.map((type) => exactLiteral(`${sign}${BigInt(digits)}`, type)).find(Boolean);
  } else if (real) {
    number = suffix === "m" ? decimalLiteral(real) : floatLiteral(real, suffix === "f" ? types.float32 : types.float64);
  } else throw syntaxError(`${text} is not a valid number`);
  if (!number) throw outOfRange(`the number ${text} is too large for its type`);
  return number;
}

const isMoment = ({ kind }: DataType): boolean => kind === "date" || kind === "timestamp" || kind === "timestamptz";

function implicitCost(expr: Expr, to: DataType): number | undefined {
  const from = expr.type.kind === "char" ? types.uint16 : expr.type;
  if (isInteger(from) && isInteger(to)) {
    if (holds(to, from)) return 1 + Math.log2(bitsOf(to) / bitsOf(from));
    const narrowable = expr.kind === "literal" && (from.kind === "int32" || to.kind === "uint64");
    return narrowable && expr.type.kind !== "char" && exactLiteral(expr.value ?? "0", to) ? 5 : undefined;
  }
  if (isInteger(from)) return { decimal: 7, float64: 6, float32: 8 }[to.kind as string];
  if (from.kind === "float32") return to.kind === "float64" ? 1 : undefined;
  return (isMoment(from) && isMoment(to)) || (from.kind === "time" && to.kind === "interval") ? 1 : undefined;
}

/** C# never mixes decimal with a float, or ulong with a signed integer. */
function commonOf(a: DataType, b: DataType): DataType | undefined {
  const common = commonNumber(a, b);
  const hasDecimal = a.kind === "decimal" || b.kind === "decimal";
  return (isFloat(common) && hasDecimal) || (common.kind === "decimal" && !hasDecimal) ? undefined : common;
}

export const scopeRules: Rules = { dialect: "scope", implicitCost, commonNumber: commonOf };

/** What C#'s `default` is. */
export function defaultOf(type: DataType): Expr {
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

function isNeverNull(expr: Expr): boolean {
  if (expr.kind !== "call") return isGiven(expr);
  const { operation, args } = expr;
  if (operation.user) return false;
  if (/^(?:concat|array|record|not null)$/.test(operation.name)) return true;
  const body = letBody(expr);
  if (body) return isNeverNull(body);
  if (/^list_(?:transform|filter) /.test(operation.name)) return args.slice(0, 1).every(isNeverNull);
  if (isCall(expr, coalesceOperation)) return args.some(isNeverNull);
  return operation.name === widenOperation.name && args.every(isNeverNull);
}

/** The value, where C# would throw on null. */
export function required(expr: Expr, use: string): Expr {
  if (isNeverNull(expr)) return expr;
  const failure = raise(nullValue, quoteText(`${use} is null`));
  return lowerPlain("not null", [expr], expr.type, ([value]) => `COALESCE(${value}, ${failure})`, { strict: false });
}

function isImplicit(expr: Expr, type: DataType): boolean {
  const from = expr.type;
  if (from.kind === "array" && type.kind === "array") return isImplicit({ ...expr, type: from.element }, type.element);
  if (from.kind === "map" || from.kind === "record") return sameKernelType(from, type);
  return from.kind === "null" || from.kind === type.kind || implicitCost(expr, type) !== undefined;
}

export function scopeAssign(expr: Expr, type: DataType): Expr {
  if (isUntyped(expr) || isImplicit(expr, type)) return relabel(convert(expr, type, "scope"), type);
  const hint = isCastable(expr.type, type) ? `cast it: (${scopeName(type)})` : undefined;
  throw typeMismatch(`expected ${scopeName(type)}, but the value is ${scopeName(expr.type)}`).hinting(hint);
}

function isCastable(from: DataType, to: DataType): boolean {
  return [from, to].every((type) => isNumeric(type) || type.kind === "char");
}

export const weekdays = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/** Enumerations are their members' names. This very object, as a value's type, tells a weekday from other text. */
export const weekdayType: DataType = { kind: "text" };

export function weekdayNumber(expr: Expr): Expr | undefined {
  if (expr.type !== weekdayType) return undefined;
  if (expr.kind === "call" && expr.operation.name === "DayOfWeek") {
    return lower("weekday", expr.args, types.int32, (moment) => `dayofweek(${moment})`, total);
  }
  return lower(
    "weekday of name",
    [expr],
    types.int32,
    (name) => `list_position([${weekdays.map(quoteText)}], ${name}) - 1`,
    total,
  );
}

export function scopeCast(written: Expr, type: DataType, nullable: boolean): Expr {
  const expr = (isNumeric(type) && weekdayNumber(written)) || written;
  if (!isImplicit(expr, type) && !isCastable(expr.type, type)) {
    const parse = expr.type.kind === "text" ? `use ${scopeName(type)}.Parse` : undefined;
    const hint = type.kind === "text" ? "use ToString()" : parse;
    throw typeMismatch(`cannot cast ${scopeName(expr.type)} to ${scopeName(type)}`).hinting(hint);
  }
  const converted = scopeConvert(expr, type);
  return nullable ? converted : required(converted, `the value cast to ${scopeName(type)}`);
}

/** A decimal stays as it is, with the scale that it prints with. */
export function scopeConvert(expr: Expr, type: DataType): Expr {
  if (type.kind !== "decimal" || expr.type.kind === "null") return relabel(convert(expr, type, "scope"), type);
  return expr.type.kind === "decimal" ? expr : toBareDecimal(expr, "scope");
}
