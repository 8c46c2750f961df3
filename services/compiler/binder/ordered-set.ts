// SQL's aggregates with WITHIN GROUP, which are built from ordinary ones.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { arrayOf, type DataType, isNumeric, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { equatable, hasSpellings, keyed, unkeyed } from "../functions/core/keys.ts";
import { filterItems, letValue, mapItems } from "../functions/core/lambda.ts";
import { isUntyped } from "../functions/core/literals.ts";
import { type Check, lower, message, nullAware, type Template, total } from "../functions/core/lowering.ts";
import { recordField, recordOf } from "../functions/core/nested.ts";
import type { Library } from "../functions/library.ts";
import { columnsInAll } from "../plan/columns.ts";
import { type Expr, literal, type Reducer, trueLiteral } from "../plan/expr.ts";
import { caseWhen, coalesce, count, isNull, kernelReducer, not } from "../plan/operations.ts";
import type { Ordering } from "./reductions.ts";

export interface OrderedSetCall {
  /** The arguments before WITHIN GROUP, which have one value for a group. */
  readonly direct: readonly Expr[];
  readonly order: readonly Ordering[];
  readonly library: Library;
  reduce(reducer: Reducer, args: readonly Expr[], type: DataType, more?: { distinct: boolean }): Expr;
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
    const given = convert(expr, library);
    const value = keyed(given);
    const sorted = reduce(sortedValues(descending), [value], arrayOf(value.type));
    const size = reduce(count, [value], types.int64);
    const at = (fraction: Expr): Expr => {
      const checks = (share: string): Check[] => [
        [`NOT ${share} BETWEEN 0 AND 1`, outOfRange, message`the percentile ${share} is not between 0 and 1`],
      ];
      const share = library.assign(fraction, types.float64);
      const picked = pick(
        sorted,
        size,
        lower("fraction", [share], types.float64, (sql) => sql, { checks }),
        library,
      );
      return unkeyed(picked, given.type);
    };
    const asked = present(direct[0]);
    const isListed = isUntyped(asked) && asked.value?.startsWith("{");
    const fractions = isListed ? library.assign(asked, arrayOf(types.float64)) : asked;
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
  if (isNumeric(type) || type.kind === "bignumeric") return library.assign(value, types.float64);
  if (type.kind === "interval" || type.kind === "time") return library.assign(value, types.interval);
  throw typeMismatch(`percentile_cont cannot interpolate ${typeName(type)}`).hinting("use percentile_disc");
}

/** Whether a row with these keys sorts before the hypothetical one; `tie` where they are peers. */
function precedes({ direct, order, library }: OrderedSetCall, keys: readonly Expr[], tie: boolean): Expr {
  const arms = order.map(({ descending, nullsFirst }, at): [Expr, Expr] => {
    const [key, value] = [present(keys[at]), present(direct[at])];
    const byNulls = isNull(nullsFirst ? key : library.settle(value));
    const differs = not(library.operator("IS NOT DISTINCT FROM", [key, value]));
    return [differs, coalesce(library.operator(descending ? ">" : "<", [key, value]), byNulls)];
  });
  return caseWhen(arms, literal(tie, types.boolean));
}

const listed = kernelReducer("list");

function rowsBefore(call: OrderedSetCall, counted: "rows" | "rows and peers" | "distinct rows"): Expr {
  const { direct, order, reduce } = call;
  if (direct.length !== order.length)
    throw typeMismatch(`there are ${direct.length} value(s) for ${order.length} key(s)`);
  const [tie, distinct] = [counted === "rows and peers", counted === "distinct rows"];
  const keys = order.map(({ expr }) => equatable(expr));
  const row = recordOf(keys.map((key, at) => [`f${at}`, key]));
  if (columnsInAll(direct).length === 0) {
    const value = distinct ? row : trueLiteral;
    return reduce(count, [caseWhen([[precedes(call, keys, tie), value]], literal(null, value.type))], types.int64, {
      distinct,
    });
  }
  // A group's keys are known only once it is formed, so its rows must wait until then.
  const rows = reduce(listed, [row], arrayOf(row.type), { distinct });
  const before = filterItems(rows, (each) =>
    precedes(
      call,
      keys.map((_, at) => recordField(each, `f${at}`)),
      tie,
    ),
  );
  return lower("rows before", [before], types.int64, (list) => `COALESCE(len(${list}), 0)`, nullAware);
}

function place(before: Expr): Expr {
  return lower("place", [before], types.int64, (rows) => `${rows} + 1`, total);
}

function share(name: string, before: Expr, { reduce }: OrderedSetCall, template: Template): Expr {
  return lower(name, [before, reduce(count, [], types.int64)], types.float64, template, total);
}

function discrete(sorted: Expr, size: Expr, fraction: Expr): Expr {
  return elementAt("percentile", [sorted, size, fraction], (n, share) => `greatest(1, ceil(${share} * ${n}))`);
}

export const orderedSetFunctions: ReadonlyMap<string, (call: OrderedSetCall) => Expr> = new Map(
  Object.entries<(call: OrderedSetCall) => Expr>({
    percentile_cont: percentile("percentile_cont", continuous, interpolated),
    percentile_disc: percentile("percentile_disc", (value) => value, discrete),
    // Among equally frequent values the kernel takes the first that it meets.
    mode(call) {
      const { expr, descending } = onlyKey(call, "mode", 0);
      const value = keyed(expr);
      const sorted = call.reduce(sortedValues(descending), [value], arrayOf(value.type));
      const commonest = (list: string, keys: string): string => `${list}[list_position(${keys}, list_mode(${keys}))]`;
      const keys = mapItems(sorted, (key) => equatable(unkeyed(key, expr.type)));
      const mode = hasSpellings(expr.type)
        ? lower("mode", [sorted, keys], value.type, commonest, total)
        : lower("mode", [sorted], value.type, (list) => `list_mode(${list})`, total);
      return unkeyed(mode, expr.type);
    },
    rank: (call) => place(rowsBefore(call, "rows")),
    dense_rank: (call) => place(rowsBefore(call, "distinct rows")),
    percent_rank: (call) =>
      share("percent_rank", rowsBefore(call, "rows"), call, (n, all) => `${n} / greatest(${all}, 1)`),
    cume_dist: (call) =>
      share("cume_dist", rowsBefore(call, "rows and peers"), call, (n, all) => `(${n} + 1) / (${all} + 1)`),
  }),
);
