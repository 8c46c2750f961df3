import { isNumeric } from "#lib/types/data-type.ts";
import { argsOf, type Column, type Expr, isLiteral, type Literal } from "../plan/expr.ts";
import {
  andOperation,
  inListOperation,
  isNullOperation,
  notOperation,
  orOperation,
  widenOperation,
} from "../plan/operations.ts";
import { asComparison, type Compared, mirrored } from "./predicates.ts";

export interface ColumnEstimate {
  /** The size of its domain. A filter on other columns does not shrink it. */
  readonly distinct: number;
  /** Whether `distinct` is only an upper bound. */
  readonly guessed: boolean;
  /** How many of those values are left, where fewer rows have shown that to be less. */
  readonly remaining?: number | undefined;
  /** The scanned column that its values come from. */
  readonly origin?: Column["id"] | undefined;
  readonly nullShare: number;
  readonly tableRows: number;
  readonly min?: number | undefined;
  readonly max?: number | undefined;
}

export interface Estimate {
  readonly rows: number;
  readonly columns: ReadonlyMap<Column["id"], ColumnEstimate>;
}

const guesses = { equality: 0.05, range: 1 / 3, pattern: 0.1, other: 0.5 };
const millisecondsPerDay = 86_400_000;

/** Where a literal lies on the number line of column statistics. */
function positionOf({ value, type }: Literal): number {
  if (value === null) return Number.NaN;
  if (isNumeric(type)) return Number(value);
  return /^(?:date$|timestamp)/.test(type.kind) ? Date.parse(value.slice(0, 10)) / millisecondsPerDay : Number.NaN;
}

function columnOf(expr: Expr | undefined): Column | undefined {
  if (expr === undefined || expr.kind === "column") return expr;
  return columnOf(argsOf(expr, widenOperation)?.[0]);
}

function equalityShare(values: ColumnEstimate | undefined): number {
  return !values || values.guessed
    ? Math.max(guesses.equality, 1 / (values?.distinct ?? Infinity))
    : 1 / values.distinct;
}

/** For `column = constant` and `column IN (...)`. */
function listedValues(condition: Expr): { column: Column; count: number } | undefined {
  const compared = asComparison(condition);
  const [tested, ...listed] = compared?.symbol.startsWith("=")
    ? [compared.left, compared.right]
    : (argsOf(condition, inListOperation) ?? []);
  const column = columnOf(tested);
  return column && listed.every(({ kind }) => kind === "literal") ? { column, count: listed.length } : undefined;
}

/** The estimate after a condition. Ranges narrow, so that the two halves of a BETWEEN are not taken as independent. */
export function filtered(input: Estimate, condition: Expr): Estimate {
  const scaled = (share: number): Estimate => ({ ...input, rows: input.rows * Math.min(1, Math.max(0, share)) });
  const shareOf = (part: Expr): number => (input.rows > 0 ? filtered(input, part).rows / input.rows : 0);
  if (condition.kind !== "call")
    return scaled(condition.kind === "literal" ? Number(isLiteral(condition, true)) : guesses.other);

  const { args, operation } = condition;
  const amongFew = (estimate: Estimate): Estimate => {
    const [first, ...others] = (operation.name === orOperation.name ? args : [condition]).map(listedValues);
    const values = first && input.columns.get(first.column.id);
    if (!values || others.some((other) => other?.column.id !== first.column.id)) return estimate;
    const count = others.reduce((sum, other) => sum + (other?.count ?? 0), first.count);
    const remaining = Math.min(count, values.remaining ?? count);
    return { ...estimate, columns: new Map(input.columns).set(first.column.id, { ...values, remaining }) };
  };
  const tested = columnOf(args[0]);
  const values = tested && input.columns.get(tested.id);
  const compared = asComparison(condition);
  if (compared) return afterComparison(input, compared.left.kind === "literal" ? mirrored(compared) : compared, scaled);
  switch (operation.name) {
    case andOperation.name:
      return args.reduce(filtered, input);
    case orOperation.name:
      return amongFew(scaled(1 - args.reduce((none, part) => none * (1 - shareOf(part)), 1)));
    case notOperation.name:
      return scaled(1 - args.reduce((share, part) => share * shareOf(part), 1));
    case inListOperation.name:
      return amongFew(scaled((args.length - 1) * equalityShare(values)));
    case isNullOperation.name:
      return scaled(values?.nullShare || guesses.equality);
    default:
      return scaled(operation.name.includes("LIKE") ? guesses.pattern : guesses.other);
  }
}

function afterComparison(
  input: Estimate,
  { symbol, left, right }: Compared,
  scaled: (share: number) => Estimate,
): Estimate {
  const column = columnOf(left);
  const values = column && input.columns.get(column.id);
  if (symbol === "<>") return scaled(1 - equalityShare(values));
  const isEquality = symbol === "=" || symbol === "==";
  if (!column || !values || right.kind !== "literal") return scaled(isEquality ? equalityShare(values) : guesses.range);
  const narrowed = (share: number, bounds: Partial<ColumnEstimate>): Estimate => ({
    rows: scaled(share).rows,
    columns: new Map(input.columns).set(column.id, { ...values, ...bounds, nullShare: 0 }),
  });
  if (isEquality) return narrowed(equalityShare(values), { distinct: 1, guessed: false });

  const { min = Number.NaN, max = Number.NaN } = values;
  const cut = Math.min(Math.max(positionOf(right), min), max);
  const bounds = symbol.startsWith("<") ? { min, max: cut } : { min: cut, max };
  // The bound itself is a value, so the range is never empty.
  const share = Math.min(1, (bounds.max - bounds.min) / (max - min) + 1 / values.distinct);
  if (!Number.isFinite(share)) return scaled(min === max ? 1 : guesses.range);
  return narrowed(share, { ...bounds, distinct: Math.max(1, values.distinct * share) });
}
