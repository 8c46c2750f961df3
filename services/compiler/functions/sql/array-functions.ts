import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue, nullValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, once } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, dimensionsOf, firstSubscript, types, withInnermost } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import { exprSql } from "../../emit/expr-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { settle } from "../core/coercion.ts";
import { convert, mapElements } from "../core/conversions.ts";
import { comparesByKey, equatable, sortable } from "../core/keys.ts";
import { elementOf } from "../core/lambda.ts";
import { isUntyped } from "../core/literals.ts";
import { checked, lower, lowerPlain, message, nullAware, type Template, total } from "../core/lowering.ts";
import { flattened } from "../core/nested.ts";
import { type Row, rule } from "../core/overloads.ts";
import { asArray, concatenated, withElements } from "./array-operators.ts";
import { printed } from "./text-functions.ts";

function arrayToString(written: Expr, ...rest: Expr[]): Expr {
  const array = flattened(asArray(written));
  const template: Template = (list, between, filler) => {
    const items = filler ? eachOf(list, (item) => `COALESCE(${item}, ${filler})`) : list;
    return `CASE WHEN ${between} IS NOT NULL THEN ${joined(items, between)} END`;
  };
  return lower(
    "array_to_string",
    [mapElements(array, elementOf(array), printed), ...rest],
    types.text,
    template,
    nullAware,
  );
}

/** The length that all of a list's arrays have. */
function sharedLength(arrays: string): string {
  return once(
    eachOf(arrays, (inner) => `len(${inner})`),
    (lengths) =>
      checked(
        [[`list_min(${lengths}) <> list_max(${lengths})`, invalidValue, "'the inner arrays differ in length'"]],
        `list_max(${lengths})`,
      ),
  );
}

/** A function of the lengths of an array's dimensions. An array without elements has none, and gives null. */
function ofLengths(
  signature: string,
  type: DataType,
  body: (lengths: string[], dimension: string, first: number) => string,
): Row {
  return rule(signature, (array, ...rest) => {
    const dimensions = dimensionsOf(array.type);
    const template: Template = (list, dimension) => {
      const levels = Array.from(
        { length: dimensions },
        (_, depth) => `${"flatten(".repeat(depth)}${list}${")".repeat(depth)}`,
      );
      const lengths = [`len(${list})`, ...levels.slice(0, -1).map(sharedLength)];
      return `CASE WHEN len(${levels.at(-1)}) > 0 THEN ${body(lengths, dimension, firstSubscript(array.type))} END`;
    };
    return lower(signature, [array, ...rest], type, template, { total: dimensions === 1 });
  });
}

const lengthOf = (lengths: string[], dimension: string): string =>
  `CASE ${lengths.map((length, at) => `WHEN ${dimension} = ${at + 1} THEN ${length}`).join(" ")} END`;

/** A function of an array and an element that it may hold, where null equals null. */
function ofElements(
  signature: string,
  result: (array: DataType) => DataType,
  body: (element: DataType) => Template,
): Row {
  const form: Row = rule(signature, (array, element, ...rest) => {
    const typed = withElements(form.name, array, element);
    const template = body(typed[1]?.type ?? types.null);
    return lower(form.name, [...typed, ...rest], result(typed[0]?.type ?? types.null), template, {
      strict: false,
      total: rest.length === 0,
    });
  });
  return form;
}

const same = (type: DataType): DataType => type;

function where(list: string, keep: (item: string) => string): string {
  const item = lambdaName();
  return `list_filter(${list}, lambda ${item}: ${keep(item)})`;
}

/** SQL for a key of the value that some SQL gives. */
const keySql = (key: (value: Expr) => Expr, type: DataType, sql: string): string =>
  comparesByKey(type) ? exprSql(key(lowerPlain("element", [], type, () => sql, total))) : sql;

const isSame = (type: DataType, ...pair: [string, string]): string =>
  pair.map((sql) => keySql(equatable, type, sql)).join(" IS NOT DISTINCT FROM ");

const positions =
  (type: DataType) =>
  (list: string, value: string, from = "1"): string =>
    where(`range(greatest(${from}, 1), len(${list}) + 1)`, (at) => isSame(type, `${list}[${at}]`, value));

const maxFill = 2 ** 27;

