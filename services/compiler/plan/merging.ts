// Aggregates that can be computed for parts of a group first.
import { present } from "#lib/errors/assert.ts";
import type { Reduction } from "./plan.ts";
import type { Ids } from "./program.ts";

export function isMergeable({ reducer, distinct, order = [] }: Reduction): boolean {
  return reducer.merge !== undefined && !distinct && order.length === 0;
}

export function halved(reduction: Reduction, ids: Ids): { part: Reduction; merge: Reduction } {
  const { column, reducer } = reduction;
  const part = ids.like(column);
  return { part: { ...reduction, column: part }, merge: { column, reducer: present(reducer.merge)(), args: [part] } };
}
