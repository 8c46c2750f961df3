// ANALYZE: a job that counts a table's rows and distinct values, for the optimiser.
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { isNested, types } from "#lib/types/data-type.ts";
import { call, type Operation } from "../../plan/expr.ts";
import { count, kernelReducer } from "../../plan/operations.ts";
import { compute } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import { tableRowset } from "./table-rows.ts";

const distinctValues = kernelReducer("approx_count_distinct", { whenEmpty: "0" });

/** The estimates cannot be merged, so the values meet on one vertex. This makes each four bytes. */
const shortHash: Operation = {
  name: "short hash",
  total: true,
  emit: ([value]) => `CAST(hash(${value}) >> 32 AS UINTEGER)`,
};

export async function analyze(table: Table, binding: Binding): Promise<void> {
  const { ids } = binding;
  const { name, id: tableId, revision } = table;
  const rows = (await tableRowset(table, { text: name, exact: true, span: { start: 0, end: 0 } }, binding)).use();
  const counted = table.columns.filter(({ type }) => !isNested(type));
  const hashes = counted.map((each) => ({
    column: ids.column(each.name, types.uint32),
    expr: call(shortHash, [present(rows.columns[table.columns.indexOf(each)]).column], types.uint32),
  }));
  const reductions = [
    { column: ids.column("rows", types.int64), reducer: count, args: [] },
    ...hashes.map(({ column }) => ({
      column: ids.column(column.name, types.int64),
      reducer: distinctValues,
      args: [column],
    })),
  ];
  const columns = reductions.map(({ column }) => column);
  binding.writes.push({
    sink: { plan: { kind: "aggregate", input: compute(rows.plan, hashes), keys: [], reductions }, columns, order: [] },
    output: {
      format: { kind: "result" },
      fields: columns.map((column) => ({ name: column.name, type: column.type, nullable: false })),
      target: { kind: "analysis", name, tableId, revision, columns: counted.map(({ id }) => id) },
    },
  });
}
