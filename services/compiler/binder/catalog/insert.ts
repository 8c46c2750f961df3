import type { Partition, Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { noPartition } from "#lib/errors/codes/catalog.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { nullValue } from "#lib/errors/codes/evaluation.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { type Expr, literal, trueLiteral } from "../../plan/expr.ts";
import { caseWhen, coalesce, fail, isNull, not } from "../../plan/operations.ts";
import { filter } from "../../plan/plan.ts";
import type { Insert } from "../../syntax/ast.ts";
import { type Binding, rootContext } from "../context.ts";
import { bindRootQuery } from "../job.ts";
import { type NamedColumn, type Relation, refuseDuplicates, requireColumn } from "../scope.ts";
import { bindValues, heldValue } from "../set-operation.ts";
import { resolveSources } from "../sources.ts";
import { managedTable } from "./lookup.ts";
import { describePartition, existingPartition, numbered, partitionColumns } from "./partitions.ts";
import { partitionKeysOf, rowsOver } from "./table-rows.ts";

export async function bindInsert(node: Insert, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const table = managedTable(node.table, "INSERT into", binding);
  const keys = partitionColumns(table);
  if (node.overwrite && keys.length > 0)
    throw notSupported("INSERT OVERWRITE of a partitioned table").at(node.table.span);
  if (node.strays && keys.length === 0)
    throw invalidQuery(`the table "${table.name}" has no partitions`).at(node.table.span);
  const partition = node.partition && (await existingPartition(node.partition, table, binding));
  refuseDuplicates("column", node.columns);
  const listed = node.columns.map((name) => requireColumn(table.columns, name));
  // With a PARTITION, the query may leave its columns out.
  const targetsFor = (given: number): readonly TableColumn[] => {
    if (listed.length > 0) return listed;
    return partition && given !== table.columns.length
      ? table.columns.filter((each) => !keys.includes(each))
      : table.columns;
  };

  const { query } = node;
  let relation: Relation;
  if (query.body.kind === "values" && !query.limit && !query.offset && query.commonTables.length === 0) {
    await resolveSources(query, binding);
    const targets = targetsFor(present(query.body.rows[0]).items.length);
    relation = bindValues(query.body, rootContext(binding), (expr, index) => {
      const target = targets[index];
      return target ? assign(expr, target, binding) : expr;
    });
  } else relation = await bindRootQuery(query, binding);

  const given = relation.columns.length;
  const targets = targetsFor(given);
  if (
    given > targets.length ||
    (given < targets.length && (listed.length > 0 || binding.library.dialect === "scope"))
  ) {
    throw invalidQuery(`INSERT has ${given} value(s) for ${targets.length} column(s)`).at(query.span);
  }
  const rows = asTableRows(relation, table, targets, binding, partition);
  catalog.insistOn(table.id);
  if (node.overwrite) catalog.overwritten.set(table.id, table.version);
  if (keys.length === 0 || (partition && !keys.some((key) => targets.includes(key)))) {
    catalog.add(table.id, { relation: rows, columns: table.columns, partitions: partition ? [partition] : [] });
    return;
  }
  const partitions = partition ? [partition] : [...(table.partitions ?? [])];
  if (partitions.length === 0 && node.strays === "ignore") return;
  const strays = typeof node.strays === "object" ? await existingPartition(node.strays, table, binding) : node.strays;
  if (partitions.length === 0) {
    throw invalidQuery(`the table "${table.name}" has no partition yet`).hinting(
      "add one with ALTER TABLE ... ADD PARTITION",
    );
  }
  catalog.add(table.id, {
    relation: inPartitions(rows, table, partitions, strays, binding),
    columns: table.columns,
    partitions,
  });
}

/** `strays` says what becomes of the rows that fit none. Unset, they fail the job. */
function inPartitions(
  rows: Relation,
  table: Table,
  partitions: readonly Partition[],
  strays: Partition | "ignore" | undefined,
  binding: Binding,
): Relation {
  const { plan, number } = numbered(rows.plan, partitionKeysOf(rows, table), partitions, binding);
  if (strays === "ignore") return { ...rows, plan: filter(plan, [not(isNull(number))]), order: [] };
  const keys = partitionColumns(table);
  if (!strays) {
    const names = keys.map(({ name }) => name).join(", ");
    const where =
      partitions.length === 1
        ? `is not of the partition ${describePartition(table, present(partitions[0]))}`
        : `fits no partition of ${table.name}`;
    const problem = literal(
      `a row's (${names}) ${where}; add its partition, or say ON INTEGRITY VIOLATION`,
      types.text,
    );
    // As a filter, the check holds even where nothing reads the columns.
    const check = caseWhen([[isNull(number), fail(noPartition, problem, types.boolean)]], trueLiteral);
    return { ...rows, plan: filter(plan, [check]), order: [] };
  }
  const values = table.columns.map((target, index) => {
    const [{ column }, instead] = [present(rows.columns[index]), strays[keys.indexOf(target)]];
    return instead === undefined ? column : caseWhen([[isNull(number), literal(instead, target.type)]], column);
  });
  return rowsOver(plan, values, table, binding);
}

function assign(expr: Expr, target: Field, { library }: Binding): Expr {
  try {
    return library.assign(expr, target.type);
  } catch (error) {
    if (error instanceof OrreryError) error.message = `column "${target.name}": ${error.message}`;
    throw error;
  }
}

/** What `target`, a column of `holder`, gets from `source`. Without one it gets null. */
export function assignedValue(source: NamedColumn | undefined, target: Field, holder: string, binding: Binding): Expr {
  const value = source ? assign(heldValue(source), target, binding) : literal(null, target.type);
  if (target.nullable) return value;
  const refusal = literal(`the column "${target.name}" of ${holder} cannot be null`, types.text);
  return coalesce(value, fail(nullValue, refusal, target.type));
}

/** The relation's columns go to `targets` in order. The table's other columns get the partition's value, or null. */
export function asTableRows(
  relation: Relation,
  table: Table,
  targets: readonly TableColumn[],
  binding: Binding,
  partition: Partition = [],
): Relation {
  const keys = partitionColumns(table);
  const values = table.columns.map((column) => {
    const [source, fixed] = [relation.columns[targets.indexOf(column)], partition[keys.indexOf(column)]];
    if (!source && fixed !== undefined) return literal(fixed, column.type);
    // A null fits no partition, which is for ON INTEGRITY VIOLATION to settle.
    const target = keys.includes(column) ? { ...column, nullable: true } : column;
    return assignedValue(source, target, `table "${table.name}"`, binding);
  });
  return { ...rowsOver(relation.plan, values, table, binding), order: relation.order };
}
