import { expect, test } from "vitest";
import { decimal, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { printText } from "#lib/types/print-text.ts";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { aliasOf, exprSql } from "../emit/expr-sql.ts";
import { literal } from "../plan/expr.ts";
import { column, libraries } from "./testing/expressions.ts";

const query = useKernel();
const plainly = (name, args) => `${name}(${args.join(", ")})`;

/** The printed result over these values in one step and, if every reducer merges, in two. */
async function reduceValues(dialect, name, type, values, extra) {
  const input = column(type);
  const definition = libraries[dialect].aggregates.get(name);
  const reductions = [];
  const result = definition.build(extra(input), (reducer, args, resultType) => {
    reductions.push({ reducer, args: args.map(exprSql), output: column(resultType) });
    return reductions.at(-1).output;
  });
  const listed = values.map((value) => (value === null ? "NULL" : `'${value}'`));
  const source = `unnest([${listed}]::${kernelType(type)}[]) WITH ORDINALITY t(${aliasOf(input)}, position)`;
  const select = (emit) => reductions.map((each) => `${emit(each)} AS ${aliasOf(each.output)}`).join(", ");
  const over = definition.use === "window" ? " OVER (ORDER BY position)" : "";
  const whole = select(({ reducer, args, output }) =>
    reducer.emit(args, (...call) => plainly(...call) + over, output.type),
  );
  const merged = () => select(({ reducer, output }) => reducer.merge().emit([aliasOf(output)], plainly, output.type));
  const plans = [`SELECT ${whole} FROM ${source}`];
  if (reductions.every(({ reducer }) => reducer.merge))
    plans.push(`SELECT ${merged()} FROM (${plans[0]} GROUP BY position % 2)`);
  const typed = [result, ...reductions.map(({ output }) => output)]
    .map((expr) => `typeof(${exprSql(expr)}) = typeof(NULL::${kernelType(expr.type)})`)
    .join(" AND ");
  const outcomes = [];
  for (const plan of plans) {
    const rows = await query(`SELECT ${printText(exprSql(result), result.type, dialect)}, ${typed} FROM (${plan})`);
    expect(rows.every((row) => row[1])).toBe(true);
    outcomes.push(rows.map(([text]) => text ?? "null").join(" "));
  }
  return outcomes;
}

const [int, long, double, text, money] = [types.int32, types.int64, types.float64, types.text, decimal(15, 2)];
const biggest = "9223372036854775807";
const alone = (x) => [x];
const none = () => [];
const two = literal(2, int);

const windows = [
  ["row_number", int, [5, 6], "1 2", none],
  ["rank", int, [5, 6], "1 2", none],
  ["dense_rank", int, [5, 6], "1 2", none],
  ["ntile", int, [5, 6, 7], "1 1 2", () => [two]],
  ["percent_rank", int, [5, 6, 7], "0 0.5 1", none],
  ["cume_dist", int, [5, 6], "0.5 1", none],
  ["lag", int, [5, 6], "null 5"],
  ["lead", long, [5, 6, 7], "7 2 2", (x) => [x, two, two]],
  ["first_value", text, ["a", "b"], "a a"],
  ["last_value", text, ["a", "b"], "a b"],
  ["count", int, [1, null], "1"],
  ["count", int, [], "0", none],
  ["min", text, ["a", "B"], "B"],
  ["max", money, [1.5, null], "1.50"],
  ["any_value", int, [null, 1], "1"],
  ["array_agg", int, [1, null], "{1,NULL}"],
];

const cases = {
  sql: [
    ...windows,
    ["nth_value", int, [5, 6], "null 6", (x) => [x, two]],
    ["sum", int, [2147483647, 1, null], "2147483648"],
    ["sum", long, [biggest, biggest, 1], "18446744073709551615"],
    ["sum", money, [], "null"],
    ["sum", types.float32, [0.5, 0.25], "0.75"],
    ["sum", double, [0.5, 0.25], "0.75"],
    ["sum", types.interval, ["1 month -3 days", "-2 months 25:00:00", "-00:00:01"], "-1 mons -3 days +24:59:59"],
    ["avg", int, [1, 2, 2, null], "1.6666666666666667"],
    ["avg", int, [], "null"],
    ["avg", long, [biggest, biggest], `${biggest}.0000000000000000`],
    ["avg", money, ["-0.01", 0, 0], "-0.0033333333333333"],
    ["avg", double, [1, 2], "1.5"],
    ["avg", double, [], "null"],
    ["avg", types.interval, ["1 day", "2 days"], "1 day 12:00:00"],
    ["bool_and", types.boolean, [true, false], "false"],
    ["every", types.boolean, [true, null], "true"],
    ["bool_or", types.boolean, [true, false], "true"],
    ["bit_and", int, [6, 3], "2"],
    ["bit_or", types.int16, [6, 3], "7"],
    ["stddev", int, [1, 3, 5], "2"],
    ["stddev_samp", int, [1], "null"],
    ["stddev_pop", money, [1, 3], "1"],
    ["variance", double, [1e9 + 1, 1e9 + 3], "2"],
    ["var_samp", int, [1, 3], "2"],
    ["var_pop", int, [1, 3], "1"],
    ["covar_samp", int, [1, 3], "2", (x) => [x, x]],
    ["covar_pop", int, [1, 3], "1", (x) => [x, x]],
    ["corr", int, [1, 1], "null", (x) => [x, x]],
    ["corr", double, [1, 2, 4, null], "1", (x) => [x, x]],
    ["var_pop", double, [1, "inf", 3], "NaN"],
    ["var_samp", double, [1e9 + 1, 1e9 + 3, 1e9 + 5, null], "4"],
    ...Object.entries({ count: 2, avgx: 2, avgy: 2, sxx: 2, syy: 2, sxy: 2, slope: 1, intercept: 0, r2: 1 }).map(
      ([name, value]) => [`regr_${name}`, int, [1, null, 3], String(value), (x) => [x, x]],
    ),
    ["bit_xor", int, [6, 3, 1], "4"],
    ["json_agg", text, ["b", null], '["b", null]'],
    ["jsonb_agg", money, [1.5], "[1.50]"],
    ["json_object_agg", int, [10, 9], '{ "10" : 10, "9" : 9 }', (x) => [x, x]],
    ["jsonb_object_agg", int, [10, 9], '{"9": 9, "10": 10}', (x) => [x, x]],
    ["string_agg", text, ["a", null, "b"], "abb", (x) => [x, x]],
    ["string_agg", text, ["a", null, "b"], "a'b", (x) => [x, literal("'", text)]],
  ],
  scope: [
    ...windows.map(([name, ...rest]) => [name.toUpperCase(), ...rest]),
    ["COUNTIF", types.boolean, [true, false, null], "1"],
    ["SUM", long, [biggest, -5, 1], "9223372036854775803"],
    ["SUM", types.uint64, [1, 2], "3"],
    ["SUM", types.float32, [0.5], "0.5"],
    ["SUM", money, [1.5, 1], "2.50"],
    ["AVG", int, [-1, -2], "-1"],
    ["AVG", long, [biggest, biggest], biggest],
    ["AVG", int, [], "null"],
    ["AVG", types.uint64, [1, 2], "1.5"],
    ["AVG", money, [1, 2], "1.5"],
    ["VAR", int, [1, 3], "2"],
    ["VARP", money, [1, 3], "1"],
    ["STDEV", double, [1, 3, 5], "2"],
    ["STDEVP", int, [1, 3], "1"],
    ["MAP_AGG", text, ["b", "a"], "{a=2,b=2}", (x) => [x, two]],
    ["PERCENTILE_CONT", int, [1, 2], "1.75", (x) => [literal(0.25, double), x, literal(true, types.boolean)]],
    ["PERCENTILE_DISC", int, [1, 2], "1", (x) => [literal(0.5, double), x, literal(false, types.boolean)]],
    ["PERCENTILE_DISC", int, [1, 2], "2", (x) => [literal(0.5, double), x, literal(true, types.boolean)]],
    ["PERCENTILE_DISC", int, [1, 2], "2", (x) => [literal(0, double), x, literal(true, types.boolean)]],
    ["ARGMAX", int, [1, null, 3, 2], "3", (x) => [x, x]],
    ["FIRST", int, [null, 1], "null"],
    ["LAST", int, [2, 1], "1"],
    ["LIST", int, [1, null], "{1,NULL}"],
  ],
};

for (const [dialect, rows] of Object.entries(cases)) {
  test.each(rows)(`${dialect}: %s of %j %j is %s`, async (name, type, values, expected, extra = alone) => {
    expect(new Set(await reduceValues(dialect, name, type, values, extra))).toEqual(new Set([expected]));
  });

  test(`every aggregate of ${dialect} has a case`, () => {
    expect(new Set(rows.map(([name]) => name))).toEqual(new Set(libraries[dialect].aggregates.keys()));
  });
}

test("averages merge, so that they can be computed in parts", async () => {
  expect(await reduceValues("sql", "avg", money, [1, 2], alone)).toHaveLength(2);
});
