// SQL's aggregates with WITHIN GROUP, which are built from ordinary ones.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { arrayOf, type DataType, isNumeric, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { letValue, mapItems } from "../functions/core/lambda.ts";
import { isUntyped } from "../functions/core/literals.ts";
import { type Check, lower, message, total } from "../functions/core/lowering.ts";
import { recordOf } from "../functions/core/nested.ts";
import type { Library } from "../functions/library.ts";
import { columnsInAll } from "../plan/columns.ts";
import { type Expr, falseLiteral, literal, type Reducer, trueLiteral } from "../plan/expr.ts";
import { caseWhen, coalesce, count, isNull, not } from "../plan/operations.ts";
import type { Ordering } from "./reductions.ts";

export interface OrderedSetCall {
  /** The arguments before WITHIN GROUP, which have one value for a group. */
  readonly direct: readonly Expr[];
  readonly order: readonly Ordering[];
  readonly library: Library;
  reduce(reducer: Reducer, args: readonly Expr[], type: DataType, more?: { distinct?: true }): Expr;
}

function onlyKey({ direct, order: [key, second] }: OrderedSetCall, name: string, arity: number): Ordering {
  if (!key || second) throw invalidQuery(`${name} orders by one key`);
  if (direct.length !== arity) throw typeMismatch(`${name} takes ${arity} argument(s) before WITHIN GROUP`);
  return key;
}

function sortedValues(descending: boolean): Reducer {
  const direction = descending ? "DESC" : "ASC";
  return {
    name: `sorted ${direction.toLowerCase()}`,
    emit: (args, apply) => `list_sort(${apply("list", args)}, '${direction}', 'NULLS LAST')`,
  };
}

/** `pick` is given the sorted values, how many are not null, and one fraction. */
function percentile(
  name: string,
  convert: (value: Expr, library: Library) => Expr,
  pick: (sorted: Expr, size: Expr, fraction: Expr, library: Library) => Expr,
): (call: OrderedSetCall) => Expr {
  return (call) => {
    const { direct, library, reduce } = call;
    const { expr, descending } = onlyKey(call, name, 1);
    const value = convert(expr, library);
    const sorted = reduce(sortedValues(descending), [value], arrayOf(value.type));
    const size = reduce(count, [value], types.int64);
    const at = (fraction: Expr): Expr => {
      const checks = (share: string): Check[] => [
        [`NOT ${share} BETWEEN 0 AND 1`, outOfRange, message`the percentile ${share} is not between 0 and 1`],
      ];
      const share = library.assign(fraction, types.float64);
      return pick(
        sorted,
        size,
        lower("fraction", [share], types.float64, (sql) => sql, { checks }),
        library,
      );
    };
    const given = present(direct[0]);
    const isListed = given.kind === "literal" && isUntyped(given) && given.value?.startsWith("{");
    const fractions = isListed ? library.assign(given, arrayOf(types.float64)) : given;
    const each = (part: Expr): Expr => (part.type.kind === "array" ? mapItems(part, each) : at(part));
    if (fractions.type.kind !== "array") return at(fractions);
    const all = each(fractions);
    return caseWhen([[library.operator(">", [size, literal(0, types.int64)]), all]], literal(null, all.type));
  };
}

function elementAt(name: string, args: readonly Expr[], index: (size: string, fraction: string) => string): Expr {
  const { type } = present(args[0]);
  const template = (sorted: string, size: string, fraction: string): string =>
    `CASE WHEN ${fraction} IS NOT NULL AND ${size} > 0 THEN ${sorted}[CAST(${index(size, fraction)} AS BIGINT)] END`;
  return lower(name, args, present(type.kind === "array" ? type.element : undefined), template, total);
}

