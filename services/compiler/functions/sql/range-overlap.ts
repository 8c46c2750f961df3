// Whether two ranges, or a range and a value, have something in common, in the kernel's own comparisons.
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { type RangeKind, types } from "#lib/types/data-type.ts";
import { type Expr, literal, trueLiteral } from "../../plan/expr.ts";
import { caseWhen, isNull } from "../../plan/operations.ts";
import { letValue, letValues } from "../core/lambda.ts";
import { textLiteral } from "../core/literals.ts";
import { type Check, lower, message, nullAware, type Template, total } from "../core/lowering.ts";
import { boundOfRange, rangeOfBounds } from "../core/ranges.ts";

/** `isSome` is null for a null range or value, and false for an empty range. A missing bound is null. */
type Ends = readonly [isSome: Expr, from: Expr, opens: Expr, to: Expr, closes: Expr];

const madeOf = new WeakMap<Expr, readonly [Expr, Expr]>();

/** Such a range is compared by its bounds, without being printed. */
export function halfOpen(kind: RangeKind, from: Expr, to: Expr): Expr {
  const range = rangeOfBounds(kind, from, to, textLiteral("[)"));
  madeOf.set(range, [from, to]);
  return range;
}

function withEnds(kind: RangeKind, operand: Expr, body: (ends: Ends) => Expr): Expr {
  const bounds = madeOf.get(operand);
  if (bounds) {
    const checks = (a: string, b: string): Check[] => [
      [`${a} > ${b}`, invalidValue, message`a range cannot start at ${a} and end at ${b}, before it`],
    ];
    return letValues([...bounds], (from, to) => {
      const isSome = lower("is some", [from, to], types.boolean, (a, b) => `COALESCE(${a} < ${b}, true)`, {
        strict: false,
        checks,
      });
      return body([isSome, from, trueLiteral, to, literal(false, types.boolean)]);
    });
  }
  return letValue(operand, (whole) => {
    if (whole.type.kind !== kind) {
      const isSome = caseWhen([[isNull(whole), literal(null, types.boolean)]], trueLiteral);
      return body([isSome, whole, trueLiteral, whole, trueLiteral]);
    }
    const test = (name: string, template: Template): Expr => lower(name, [whole], types.boolean, template, total);
    return body([
      test("is not empty", (range) => `(${range} <> 'empty')`),
      boundOfRange(kind, whole, "lower"),
      test("opens", (range) => `prefix(${range}, '[')`),
      boundOfRange(kind, whole, "upper"),
      test("closes", (range) => `suffix(${range}, ']')`),
    ]);
  });
}

function reaches([, from, opens]: Ends, [, , , to, closes]: Ends): Expr {
  const template: Template = (a, isOpen, b, isClosed) =>
    `COALESCE(${a} < ${b} OR (${a} = ${b} AND ${isOpen} AND ${isClosed}), true)`;
  return lower("reaches", [from, opens, to, closes], types.boolean, template, nullAware);
}

export function overlap(kind: RangeKind, left: Expr, right: Expr): Expr {
  const template: Template = (a, b, ...meet) =>
    `CASE WHEN (${a} = ${b}) IS NOT NULL THEN ${[a, b, ...meet].join(" AND ")} END`;
  return withEnds(kind, left, (a) =>
    withEnds(kind, right, (b) =>
      lower("overlap", [a[0], b[0], reaches(a, b), reaches(b, a)], types.boolean, template, nullAware),
    ),
  );
}
