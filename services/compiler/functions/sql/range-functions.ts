// Functions and operators of ranges.
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { rangeTests } from "#lib/routines/range/routines.ts";
import { type RangeKind, rangeElements, rangeKinds, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { textLiteral } from "../core/literals.ts";
import { lower, total } from "../core/lowering.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { boundOfRange, boundText, isPlain, rangeOfBounds } from "../core/ranges.ts";
import { routine } from "../core/routine.ts";
import { halfOpen, overlap } from "./range-overlap.ts";

function checkedBrackets(brackets: Expr): Expr {
  return lower("brackets", [brackets], types.text, (text) => text, {
    strict: false,
    checks: (text) => [
      [`COALESCE(${text}, '') NOT IN ('[]', '[)', '(]', '()')`, invalidValue, "'a range ends with [], [), (] or ()'"],
    ],
  });
}

function combination(kind: RangeKind, name: string): Row {
  return rule(`${name}(${kind}, ${kind})`, (a, b) =>
    routine("rangeCombined", [textLiteral(kind), textLiteral(name), a, b], types[kind]),
  );
}

export const rangeOperators: readonly Row[] = rangeKinds.flatMap((kind) => {
  const test = (symbol: string, a: Expr, b: Expr): Expr =>
    symbol === "&&" && isPlain(kind)
      ? overlap(kind, a, b)
      : routine("rangeTest", [textLiteral(kind), textLiteral(symbol), a, b], types.boolean);
  const holds: Build = (range, value) =>
    isPlain(kind)
      ? overlap(kind, range, value)
      : routine("rangeHolds", [textLiteral(kind), range, boundText(value)], types.boolean);
  return [
    ...rangeTests.map((symbol) => rule(`${symbol}(${kind}, ${kind})`, (a, b) => test(symbol, a, b))),
    rule(`<@(${kind}, ${kind})`, (a, b) => test("@>", b, a)),
    rule(`@>(${kind}, ${rangeElements[kind]})`, holds),
    rule(`<@(${rangeElements[kind]}, ${kind})`, (value, range) => holds(range, value)),
    ...["+", "*", "-"].map((symbol) => combination(kind, symbol)),
  ];
});

export const rangeFunctions: readonly Row[] = rangeKinds.flatMap((kind) => [
  rule(`${kind}(${rangeElements[kind]}, ${rangeElements[kind]}, text?)`, (from, to, brackets) =>
    brackets ? rangeOfBounds(kind, from, to, checkedBrackets(brackets)) : halfOpen(kind, from, to),
  ),
  rule(`lower(${kind})`, (range) => boundOfRange(kind, range, "lower")),
  rule(`upper(${kind})`, (range) => boundOfRange(kind, range, "upper")),
  row(`isempty(${kind}): boolean`, (range) => `(${range} = 'empty')`, total),
  row(`lower_inc(${kind}): boolean`, (range) => `prefix(${range}, '[')`, total),
  row(`upper_inc(${kind}): boolean`, (range) => `suffix(${range}, ']')`, total),
  row(`lower_inf(${kind}): boolean`, (range) => `prefix(${range}, '(,')`, total),
  row(`upper_inf(${kind}): boolean`, (range) => `suffix(${range}, ',)')`, total),
  combination(kind, "range_merge"),
]);
