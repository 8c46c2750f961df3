// PROCESS, REDUCE, COMBINE and APPLY with the user's code.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { isNested, types } from "#lib/types/data-type.ts";
import { sameKernelType, typeName } from "#lib/types/forms.ts";
import type { Crossing } from "#lib/user-code/plan.ts";
import { outputOf } from "../../plan/columns.ts";
import { type Column, type Expr, literal } from "../../plan/expr.ts";
import { type Plan, type SortKey, uniqueColumns } from "../../plan/plan.ts";
import type { CodeColumn, UserOperator } from "../../plan/user-operator.ts";
import type { Expression } from "../../syntax/ast.ts";
import type { OperatorInput, UserApply, UserQuery } from "../../syntax/user-code.ts";
import type { Binding, QueryContext } from "../context.ts";
import { type BoundFrom, bindFrom } from "../from.ts";
import { Projection } from "../projection.ts";
import { type NamedColumn, type Relation, Scope } from "../scope.ts";
import { bindUserCall } from "./call.ts";
import { bindColumn, bindProduce, bindReads } from "./columns.ts";

/** An operator's inputs as one plan. */
interface Grouped extends Pick<UserOperator, "input" | "keys" | "order" | "isRight"> {
  /** What stands for a column of an input. */
  own(column: Column): Column;
  /** The key that it is, if any. */
  keyOf(column: Column): Column | undefined;
}

const nouns = { process: "processor", reduce: "reducer", combine: "combiner" };

export function producedColumns(fields: readonly Crossing[], { ids }: Binding): CodeColumn[] {
  return fields.map((crossing) => ({ crossing, column: ids.column(crossing.name, crossing.type) }));
}

export function namedColumns(columns: readonly CodeColumn[]): NamedColumn[] {
  return columns.map(({ crossing, column }) => ({ name: crossing.name, column, nullable: crossing.nullable }));
}

function bindKey(node: Expression, scope: Scope, clause: string, binding: Binding): Column {
  const column = bindColumn(node, scope, clause, binding);
  if (!isNested(column.type)) return column;
  throw typeMismatch(`${clause} cannot take a column of type ${typeName(column.type, "scope")}`).at(node.span);
}

function presortOf({ presort }: OperatorInput, { ranges, columns }: BoundFrom, binding: Binding): SortKey[] {
  const scope = new Scope(ranges, columns, undefined);
  return presort.map(({ expr, descending }) => ({
    column: bindKey(expr, scope, "PRESORT", binding),
    descending,
    nullsFirst: false,
  }));
}

function equalities(node: Expression): (readonly Expression[])[] {
  if (node.kind === "operator" && node.symbol === "==") return [node.operands];
  if (node.kind === "operator" && ["AND", "&&"].includes(node.symbol)) return node.operands.flatMap(equalities);
  throw invalidQuery("COMBINE takes only equalities of columns, joined by AND").at(node.span);
}

/** The rows of both sides in one rowset, each with nulls for the other's columns. */
function united(
  node: UserQuery,
  sides: readonly BoundFrom[],
  order: readonly SortKey[],
  scope: Scope,
  binding: Binding,
): Grouped {
  const { ids, library } = binding;
  const sideOf = ({ id }: Column): number => sides.findIndex(({ plan }) => outputOf(plan).has(id));
  const pairs = node.on.flatMap(equalities).map((operands) => {
    const pair = operands
      .map((operand) => bindKey(operand, scope, "ON", binding))
      .sort((a, b) => sideOf(a) - sideOf(b));
    if (pair.map(sideOf).join() === "0,1") return pair;
    throw invalidQuery("each equality must have a column of each side").at(present(operands[0]).span);
  });
  const unified = pairs.map((pair) => library.unify(pair, "ON"));
  const originals = uniqueColumns(sides.flatMap(({ columns }) => columns.map(({ column }) => column)));
  const keys = pairs.map(([left], at) => ids.column(present(left).name, present(unified[at]?.[0]).type));
  const copies = new Map(originals.map((column) => [column.id, ids.like(column)]));
  const isRight = ids.column("side", types.boolean);
  const branches = sides.map(({ plan }, side) => {
    const projection = new Projection(ids, outputOf(plan));
    const exprs: Expr[] = [
      literal(side === 1, types.boolean),
      ...unified.map((pair) => present(pair[side])),
      ...originals.map((column) => (sideOf(column) === side ? column : literal(null, column.type))),
    ];
    const columns = exprs.map((expr) => projection.column(expr));
    return { plan: projection.over(plan), columns };
  });
  const input: Plan = { kind: "set", operator: "union all", columns: [isRight, ...keys, ...copies.values()], branches };
  const own = ({ id }: Column): Column => present(copies.get(id));
  return {
    ...{ input, keys, isRight, own, order: order.map((key) => ({ ...key, column: own(key.column) })) },
    keyOf: (column) => keys[pairs.findIndex((pair) => pair.includes(column))],
  };
}

