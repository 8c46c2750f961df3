// The variance of integers and decimals from exact sums, so that a large mean costs no digits and the order of rows none.
import { once } from "#lib/kernel/sql.ts";
import { isInteger, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { bitsOf, digitsOf, holds, isExact } from "../core/numbers.ts";
import { countOf, sumExact } from "../core/reducers.ts";
import type { Reduce } from "../library.ts";

const wide = (sql: string): string => `CAST(${sql} AS HUGEINT)`;
const half = 2n ** 32n;

/** The value in units of its last place, where that always fits a bigint. */
function unitsOf(value: Expr): Expr | undefined {
  const { type } = value;
  if (isInteger(type))
    return holds(types.int64, type) ? lower("units", [value], types.int64, String, total) : undefined;
  if (type.kind !== "decimal" || type.precision > 18) return undefined;
  // The product keeps the places, and is much faster where it stays in 64 bits.
  const isSmall = type.precision + type.scale <= 18 && type.scale <= 9;
  const factor = `CAST(${10n ** BigInt(type.scale)} AS DECIMAL(${isSmall ? type.scale + 1 : 19}, 0))`;
  const scaled: Template = (sql) => `CAST(${sql} AS DECIMAL(${isSmall ? 18 : 38}, ${type.scale})) * ${factor}`;
  return lower(`units ${type.scale}`, [value], types.int64, scaled, total);
}

/** The sum of (x - p) * (y - q), from the sums of x, y and x * y. */
const centred = (n: string, x: string, y: string, xy: string, p: string, q: string): string =>
  `(${wide(xy)} - ${p} * ${wide(y)} - ${q} * (${wide(x)} - ${p} * ${n}))`;

/** `squares` is summed about an integer near the mean, and `rest` is the sum of the differences from that. */
const aboutMean = (n: string, squares: string, rest: string): string =>
  `CAST(${squares} AS DOUBLE) - pow(CAST(${rest} AS DOUBLE), 2) / ${n}`;

const nearest = (sum: string, n: string): string => `((2 * ${sum} + sign(${sum}) * ${n}) // (2 * ${n}))`;

const ofNarrow: Template = (n, x, xx) =>
  once(nearest(wide(x), n), (p) => aboutMean(n, centred(n, x, x, xx, p, p), `${wide(x)} - ${p} * ${n}`));

/** Each value is a * 2^32 + b, so that the products of the parts fit a bigint. */
const ofHalves: Template = (n, a, b, aa, ab, bb) =>
  once(nearest(wide(a), n), (p) =>
    once(`(${wide(a)} - ${p} * ${n}) * ${half} + ${wide(b)}`, (low) =>
      once(nearest(low, n), (q) => {
        const sums = [centred(n, a, a, aa, p, p), centred(n, a, b, ab, p, q), centred(n, b, b, bb, q, q)];
        const weights = [half * half, 2n * half, 1n];
        const joined = (type: string): string =>
          sums.map((sum, at) => `CAST(${sum} AS ${type}) * CAST(${weights[at]} AS ${type})`).join(" + ");
        // Where the whole is too large for an integer, its terms no longer cancel.
        const squares = `CASE WHEN ${sums[0]} < ${2n ** 60n} THEN CAST(${joined("HUGEINT")} AS DOUBLE) ELSE ${joined("DOUBLE")} END`;
        return aboutMean(n, squares, `${low} - ${q} * ${n}`);
      }),
    ),
  );

/** Undefined for floats, wider types and DISTINCT. `lost` is 1 for a sample and 0 for a population. */
export function exactVariance(reduce: Reduce, value: Expr, lost: number): Expr | undefined {
  const { type } = value;
  const units = isExact(type) ? unitsOf(value) : undefined;
  if (!units || reduce.isDistinct) return undefined;
  const part = (name: string, args: Expr[], template: Template): Expr =>
    lower(name, args, types.int64, template, total);
  const times = (x: Expr, y: Expr): Expr => part("product of parts", [x, y], (p, q) => `${p} * ${q}`);
  const isNarrow = type.kind === "decimal" ? type.precision <= 9 : bitsOf(type) <= 32 && holds(types.int32, type);
  const a = part("high part", [units], (x) => `(${x} >> 32) + ((${x} >> 31) & 1)`);
  const b = part("low part", [units], (x) => `(${x} & ${half / 2n - 1n}) - (${x} & ${half / 2n})`);
  const terms = isNarrow ? [units, times(units, units)] : [a, b, times(a, a), times(a, b), times(b, b)];
  const { scale } = digitsOf(type);
  const template: Template = (n, ...sums) =>
    `CASE WHEN ${n} > ${lost} THEN (${(isNarrow ? ofNarrow : ofHalves)(n, ...sums)}) / (${n} - ${lost}) / 1e${2 * scale} END`;
  const sums = terms.map((term) => sumExact(reduce, term));
  return lower(`variance ${lost} ${scale}`, [countOf(reduce, value), ...sums], types.float64, template, total);
}
