// Stores changes by replacing each file that holds a changed row. A row's id is its file's number and its position there.
import type { Table } from "#lib/catalog/table.ts";
import { types } from "#lib/types/data-type.ts";
import { lower } from "../../functions/core/lowering.ts";
import type { Column } from "../../plan/expr.ts";
import { compare, count } from "../../plan/operations.ts";
import { aggregate, compute, filter, join, type Plan } from "../../plan/plan.ts";
import { locatedRows } from "../catalog/table-rows.ts";
import { tableWrite } from "../catalog/table-writes.ts";
import type { Binding } from "../context.ts";
import type { Write } from "../job.ts";
import {
  atMost,
  type Identified,
  kept,
  type Rows,
  relationOf,
  rowsOf,
  unionOf,
  unionOfIdentified,
  without,
} from "./rows.ts";

const positionBits = 34;
const leastFileBytes = 2 ** 23;
const mostFiles = 2000;

export function identifiedRows(table: Table, binding: Binding): Identified & { readonly file: Column } {
  const { file, position, ...relation } = locatedRows(table, binding);
  const id = binding.ids.column("row", types.int64);
  const expr = lower("row id", [file, position], id.type, (a, b) => `${a} * ${2 ** positionBits} + ${b}`, {
    total: true,
  });
  return { ...rowsOf(relation), plan: compute(relation.plan, [{ column: id, expr }]), id, file };
}

/** The files that lose rows, and how many each loses. */
function touchedFiles(
  table: Table,
  gone: readonly Identified[],
  binding: Binding,
): { plan: Plan; file: Column; lost: Column } {
  const { plan, id } = unionOfIdentified(
    gone.map((each) => ({ ...each, values: [] })),
    binding,
  );
  const [file, lost] = [binding.ids.column("file", types.int64), binding.ids.column("rows", types.int64)];
  const expr = lower("file of", [id], file.type, (sql) => `${sql} >> ${positionBits}`, { total: true });
  const input = aggregate(
    compute(plan, [{ column: file, expr }]),
    [file],
    [{ column: lost, reducer: count, args: [] }],
  );
  return { plan: atMost(table.files.length, input), file, lost };
}

/** Each of the plan's rows has the number of one of the table's files. */
export function removalWrite({ plan, file }: { readonly plan: Plan; readonly file: Column }, table: Table): Write {
  const { name, id: tableId, revision, files } = table;
  return {
    sink: { plan, columns: [file], order: [] },
    output: {
      format: { kind: "result" },
      fields: [{ name: "file", type: file.type, nullable: false }],
      target: { kind: "removal", name, tableId, revision, paths: files.map(({ path }) => path) },
    },
  };
}

/** Takes the touched files out, and gives the rows in them that stay. A file that loses every row is not read. */
function removeFiles(table: Table, gone: () => readonly Identified[], binding: Binding): Rows {
  const { name, files } = table;
  const touched = kept("touched files", touchedFiles(table, gone(), binding), binding);
  const [removed, { plan, file, lost }] = [touched(), touched()];
  binding.writes.push(removalWrite(removed, table));
  const counts = files.map(({ rows }) => rows).join(", ");
  const held = lower(`rows in a file of ${name}`, [file], lost.type, (at) => `list_extract([${counts}], ${at} + 1)`);
  const stored = identifiedRows(table, binding);
  const inFiles = join("semi", stored.plan, filter(plan, [compare("<", lost, held)]), [
    compare("=", stored.file, file),
  ]);
  return without({ ...stored, plan: inFiles }, gone(), binding);
}

/** Else a table would end up as one file for each vertex, which every later change had to write again. */
function fileBytesOf({ files, partitionedBy, clustered }: Table): number | undefined {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (partitionedBy || clustered || bytes <= leastFileBytes) return undefined;
  return Math.max(leastFileBytes, Math.ceil(bytes / mostFiles));
}

/** `gone` gives the stored rows that are deleted or replaced. `written` has passed its tests. */
export function storeChanges(
  table: Table,
  gone: (() => readonly Identified[]) | undefined,
  written: Rows | undefined,
  binding: Binding,
): void {
  const staying = gone && table.files.length > 0 ? removeFiles(table, gone, binding) : undefined;
  const parts = [staying, written].filter((rows) => rows !== undefined);
  if (parts.length === 0) return;
  const relation = relationOf(unionOf(parts, binding), table);
  const { sink, output } = tableWrite({ relation, partitions: undefined }, table, binding);
  binding.writes.push({
    sink,
    output: { ...output, format: { kind: "parquet", internal: true, fileBytes: fileBytesOf(table) } },
  });
}