function fill(value: Expr, lengths: Expr, lowerBounds?: Expr): Expr {
  const written = (array: Expr): readonly Expr[] | undefined =>
    array.kind === "call" && array.operation.name === "array" ? array.args : undefined;
  const counts = written(lengths);
  if (!counts) throw notSupported("array_fill with lengths that are not written out");
  if (lowerBounds && !written(lowerBounds)?.every((bound) => bound.kind === "literal" && bound.value === "1"))
    throw notSupported("an array whose subscripts do not start at 1");
  const element = settle(value, "sql");
  const size = (sqls: readonly string[]): string => sqls.map((count) => `CAST(${count} AS DOUBLE)`).join(" * ") || "0";
  const template: Template = (item, ...sqls) =>
    `CASE WHEN ${size(sqls)} > 0 THEN ${sqls.reduceRight((inner, count) => `repeat([${inner}], ${count})`, sqls.length > 0 ? item : "NULL")} ELSE [] END`;
  const type = counts.slice(1).reduce(arrayOf, arrayOf(element.type));
  return lower("array_fill", [element, ...counts], type, template, {
    strict: false,
    checks: (_, ...sqls) => [
      [
        `NOT COALESCE(${size(sqls)} BETWEEN 0 AND ${maxFill}, false)`,
        outOfRange,
        `'array_fill makes 0 to ${maxFill} elements'`,
      ],
    ],
  });
}

function trim(array: Expr, count: Expr): Expr {
  return lower("trim_array", [array, count], array.type, (list, n) => `${list}[1:len(${list}) - ${n}]`, {
    checks: (list, n) => [
      [`${n} NOT BETWEEN 0 AND len(${list})`, outOfRange, message`the array has no ${n} elements to trim`],
    ],
  });
}

function bucketAmong(value: Expr, thresholds: Expr): Expr {
  const typed = withElements("width_bucket", thresholds, value);
  const key = (sql: string): string => keySql(sortable, typed[1]?.type ?? types.null, sql);
  const template: Template = (list, x) =>
    `CASE WHEN ${x} IS NOT NULL THEN len(${where(list, (bound) => `${key(bound)} <= ${key(x)}`)}) END`;
  return lower("width_bucket", typed, types.int32, template, {
    checks: (list) => [[`list_count(${list}) < len(${list})`, nullValue, "'a threshold of width_bucket is null'"]],
  });
}

function replace(written: Expr, ...values: Expr[]): Expr {
  const array = asArray(
    written,
    values.find((value) => !isUntyped(value)),
  );
  const [flat = array, ...typed] = withElements("array_replace", flattened(array), ...values);
  const type = withInnermost(array.type, elementOf(flat));
  const replaced = (sql: string, of: DataType, from: string, to: string): string =>
    of.kind === "array"
      ? eachOf(sql, (item) => replaced(item, of.element, from, to))
      : `CASE WHEN ${isSame(of, sql, from)} THEN ${to} ELSE ${sql} END`;
  return lower(
    "array_replace",
    [convert(array, type, "sql"), ...typed],
    type,
    (list, from, to) => replaced(list, type, from, to),
    nullAware,
  );
}

export const arrayFunctions: readonly Row[] = [
  rule("cardinality(array)", (array) =>
    lower("cardinality", [flattened(array)], types.int32, (list) => `len(${list})`, total),
  ),
  ofLengths("array_length(array, int64)", types.int32, lengthOf),
  ofLengths(
    "array_upper(array, int64)",
    types.int32,
    (lengths, dimension, first) => `${lengthOf(lengths, dimension)} + ${first} - 1`,
  ),
  ofLengths(
    "array_lower(array, int64)",
    types.int32,
    (lengths, dimension, first) => `CASE WHEN ${dimension} BETWEEN 1 AND ${lengths.length} THEN ${first} END`,
  ),
  ofLengths("array_ndims(array)", types.int32, (lengths) => String(lengths.length)),
  ofLengths("array_dims(array)", types.text, (lengths, _, first) =>
    lengths.map((length) => `'[${first}:' || (${length} + ${first} - 1) || ']'`).join(" || "),
  ),
  rule("array_to_string(anyarray, text, text?)", arrayToString),
  rule("array_cat(anyarray, anyarray)", concatenated),
  ofElements("array_append(anyarray, any)", same, () => (list, item) => `list_concat(${list}, [${item}])`),
  rule("array_prepend(any, anyarray)", (item, array) => {
    const typed = withElements("array_prepend", array, item);
    return lower(
      "array_prepend",
      typed,
      typed[0]?.type ?? types.null,
      (list, first) => `list_concat([${first}], ${list})`,
      nullAware,
    );
  }),
  ofElements(
    "array_remove(anyarray, any)",
    same,
    (type) => (list, value) => where(list, (item) => `NOT (${isSame(type, item, value)})`),
  ),
  rule("array_replace(anyarray, any, any)", replace),
  ofElements(
    "array_position(anyarray, any, int64?)",
    () => types.int32,
    (type) => (list, value, from) =>
      checked(
        from ? [[`${from} IS NULL AND len(${list}) > 0`, nullValue, "'array_position cannot start from null'"]] : [],
        `${positions(type)(list, value, from)}[1]`,
      ),
  ),
  ofElements("array_positions(anyarray, any)", () => arrayOf(types.int32), positions),
  rule("array_fill(any, int32[], int32[]?)", fill),
  rule("trim_array(array, int64)", trim),
  rule("width_bucket(any, anyarray)", bucketAmong),
];
