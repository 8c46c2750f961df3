// The values of serial and identity columns. A job computes them from the count that it saw, and its commit moves the count on.
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { isInteger, types } from "#lib/types/data-type.ts";
import { lower } from "../../functions/core/lowering.ts";
import type { Expr } from "../../plan/expr.ts";
import { rowNumber } from "../../plan/operations.ts";
import type { Window } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import { type Relation, sequenceOf } from "../scope.ts";

const drawnBy = ({ id }: TableColumn, { drawn }: Table): number => drawn?.[id] ?? 0;

function valueAt({ counter }: TableColumn, position: number): bigint {
  const { start, step } = present(counter);
  return BigInt(start) + BigInt(step) * BigInt(position);
}

function draw(column: TableColumn, table: Table, to: number | undefined, { catalog, library }: Binding): void {
  // A script's second insert could not know how many values its first takes.
  if (library.dialect !== "sql") throw notSupported(`leaving out the serial column "${column.name}" in SCOPE`);
  catalog.change({
    kind: "draw",
    name: table.name,
    tableId: table.id,
    column: column.id,
    from: drawnBy(column, table),
    to,
  });
}

export function checkCounter(column: Omit<TableColumn, "id">): void {
  if (!column.counter) return;
  if (!isInteger(column.type)) throw invalidQuery(`the identity column "${column.name}" must be an integer`);
  if (column.default) throw invalidQuery(`the column "${column.name}" counts, so it cannot have a default too`);
}

export function restartCounters(table: Table, binding: Binding): void {
  for (const column of table.columns) if (column.counter) draw(column, table, 0, binding);
}

/** For the rows of VALUES, which are known one by one. */
export class Draws {
  private readonly counts = new Map<TableColumn, number>();

  constructor(
    private readonly table: Table,
    private readonly binding: Binding,
  ) {}

  next(column: TableColumn): Expr {
    const position = this.counts.get(column) ?? drawnBy(column, this.table);
    this.counts.set(column, position + 1);
    return this.binding.library.number(String(valueAt(column, position)));
  }

  record(): void {
    for (const [column, count] of this.counts) draw(column, this.table, count, this.binding);
  }
}

/** Numbers the rows in their order, and gives each of these columns its value in a row. */
export function drawnByRow(
  rows: Relation,
  columns: readonly TableColumn[],
  table: Table,
  binding: Binding,
): { plan: Relation["plan"]; values: ReadonlyMap<TableColumn, Expr> } {
  if (columns.length === 0) return { plan: rows.plan, values: new Map() };
  const number = binding.ids.column("row_number", types.int64);
  const reductions = [{ column: number, reducer: rowNumber, args: [] }];
  const plan: Window = { kind: "window", input: rows.plan, partitionBy: [], order: sequenceOf(rows), reductions };
  const values = columns.map((column) => {
    draw(column, table, undefined, binding);
    const [before, step] = [valueAt(column, drawnBy(column, table) - 1), present(column.counter).step];
    const template = (row: string): string => `(${before}) + (${step}) * CAST(${row} AS HUGEINT)`;
    return [column, lower(`count from ${before} by ${step}`, [number], types.int64, template)] as const;
  });
  return { plan, values: new Map(values) };
}
