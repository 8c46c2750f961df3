// The counters of sequences and of serial columns. A call is only marked here: see `draws.ts` for its values.

import { boundsOf, type Counted, type Position, positionOf, type Taker, typeBounds } from "#lib/catalog/counter.ts";
import { localName } from "#lib/catalog/names.ts";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { isInteger, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { convert } from "../../functions/core/conversions.ts";
import { call, type Expr, type Operation } from "../../plan/expr.ts";
import { compute, type SortKey } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import { type Relation, sequenceOf } from "../scope.ts";

export interface Sequence extends Counted {
  /** Within its schema. */
  readonly name: string;
  readonly table: Table;
  readonly column: TableColumn;
  readonly position: Position;
}

export function counterOf(table: Table, column: TableColumn = present(table.columns[0])): Sequence {
  const counter = present(column.counter);
  const name = table.sequence ? localName(table) : `${localName(table)}_${column.name}_seq`;
  return { name, table, column, type: column.type, counter, position: positionOf(counter, table.drawn?.[column.id]) };
}

export function countersOf(table: Table): Sequence[] {
  return table.columns.flatMap((column) => (column.counter ? counterOf(table, column) : []));
}

export function move({ table, column, position }: Sequence, to: Position, { catalog }: Binding, taker?: Taker): void {
  const { name, id: tableId, revision } = table;
  catalog.change({ kind: "draw", name, tableId, revision, column: column.id, from: position, to, taker });
}

export function checkWithin(counted: Counted, what: string, value: string): void {
  const [min, max] = boundsOf(counted);
  if (BigInt(value) < min || BigInt(value) > max)
    throw invalidQuery(`${what} (${value}) must lie between MINVALUE (${min}) and MAXVALUE (${max})`);
}

export function checkCounter({ name, type, counter, default: fallback }: Omit<TableColumn, "id">): void {
  if (!counter) return;
  if (!isInteger(type)) throw invalidQuery(`the identity column "${name}" must be an integer`);
  if (fallback) throw invalidQuery(`the column "${name}" counts, so it cannot have a default too`);
  if (BigInt(counter.step) === 0n) throw invalidQuery("INCREMENT cannot be zero");
  if (BigInt(counter.cache ?? 1) < 1n) throw invalidQuery("CACHE must be at least 1");
  const [[min, max], [least, most]] = [boundsOf({ type, counter }), typeBounds(type)];
  if (min < least || max > most) throw invalidQuery(`${min < least ? min : max} is out of range for ${typeName(type)}`);
  if (min >= max) throw invalidQuery(`MINVALUE (${min}) must be less than MAXVALUE (${max})`);
  checkWithin({ type, counter }, "START", counter.start);
}

export function restartCounters({ id }: Table, binding: Binding): void {
  const own = [...binding.catalog.tables.values()].filter(
    (each) => each.id === id || each.sequence?.owner?.table === id,
  );
  for (const sequence of own.flatMap(countersOf)) move(sequence, positionOf(sequence.counter, undefined), binding);
}

export interface CounterCall {
  readonly use: "nextval" | "currval" | "setval" | "lastval";
  /** Unset for `lastval`. */
  readonly sequence?: Sequence | undefined;
  /** That in which the rows take their values. */
  readonly order?: readonly SortKey[];
}

const calls = new WeakMap<Operation, CounterCall>();

export function counterCall(made: CounterCall, args: readonly Expr[], { tally }: Binding): Expr {
  const emit = (): never => {
    throw notSupported(`${made.use} in a value that the compiler must know`);
  };
  const name = `${made.use} ${made.sequence?.table.id} ${made.sequence?.column.id}`;
  const operation: Operation = { name, volatile: /next|set/.test(made.use), emit };
  calls.set(operation, made);
  tally.counterCalls++;
  return call(operation, args, types.int64);
}

export function counterCallOf(expr: Expr): CounterCall | undefined {
  return expr.kind === "call" ? calls.get(expr.operation) : undefined;
}

function nextOf(sequence: Sequence, order: CounterCall["order"], binding: Binding): Expr {
  return convert(counterCall({ use: "nextval", sequence, order }, [], binding), sequence.type, "sql");
}

/** For the rows of VALUES. */
export class Draws {
  constructor(
    private readonly table: Table,
    private readonly binding: Binding,
  ) {}

  next(column: TableColumn): Expr {
    return nextOf(counterOf(this.table, column), undefined, this.binding);
  }
}

/** Gives each of these columns its value in a row, in the rows' order. */
export function drawnByRow(
  rows: Relation,
  columns: readonly TableColumn[],
  table: Table,
  binding: Binding,
): { plan: Relation["plan"]; values: ReadonlyMap<TableColumn, Expr> } {
  const items = columns.map((each) => ({
    column: binding.ids.column(each.name, each.type),
    expr: nextOf(counterOf(table, each), sequenceOf(rows), binding),
  }));
  const values = new Map(columns.map((each, at) => [each, present(items[at]).column]));
  return { plan: compute(rows.plan, items), values };
}
