// An array of several dimensions is an array of arrays, and its subscripts start at 1.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import {
  arrayOf,
  type DataType,
  dimensionsOf,
  firstSubscript,
  innermost,
  isHeldAsText,
  type SimpleKind,
  types,
  withInnermost,
} from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { eachOf } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { adopt, settle, unify } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { equatable } from "../core/keys.ts";
import { elementOf, letValue, mapItems } from "../core/lambda.ts";
import { isUntyped } from "../core/literals.ts";
import { castTo, lower, nullAware, type Template, total } from "../core/lowering.ts";
import { arrayOfItems, flattened } from "../core/nested.ts";
import { standardDecimal } from "../core/numbers.ts";
import { sqlAssign, sqlRules } from "./types.ts";

const isArray = ({ type }: Expr): boolean => type.kind === "array";
const isOpen = (expr: Expr): boolean => isUntyped(expr) || expr.type.kind === "null";

export function arrayConstructor(items: readonly Expr[]): Expr {
  return arrayOfItems(items, sqlRules);
}

/** A null or quoted array gets elements like those of its neighbour, which is an array or an element. */
export function asArray(array: Expr, neighbour?: Expr): Expr {
  if (isArray(array)) return array;
  if (!isOpen(array)) throw typeMismatch(`expected an array, but the value is ${typeName(array.type)}`);
  const element = neighbour && !isOpen(neighbour) ? innermost(neighbour.type) : types.text;
  // An element keeps its own length or digits.
  const roomy: DataType =
    element.kind === "text" && !element.enumeration
      ? types.text
      : element.kind === "decimal"
        ? standardDecimal
        : isHeldAsText(element)
          ? types[element.kind as SimpleKind]
          : element;
  return isUntyped(array) ? adopt(array, arrayOf(roomy), "sql") : convert(array, arrayOf(roomy), "sql");
}

/** An array and elements for it, of one type. */
export function withElements(what: string, written: Expr, ...elements: Expr[]): Expr[] {
  const array = asArray(written, elements[0]);
  const [sample = array, ...unified] = unify(
    [{ kind: "literal", type: elementOf(array), value: null }, ...elements],
    what,
    sqlRules,
  );
  return [convert(array, arrayOf(sample.type), "sql"), ...unified];
}

export function concatenated(left: Expr, right: Expr): Expr {
  if (firstSubscript(left.type) === 0) throw notSupported("appending to an int2vector");
  const arrays = [isOpen(left) ? asArray(left, right) : left, isOpen(right) ? asArray(right, left) : right];
  const dimensions = Math.max(...arrays.map(({ type }) => dimensionsOf(type)));
  const deepened = (array: Expr): Expr => {
    if (dimensionsOf(array.type) === dimensions) return array;
    const wrapped = (sql: string): string =>
      isArray(array) ? `CASE WHEN len(${sql}) > 0 THEN [${sql}] WHEN len(${sql}) = 0 THEN [] END` : `[${sql}]`;
    return lower("as a row", [array], arrayOf(array.type), wrapped, nullAware);
  };
  const [a = left, b = right] = unify(arrays.map(deepened), "||", sqlRules);
  const template: Template = (x, y) =>
    `CASE WHEN ${x} IS NOT NULL OR ${y} IS NOT NULL THEN list_concat(${x}, ${y}) END`;
  return lower("||", [a, b], a.type, template, nullAware);
}

function containment(symbol: string, left: Expr, right: Expr): Expr {
  const arrays = unify([asArray(left, right), asArray(right, left)].map(flattened), symbol, sqlRules).map(equatable);
  // The kernel skips a null, which in PostgreSQL no array contains.
  const holds: Template = (outer, inner) =>
    `CASE WHEN ${outer} IS NOT NULL THEN list_has_all(${outer}, ${inner}) AND list_count(${inner}) = len(${inner}) END`;
  const template: Template = (a, b) =>
    symbol === "&&" ? `list_has_any(${a}, ${b})` : symbol === "@>" ? holds(a, b) : holds(b, a);
  return lower(symbol, arrays, types.boolean, template, total);
}

function subscript(array: Expr, written: Expr): Expr {
  const index = sqlAssign(written, types.int64);
  return firstSubscript(array.type) === 1
    ? index
    : lower(
        "from 0",
        [index],
        types.int64,
        (at) => `CASE WHEN ${at} < ${2 ** 31} THEN ${at} + 1 ELSE ${at} END`,
        total,
      );
}

function element(array: Expr, index: Expr): Expr {
  return lower(
    "[]",
    [array, subscript(array, index)],
    elementOf(array),
    (list, at) => `CASE WHEN ${at} > 0 THEN (${list})[${at}] END`,
    total,
  );
}

/** A lower and an upper bound for each dimension. Where nothing is left in one, the whole is empty. */
function slice(array: Expr, bounds: readonly Expr[]): Expr {
  const cut = (list: string, [from, to, ...rest]: readonly string[], type: DataType): string => {
    if (type.kind !== "array") return "[]";
    const part = `(${list})[greatest(${from}, 1):greatest(${to}, 0)]`;
    if (rest.length === 0) return part;
    if (type.element.kind !== "array") return `${part}[1:0]`;
    return `list_filter(${eachOf(part, (inner) => cut(inner, rest, type.element))}, lambda kept: len(kept) > 0)`;
  };
  const template: Template = (list, ...sqls) =>
    `CASE WHEN ${sqls.map((sql) => `${sql} IS NOT NULL`).join(" AND ")} THEN ${cut(list, sqls, array.type)} END`;
  return lower(
    "[:]",
    [array, ...bounds.map((bound) => subscript(array, bound))],
    arrayOf(elementOf(array)),
    template,
    total,
  );
}

export function arrayOperator(symbol: string, operands: readonly Expr[]): Expr | undefined {
  const [left, right] = operands;
  // As in PostgreSQL, a subscript too many finds nothing.
  const isElement = left?.kind === "call" && left.operation.name === "[]" && !/array|map|json/.test(left.type.kind);
  if (symbol === "[]" && isElement) return lower("[]", [left], left.type, () => castTo("NULL", left.type), total);
  if (!left || !right || !operands.slice(0, 2).some(isArray)) return undefined;
  if (symbol === "||") return concatenated(left, right);
  if (/^(?:@>|<@|&&)$/.test(symbol)) return containment(symbol, left, right);
  if (!isArray(left)) return undefined;
  return symbol === "[]" ? element(left, right) : symbol === "[:]" ? slice(left, operands.slice(1)) : undefined;
}

/** `value op ANY (array)` or ALL, with SQL's three truth values. */
export function quantified(
  symbol: string,
  all: boolean,
  value: Expr,
  written: Expr,
  operator: (symbol: string, operands: readonly Expr[]) => Expr,
): Expr {
  const array = flattened(asArray(written, value));
  const items = array.kind === "call" && array.operation.name === "array" ? array.args : [];
  // As a list, the optimiser and the scans can use it.
  if (items.length > 0 && symbol === (all ? "<>" : "=")) return operator(all ? "NOT IN" : "IN", [value, ...items]);
  const typed =
    elementOf(array).kind === "null"
      ? convert(array, withInnermost(array.type, settle(value, "sql").type), "sql")
      : array;
  const truths = letValue(value, (same) =>
    mapItems(typed, (item) => sqlAssign(operator(symbol, [same, item]), types.boolean)),
  );
  const template: Template = (list) =>
    `CASE WHEN list_contains(${list}, ${!all}) THEN ${!all} WHEN list_count(${list}) = len(${list}) THEN ${all} END`;
  return lower(all ? "all" : "any", [truths], types.boolean, template, total);
}
