// Calls of functions that give rows, in FROM and in the select list. Several at one level advance in step.

import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { lambdaName } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { kernel } from "../functions/core/lowering.ts";
import { recordField } from "../functions/core/nested.ts";
import { inSession } from "../functions/core/session.ts";
import { seriesOf } from "../functions/sql/series.ts";
import { sqlSetFunctions } from "../functions/sql/set-functions.ts";
import { columnSet, columnsInAll, mentionsAny } from "../plan/columns.ts";
import { type Column, call, type Expr, exprKey, literal, type Operation } from "../plan/expr.ts";
import { type Computed, compute, type Plan, singleRow } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import type { CallExpression } from "../syntax/ast.ts";
import { type Binding, blaming } from "./context.ts";
import type { ExprContext } from "./expression.ts";
import { bindSqlArguments } from "./sql-values.ts";

export interface SetCall {
  /** Its arguments, each computed once for an input row. */
  readonly inputs: readonly Computed[];
  /** An array over those. */
  readonly list: Expr;
  readonly element: Column;
}

export function givesRows({ name }: CallExpression, { library, modules }: Binding): boolean {
  return library.dialect === "sql" && sqlSetFunctions.has(name.text) && !modules.find(name);
}

export function setCall(name: string, args: readonly Expr[], ids: Ids): SetCall {
  const inputs: Computed[] = [];
  const given = args.map((expr) => {
    if (expr.kind === "literal") return expr;
    const column = ids.column("argument", expr.type);
    inputs.push({ column, expr });
    return column;
  });
  const list = sqlSetFunctions.call("function", name, given);
  const type = present(list.type.kind === "array" ? list.type.element : undefined);
  return { inputs, list, element: ids.column(name, type.kind === "null" ? types.text : type) };
}

function kernelCall(name: string, args: readonly Expr[], type: DataType, emit: Operation["emit"]): Expr {
  return call({ name, total: true, emit }, args, type);
}

function unnested(input: Plan, expr: Expr, element: Column, ids: Ids, ordinal?: Column): Plan {
  const list = ids.column(element.name, expr.type);
  return { kind: "unnest", input: compute(input, [{ column: list, expr }]), list, element, ordinal };
}

/** A long series is made in runs, and those in runs of runs, so that no array is large. */
const strides = [2 ** 20, 2 ** 10, 1];

/** Each row `length` times, with an index from 0. */
function repeated(input: Plan, length: Expr, ids: Ids): { plan: Plan; index: Column } {
  if (length.kind === "literal" && input === singleRow) {
    const column = ids.column("index", types.int64);
    return { plan: { kind: "series", column, count: BigInt(length.value ?? 0) }, index: column };
  }
  const end = ids.column("length", types.int64);
  let plan = compute(input, [{ column: end, expr: length }]);
  let index: Column | undefined;
  strides.forEach((stride, level) => {
    const span = strides[level - 1];
    const starts = kernelCall(
      `every ${stride}`,
      [index ?? literal(0, types.int64), end],
      arrayOf(types.int64),
      ([from, to]) => `range(${from}, ${span ? `least(${from} + ${span}, ${to})` : to}, ${stride})`,
    );
    index = ids.column("index", types.int64);
    plan = unnested(plan, starts, index, ids);
  });
  return { plan, index: present(index) };
}

/** Where the kernel's own zip pads a list of records with nulls, their fields keep stale values. */
function zipByIndex(...lists: string[]): string {
  const [at, length] = [lambdaName(), `greatest(0, ${lists.map((list) => `len(${list})`).join(", ")})`];
  return `list_transform(range(${length}), lambda ${at}: row(${lists.map((list) => `${list}[${at} + 1]`).join(", ")}))`;
}

