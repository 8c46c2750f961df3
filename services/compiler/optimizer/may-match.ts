// What a condition demands of a scan's stored columns. Every answer errs towards reading more.
import type { Bounds } from "#lib/formats/parquet/bounds.ts";
import { ordinalOfLiteral, scaleOf } from "#lib/types/ordinal.ts";
import { argsOf, type Column, type Expr, isLiteral, type Literal, literal } from "../plan/expr.ts";
import {
  andOperation,
  inListOperation,
  isNullOperation,
  notOperation,
  orOperation,
  widenOperation,
} from "../plan/operations.ts";
import { withoutWidening } from "../plan/partitions.ts";
import { asComparison, type Compared, mirrored } from "./predicates.ts";

/** Some stored rows. */
export interface Stretch {
  readonly rows: number;
  boundsOf(column: Column): Bounds;
}

/** False only if no row of the stretch can pass. */
export type StretchTest = (stretch: Stretch) => boolean;

export function withLiteral(expr: Expr): (Compared & { readonly right: Literal }) | undefined {
  const compared = asComparison(expr);
  const pair = compared?.left.kind === "literal" ? mirrored(compared) : compared;
  return pair?.right.kind === "literal" ? { ...pair, right: pair.right } : undefined;
}

export function columnUnder(expr: Expr | undefined): Column | undefined {
  return expr === undefined || expr.kind === "column" ? expr : columnUnder(argsOf(expr, widenOperation)?.[0]);
}

/** Undefined where bounds can say nothing about the condition. */
export function stretchTest(expr: Expr): StretchTest | undefined {
  if (isLiteral(expr, false) || isLiteral(expr, null)) return () => false;
  const all = argsOf(expr, andOperation)?.flatMap((part) => stretchTest(part) ?? []);
  if (all) return all.length > 0 ? (stretch) => all.every((test) => test(stretch)) : undefined;
  const [tested, ...list] = argsOf(expr, inListOperation) ?? [];
  const any =
    argsOf(expr, orOperation)?.map(stretchTest) ??
    (tested && list.map((item) => (item.kind === "literal" ? comparisonTest("=", tested, item) : undefined)));
  if (any) return any.includes(undefined) ? undefined : (stretch) => any.some((test) => test?.(stretch));

  const [negated] = argsOf(expr, notOperation) ?? [];
  const nullable = columnUnder(argsOf(negated ?? expr, isNullOperation)?.[0]);
  if (nullable) return ({ rows, boundsOf }) => boundsOf(nullable).nulls !== (negated ? rows : 0);
  const compared = withLiteral(expr);
  return compared && comparisonTest(compared.symbol, compared.left, compared.right);
}

function comparisonTest(
  symbol: Compared["symbol"],
  operand: Expr,
  { value: text, type }: Literal,
): StretchTest | undefined {
  const column = columnUnder(operand);
  if (!column || scaleOf(column.type) !== scaleOf(type)) return undefined;
  if (text === null) return symbol === "==" ? undefined : () => false;
  const value = ordinalOfLiteral(text, type);
  if (value === undefined) return undefined;
  return ({ rows, boundsOf }) => {
    const { min, max, nulls } = boundsOf(column);
    if (nulls === rows) return false;
    if (min === undefined || max === undefined) return true;
    switch (symbol) {
      case "<":
        return min < value;
      case "<=":
        return min <= value;
      case ">":
        return max > value;
      case ">=":
        return max >= value;
      case "<>":
        return min !== value || max !== value;
      default:
        return min <= value && value <= max;
    }
  };
}

/** The values to which a condition confines a partition key, if it does. */
export function valuesOf(key: Column, expr: Expr): Literal[] | undefined {
  const isKey = (operand: Expr | undefined): boolean => {
    const column = operand && withoutWidening(operand);
    return column?.kind === "column" && column.id === key.id;
  };
  const all = argsOf(expr, andOperation)?.map((part) => valuesOf(key, part));
  if (all) return all.filter((values) => values !== undefined).sort((a, b) => a.length - b.length)[0];
  const any = argsOf(expr, orOperation)?.map((part) => valuesOf(key, part));
  if (any) return any.every((values) => values !== undefined) ? any.flat() : undefined;
  if (isKey(argsOf(expr, isNullOperation)?.[0])) return [literal(null, key.type)];
  const [tested, ...list] = argsOf(expr, inListOperation) ?? [];
  if (isKey(tested)) return list.every((item) => item.kind === "literal") ? list : undefined;
  const compared = withLiteral(expr);
  return compared && /^==?$/.test(compared.symbol) && isKey(compared.left) ? [compared.right] : undefined;
}
