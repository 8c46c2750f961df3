// The types of a product's operands may call for 128 bits where the values in the files do not.
import { type DataType, decimal, isInteger } from "#lib/types/data-type.ts";
import { narrowPrecision } from "../functions/core/decimal.ts";
import { lower, total } from "../functions/core/lowering.ts";
import { digitsOf } from "../functions/core/numbers.ts";
import { columnsInAll } from "../plan/columns.ts";
import { argsOf, type Column, type Expr, mapArgs } from "../plan/expr.ts";
import { exactSum, widen, widenOperation } from "../plan/operations.ts";
import type { Aggregate, Plan } from "../plan/plan.ts";
import { type Ids, mapProgram } from "../plan/program.ts";
import { exprsOf, mapExprs, transformUp } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";

/** No value is further from 0. A file that understates this makes the kernel fail, since it checks for overflow. */
type Magnitudes = Map<Column["id"], number>;

interface Narrow {
  readonly expr: Expr;
  readonly magnitude: number;
}

const isWide = (type: DataType): boolean => type.kind === "decimal" && type.precision > narrowPrecision;

/** The same value in 64 bits, if it surely fits. Bounds are rounded, hence the margin. */
function narrowed(expr: Expr, magnitudes: Magnitudes): Narrow | undefined {
  if (expr.type.kind !== "decimal" && !isInteger(expr.type)) return undefined;
  const { scale } = digitsOf(expr.type);
  const fitting = (magnitude: number | undefined, make: (type: DataType) => Expr): Narrow | undefined =>
    magnitude !== undefined && scale <= narrowPrecision && 2 * magnitude < 10 ** (narrowPrecision - scale)
      ? { magnitude, expr: make(decimal(narrowPrecision, scale)) }
      : undefined;
  const inType = (value: Expr, type: DataType): Expr =>
    value.type.kind === "decimal" && !isWide(value.type) && value.type.scale === scale
      ? value
      : lower("narrow", [value], type, (sql) => sql, total);
  if (expr.kind !== "call") {
    const magnitude = expr.kind === "literal" ? Math.abs(Number(expr.value)) : undefined;
    return fitting(expr.kind === "column" ? magnitudes.get(expr.id) : magnitude, (type) => inType(expr, type));
  }
  const { name, user } = expr.operation;
  if (user || expr.type.kind !== "decimal" || !["*", "+", "-", widenOperation.name].includes(name)) return undefined;
  const [a, b] = expr.args.map((arg) => narrowed(arg, magnitudes));
  if (a && expr.args.length === 1) return fitting(a.magnitude, (type) => inType(a.expr, type));
  if (!a || !b || (name === "*" && digitsOf(a.expr.type).scale + digitsOf(b.expr.type).scale !== scale))
    return undefined;
  return fitting(name === "*" ? a.magnitude * b.magnitude : a.magnitude + b.magnitude, (type) =>
    lower(name, [a.expr, b.expr], type, (x, y) => `${x} ${name} ${y}`, total),
  );
}

function withNarrowParts(expr: Expr, magnitudes: Magnitudes): Expr {
  const isArithmetic = expr.kind === "call" && expr.args.length === 2 && isWide(expr.type);
  const narrow = isArithmetic ? narrowed(expr, magnitudes) : undefined;
  return narrow ? widen(narrow.expr, expr.type) : mapArgs(expr, (arg) => withNarrowParts(arg, magnitudes));
}

/** A sum has 38 digits anyway, so its argument need not be widened first. */
function summedNarrow(node: Aggregate, ids: Ids): Plan {
  const { input } = node;
  if (input.kind !== "compute") return node;
  const isSum = ({ reducer }: Aggregate["reductions"][number]): boolean => reducer === exactSum;
  const others = columnsInAll(exprsOf({ ...node, reductions: node.reductions.filter((each) => !isSum(each)) }));
  const narrow = new Map<Column["id"], Column>();
  const items = input.items.map((item) => {
    const [inner] = argsOf(item.expr, widenOperation) ?? [];
    const { type } = item.expr;
    if (inner?.type.kind !== "decimal" || type.kind !== "decimal" || inner.type.scale !== type.scale) return item;
    const isOnlySummed = node.reductions.every(({ order = [] }) => order.length === 0);
    if (!isOnlySummed || others.some(({ id }) => id === item.column.id)) return item;
    const column = ids.column(item.column.name, inner.type);
    narrow.set(item.column.id, column);
    return { column, expr: inner };
  });
  const reductions = node.reductions.map((reduction) => ({
    ...reduction,
    args: reduction.args.map((arg) => (arg.kind === "column" && narrow.get(arg.id)) || arg),
  }));
  return narrow.size > 0 ? { ...node, input: { ...input, items }, reductions } : node;
}

export const narrowDecimals: Pass = {
  name: "narrow-decimals",
  run(program, { ids }) {
    const magnitudes: Magnitudes = new Map();
    const note = ({ id }: Column, magnitude: number | undefined): unknown =>
      magnitude !== undefined && magnitudes.set(id, magnitude);
    const rewrite = (node: Plan): Plan => {
      if (node.kind === "scan") {
        for (const { column, field } of node.reads) {
          const { min, max } = node.statistics?.columns[field] ?? {};
          if (min !== undefined && max !== undefined) note(column, Math.max(Math.abs(min), Math.abs(max)));
        }
      }
      if (node.kind === "shared") for (const { column, source } of node.reads) note(column, magnitudes.get(source.id));
      if (node.kind === "aggregate") return summedNarrow(node, ids);
      if (node.kind !== "compute" && node.kind !== "filter") return node;
      for (const { column, expr } of node.kind === "compute" ? node.items : [])
        note(column, narrowed(expr, magnitudes)?.magnitude);
      return mapExprs(node, (expr) => withNarrowParts(expr, magnitudes));
    };
    return mapProgram(program, (plan) => transformUp(plan, rewrite));
  },
};