function interpolated(sorted: Expr, size: Expr, fraction: Expr, library: Library): Expr {
  const [below, above] = ["floor", "ceil"].map((round) =>
    elementAt(`${round} value`, [sorted, size, fraction], (n, share) => `${round}(${share} * (${n} - 1)) + 1`),
  );
  const weight = lower("weight", [size, fraction], types.float64, (n, share) => `(${share} * (${n} - 1)) % 1`, total);
  return letValue(present(below), (low) => {
    const step = library.operator("*", [library.operator("-", [present(above), low]), weight]);
    const isExact = library.operator("=", [weight, literal(0, types.float64)]);
    return caseWhen([[isExact, low]], library.operator("+", [low, step]));
  });
}

function continuous(value: Expr, library: Library): Expr {
  const { type } = value;
  if (isNumeric(type)) return library.assign(value, types.float64);
  if (type.kind === "interval" || type.kind === "time") return library.assign(value, types.interval);
  throw typeMismatch(`percentile_cont cannot interpolate ${typeName(type)}`).hinting("use percentile_disc");
}

/** Whether a row sorts before the hypothetical one; `tie` where they are peers. */
function precedes({ direct, order, library }: OrderedSetCall, tie: Expr): Expr {
  if (direct.length !== order.length)
    throw typeMismatch(`there are ${direct.length} value(s) for ${order.length} key(s)`);
  if (columnsInAll(direct).length > 0) throw notSupported("a column in a hypothetical row");
  const arms = order.map(({ expr, descending, nullsFirst }, at): [Expr, Expr] => {
    const value = present(direct[at]);
    const byNulls = isNull(nullsFirst ? expr : library.settle(value));
    const differs = not(library.operator("IS NOT DISTINCT FROM", [expr, value]));
    return [differs, coalesce(library.operator(descending ? ">" : "<", [expr, value]), byNulls)];
  });
  return caseWhen(arms, tie);
}

function countWhere({ reduce }: OrderedSetCall, condition: Expr, distinctOf?: Expr): Expr {
  const counted = distinctOf ?? trueLiteral;
  const value = caseWhen([[condition, counted]], literal(null, counted.type));
  return reduce(count, [value], types.int64, distinctOf && { distinct: true });
}

function fromCounts(
  name: string,
  counts: readonly Expr[],
  type: DataType,
  template: (...sqls: string[]) => string,
): Expr {
  return lower(name, counts, type, template, total);
}

const next = (rows: Expr): Expr => fromCounts("next", [rows], types.int64, (n) => `${n} + 1`);
const allRows = (call: OrderedSetCall): Expr => call.reduce(count, [], types.int64);

export const orderedSetFunctions: ReadonlyMap<string, (call: OrderedSetCall) => Expr> = new Map(
  Object.entries<(call: OrderedSetCall) => Expr>({
    percentile_cont: percentile("percentile_cont", continuous, interpolated),
    percentile_disc: percentile(
      "percentile_disc",
      (value) => value,
      (...args) =>
        elementAt("percentile", [args[0], args[1], args[2]], (n, share) => `greatest(1, ceil(${share} * ${n}))`),
    ),
    // Among equally frequent values the kernel takes the first that it meets.
    mode(call) {
      const { expr, descending } = onlyKey(call, "mode", 0);
      const sorted = call.reduce(sortedValues(descending), [expr], arrayOf(expr.type));
      return lower("mode", [sorted], expr.type, (list) => `list_mode(${list})`, total);
    },
    rank: (call) => next(countWhere(call, precedes(call, falseLiteral))),
    dense_rank: (call) =>
      next(
        countWhere(call, precedes(call, falseLiteral), recordOf(call.order.map(({ expr }, at) => [`f${at}`, expr]))),
      ),
    percent_rank: (call) =>
      fromCounts(
        "percent_rank",
        [countWhere(call, precedes(call, falseLiteral)), allRows(call)],
        types.float64,
        (before, all) => `${before} / greatest(${all}, 1)`,
      ),
    cume_dist: (call) =>
      fromCounts(
        "cume_dist",
        [countWhere(call, precedes(call, trueLiteral)), allRows(call)],
        types.float64,
        (upTo, all) => `(${upTo} + 1) / (${all} + 1)`,
      ),
  }),
);