/** By their names in the output. */
function bindReadOnly(
  node: UserQuery,
  fields: readonly Crossing[],
  grouped: Grouped,
  scope: Scope,
  binding: Binding,
): Map<string, Column> {
  const carried = (column: Column): Column | undefined => (node.kind === "process" ? column : grouped.keyOf(column));
  if (node.readOnly === "*") {
    const listed = scope.columns.filter(
      ({ name, column }) => carried(column) && fields.some((field) => field.name === name),
    );
    return new Map(listed.map(({ name, column }) => [name, present(carried(column))]));
  }
  return new Map(
    node.readOnly.map(({ column: written, bracketed: [renamed] }) => {
      const column = carried(bindColumn(written, scope, "READONLY", binding));
      if (!column) throw invalidQuery(`only a key can be READONLY in ${node.kind.toUpperCase()}`).at(written.span);
      const name = renamed?.text ?? ("name" in written && typeof written.name === "object" ? written.name.text : "");
      if (!fields.some((field) => field.name === name))
        throw invalidQuery(`"${name}" is READONLY, so PRODUCE must list it`).at(written.span);
      return [name, column];
    }),
  );
}

export function bindUserQuery(node: UserQuery, context: QueryContext): Relation {
  const { binding } = context;
  const sides = node.inputs.map(({ source, alias }) =>
    bindFrom({ kind: "source", source, alias, lateral: false, columnAliases: [], span: source.span }, context),
  );
  const scope = new Scope(
    sides.flatMap(({ ranges }) => ranges),
    sides.flatMap(({ columns }) => columns),
    undefined,
  );
  const { exported, call } = bindUserCall(node.using, nouns[node.kind], sides.length, binding);
  const order = node.inputs.flatMap((input, at) => presortOf(input, present(sides[at]), binding));
  const keys = node.kind === "reduce" ? uniqueColumns(node.on.map((key) => bindKey(key, scope, "ON", binding))) : [];
  const grouped: Grouped =
    node.kind === "combine"
      ? united(node, sides, order, scope, binding)
      : {
          input: present(sides[0]).plan,
          keys,
          order,
          own: (column) => column,
          keyOf: (column) => keys.find((key) => key.id === column.id),
        };
  const reads = bindReads(
    node,
    exported,
    sides.map(({ columns }) => columns),
    scope,
    binding,
  );
  const fields = bindProduce(node, exported, scope.columns, binding);
  const carried = bindReadOnly(node, fields, grouped, scope, binding);
  for (const { name, type } of fields) {
    const held = carried.get(name)?.type;
    if (held && !sameKernelType(held, type))
      throw typeMismatch(`"${name}" is READONLY, so it must stay ${typeName(held, "scope")}`);
  }
  const produced = producedColumns(
    fields.filter(({ name }) => !carried.has(name)),
    binding,
  );
  const plan: UserOperator = {
    ...{ kind: "user", role: node.kind, call, input: grouped.input, keys: grouped.keys, order: grouped.order },
    ...{ isRight: grouped.isRight, carried: uniqueColumns(carried.values()), produced },
    sides: reads.map((side) => side.map((read) => ({ ...read, column: grouped.own(read.column) }))),
    rowByRow: node.kind === "process" && carried.size > 0,
    recursive: node.kind === "reduce" && exported.merges,
  };
  const columns = fields.map(({ name, nullable }) => ({
    name,
    nullable,
    column: carried.get(name) ?? present(produced.find(({ crossing }) => crossing.name === name)).column,
  }));
  if (!plan.recursive) return { plan, columns, order: [] };
  checkRecursive(plan, columns, scope);
  const positionOf = (name: string): number => produced.findIndex(({ crossing }) => crossing.name === name);
  const feedback = new Map(scope.columns.map(({ name, column }) => [column.id, positionOf(name)]));
  return { plan: { ...plan, feedback }, columns, order: [] };
}

/** It is run again on its own output. */
function checkRecursive(plan: UserOperator, outputs: readonly NamedColumn[], scope: Scope): void {
  const needed = [
    ...plan.sides.flat().map(({ column }) => column),
    ...plan.keys,
    ...plan.order.map(({ column }) => column),
  ];
  for (const { name, column } of scope.columns.filter((each) => needed.includes(each.column))) {
    const output = outputs.find((each) => each.name === name);
    if (output && sameKernelType(output.column.type, column.type)) continue;
    throw invalidQuery(`${plan.call.name} is @recursive, so it must produce "${name}" as it reads it`).hinting(
      "it is run again on its own output; REQUIRED can narrow what it reads",
    );
  }
}

export function bindUserApply(node: UserApply, left: BoundFrom, { binding }: QueryContext): BoundFrom {
  const { exported, call } = bindUserCall(node.using, "applier", 1, binding);
  const scope = new Scope(left.ranges, left.columns, undefined);
  const sides = bindReads(node, exported, [left.columns], scope, binding);
  const produced = producedColumns(bindProduce(node, exported, left.columns, binding), binding);
  const plan: UserOperator = {
    ...{ kind: "user", role: "apply", call, input: left.plan, keys: [], order: [], sides, produced },
    ...{ carried: [...outputOf(left.plan).values()], rowByRow: true, outer: node.outer },
  };
  const columns = namedColumns(produced).map((each) => ({ ...each, nullable: node.outer || each.nullable }));
  return {
    plan,
    columns: [...left.columns, ...columns],
    ranges: [...left.ranges, { name: node.alias, columns }],
    order: [],
  };
}
