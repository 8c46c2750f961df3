// Where the user's operators run, and what their vertices are told.

import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { type Crossing, type Operator, type UserFunction, wireSql, wireType } from "#lib/user-code/plan.ts";
import { aliasOf } from "../emit/expr-sql.ts";
import { directionSql, orderSql } from "../emit/plan-sql.ts";
import { type Column, someExpr } from "../plan/expr.ts";
import type { Plan, SortKey } from "../plan/plan.ts";
import { exprsOf } from "../plan/traverse.ts";
import { isGrouping, type UserOperator } from "../plan/user-operator.ts";
import { above, broughtTogether, keptTogether, type Placed, type Placer } from "./placement.ts";

/** The user's functions that the node itself calls. */
export function functionsOf(node: Plan): UserFunction[] {
  const found = "reductions" in node ? node.reductions.flatMap(({ reducer }) => reducer.user ?? []) : [];
  for (const expr of exprsOf(node)) {
    someExpr(expr, (part) => {
      if (part.kind === "call" && part.operation.user) found.push(part.operation.user);
      return false;
    });
  }
  return found;
}

export function runsUserCode(node: Plan): boolean {
  return node.kind === "user" || functionsOf(node).length > 0;
}

export function placeUserOperator(node: UserOperator, input: Placed, placer: Placer): Placed {
  if (!isGrouping(node)) return above(node, input);
  if (!node.recursive || keptTogether(input, node.keys, placer))
    return above(node, broughtTogether(input, node.keys, placer));
  const produced = node.produced.map((each) => ({ ...each, column: placer.ids.like(each.column) }));
  const partial = (column: Column): Column =>
    node.carried.find(({ id }) => id === column.id) ?? present(produced[node.feedback?.get(column.id) ?? -1]).column;
  const restated = <T extends { readonly column: Column }>(item: T): T => ({ ...item, column: partial(item.column) });
  const keys = node.keys.map(partial);
  const final = { ...node, keys, sides: node.sides.map((side) => side.map(restated)), order: node.order.map(restated) };
  return above(final, broughtTogether(above({ ...node, produced }, input), keys, placer));
}

/** Equal keys become equal numbers or texts. Adding zero removes the sign of one. */
function comparable(column: Column): { sql: string; crossing: Crossing } {
  const { name, type } = column;
  if (/^u?int(?:8|16|32)$|^boolean$/.test(type.kind)) {
    return { sql: wireSql(aliasOf(column), type), crossing: { name, type: wireType(type), nullable: true } };
  }
  const value = type.kind.startsWith("float") ? `${aliasOf(column)} + 0` : aliasOf(column);
  const sql = type.kind === "interval" ? `epoch_us(${value})` : value;
  return { sql: `CAST(${sql} AS VARCHAR)`, crossing: { name, type: types.text, nullable: true } };
}

/** The operator, and what its step selects of its input. */
export function operatorStep(node: UserOperator): { operator: Operator; selected: string[] } {
  const { call, role, rowByRow, outer, content, isRight } = node;
  const carried = node.carried.map((column) => ({
    column,
    crossing: { name: column.name, type: column.type, nullable: true, exact: true },
  }));
  const keys = node.keys.map(comparable);
  const crossings = (list: readonly { crossing: Crossing }[]): Crossing[] => list.map(({ crossing }) => crossing);
  const selected = [
    ...[...node.sides.flat(), ...carried].map(({ column, crossing }) => wireSql(aliasOf(column), crossing.type)),
    ...keys.map(({ sql }) => sql),
    ...(isRight ? [aliasOf(isRight)] : []),
  ];
  const ascending = (column: Column): SortKey => ({ column, descending: false, nullsFirst: false });
  const inGroup = [...(isRight ? [ascending(isRight)] : []), ...node.order];
  // The kernel sorts by values of a fixed width three times as fast.
  const isHashed = node.keys.some(({ type }) => type.kind === "text" || type.kind === "bytes");
  if (isHashed) selected.push(`hash(${keys.map(({ sql }) => sql).join(", ")})`);
  const hashOrder = [
    ` ORDER BY u${selected.length - 1}`,
    ...inGroup.map((key) => `${aliasOf(key.column)} ${directionSql(key)}`),
  ];
  return {
    operator: {
      ...{ call, role, rowByRow, outer, content, sides: node.sides.map(crossings) },
      ...{ carried: crossings(carried), keys: crossings(keys), produced: crossings(node.produced) },
      ...{
        order: orderSql([...node.keys.map(ascending), ...inGroup]),
        hashOrder: isHashed ? hashOrder.join(", ") : undefined,
      },
    },
    selected: selected.map((sql, at) => `${sql} AS u${at}`),
  };
}