/** As many rows for each of the input's as its longest call gives. The shorter ones continue with nulls. */
export function expandCalls(input: Plan, calls: readonly SetCall[], ids: Ids, ordinal?: Column): Plan {
  const ready = compute(
    input,
    calls.flatMap(({ inputs }) => inputs),
  );
  const [first, second] = calls;
  if (!first) return input;
  const series = second ? undefined : seriesOf(first.list);
  if (series) {
    const { plan, index } = repeated(ready, series.length, ids);
    const next = kernelCall("next", [index], types.int64, ([sql]) => `(${sql} + 1)`);
    const counted = ordinal ? [{ column: ordinal, expr: next }] : [];
    return compute(plan, [{ column: first.element, expr: series.at(index) }, ...counted]);
  }
  if (!second) return unnested(ready, first.list, first.element, ids, ordinal);

  const lists = calls.map(({ list }) => ({ column: ids.column("list", list.type), expr: list }));
  const columns = calls.map(({ element }) => element);
  const row = ids.column("row", { kind: "record", fields: columns.map(({ type }, at) => ({ name: `f${at}`, type })) });
  const zipped = kernelCall(
    "zip",
    lists.map(({ column }) => column),
    arrayOf(row.type),
    (sqls) =>
      `CAST(${(columns.some(({ type }) => kernelType(type).startsWith("STRUCT")) ? zipByIndex : kernel("list_zip"))(...sqls)} AS ${kernelType(arrayOf(row.type))})`,
  );
  return compute(
    unnested(compute(ready, lists), zipped, row, ids, ordinal),
    columns.map((column, at) => ({ column, expr: recordField(row, `f${at}`) })),
  );
}

interface Expansion {
  /** Only the calls that these need. */
  readonly neededBy?: readonly Expr[];
  /** Restates an argument over the plan. */
  readonly lift?: (expr: Expr) => Expr;
  /** Gains the columns that number the rows made of one row. */
  readonly ordinals?: Column[];
}

/** Collects the calls of one SELECT. Those that are written alike are one. */
export class SetCalls {
  private readonly pending = new Map<string, SetCall>();

  constructor(private readonly ids: Ids) {}

  add(name: string, args: readonly Expr[]): Column {
    const key = `${name}(${args.map(exprKey).join()})`;
    const known = this.pending.get(key) ?? setCall(name, args, this.ids);
    this.pending.set(key, known);
    return known.element;
  }

  /** Whether a call is left to expand that `exprs` mention, or any at all. */
  hasPending(exprs?: readonly Expr[]): boolean {
    const elements = columnSet([...this.pending.values()].map(({ element }) => element));
    return exprs ? exprs.some((expr) => mentionsAny(expr, elements)) : elements.size > 0;
  }

  /** Makes the rows of the calls that are left. A call's arguments go before it. */
  expand(input: Plan, { neededBy, lift = (expr) => expr, ordinals = [] }: Expansion): Plan {
    const wanted = neededBy && columnSet(columnsInAll(neededBy));
    let calls: SetCall[] = [];
    for (const [key, each] of [...this.pending].reverse()) {
      if (wanted && !wanted.has(each.element.id)) continue;
      for (const column of columnsInAll(each.inputs.map(({ expr }) => expr))) wanted?.set(column.id, column);
      calls.unshift({ ...each, inputs: each.inputs.map(({ column, expr }) => ({ column, expr: lift(expr) })) });
      this.pending.delete(key);
    }
    let plan = input;
    while (calls.length > 0) {
      const unmade = columnSet(calls.map(({ element }) => element));
      const level = calls.filter(({ inputs }) => !inputs.some(({ expr }) => mentionsAny(expr, unmade)));
      ordinals.push(this.ids.column("ordinality", types.int64));
      plan = expandCalls(plan, level, this.ids, ordinals.at(-1));
      calls = calls.filter((each) => !level.includes(each));
    }
    return plan;
  }
}

export function refuseAggregateClauses(node: CallExpression): void {
  if (node.over || node.within || node.distinct || node.filter || node.orderBy?.length) {
    throw invalidQuery(`${node.name.text} is not an aggregate or window function`);
  }
}

export function bindSetCall(node: CallExpression, context: ExprContext): Expr {
  const { sets, clause } = context;
  const name = node.name.text;
  if (!sets) throw invalidQuery(`${name} gives rows, so it is not allowed in ${clause}`).hinting("call it in FROM");
  refuseAggregateClauses(node);
  const args = bindSqlArguments(node, context);
  const element = blaming(node.name.span, () => inSession(context.binding, () => sets.add(name, args)));
  const [only, other] = element.type.kind === "record" && name !== "unnest" ? element.type.fields : [];
  return only && !other ? recordField(element, only.name) : element;
}
