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
import type { Insert, Name, Values } from "../../syntax/ast.ts";
import { withCommonTables } from "../common-tables.ts";
import { type Binding, type QueryContext, rootContext } from "../context.ts";
import { bindQuery } from "../query.ts";
import { type NamedColumn, type Relation, refuseDuplicates, requireColumn } from "../scope.ts";
import { bindValues, heldValue } from "../set-operation.ts";
import { resolveSources } from "../sources.ts";
import { attachTable } from "./attached/attach.ts";
import { Draws, drawnByRow } from "./counters.ts";
import { refuseGiven, withGenerated } from "./generated.ts";
import { findObject, findTable, managedTable, writableTable } from "./lookup.ts";
import { bindSpec, isWhole, type PartialPartition } from "./partition-spec.ts";
import {
  describePartition,
  existingPartition,
  numbered,
  partitionColumns,
  partitionKeysOf,
  requirePartitions,
} from "./partitions.ts";
import { defaultOfColumn } from "./stored-sql.ts";
import { rowsOver } from "./table-rows.ts";

export function listedColumns(names: readonly Name[], table: Table): TableColumn[] | undefined {
  refuseDuplicates("column", names);
  return names.length > 0 ? names.map((name) => requireColumn(table.columns, name)) : undefined;
}

/** The counters that the rows leave out are drawn here too, since only here do the rows have an order. */
async function insertedValues(
  { query, defaults, overriding }: Insert,
  values: Values,
  given: readonly TableColumn[],
  counted: readonly TableColumn[],
  table: Table,
  outer: QueryContext,
): Promise<Relation> {
  const { binding } = outer;
  const [targets, draws] = [[...given, ...counted], new Draws(table, binding)];
  const fallbacks = defaults?.size ? await Promise.all(targets.map((each) => defaultOfColumn(each, binding))) : [];
  const rows = values.rows.map(({ items, span }) => ({
    items: [...items, ...counted.map(() => ({ kind: "null", span }) as const)],
    span,
  }));
  const context = withCommonTables(query, outer);
  const relation = bindValues({ ...values, rows }, context, (expr, index, { span }) => {
    const target = targets[index];
    if (!target) return expr;
    const isIgnored = overriding === "user" && target.counter;
    if (defaults?.has(span.start) && target.default === undefined && table.external?.format.kind === "postgres")
      throw notSupported("DEFAULT for a column in PostgreSQL").at(span).hinting("leave the column out");
    if (index < given.length && !defaults?.has(span.start) && !isIgnored) return assign(expr, target, binding);
    return target.counter ? assign(draws.next(target), target, binding) : present(fallbacks[index]);
  });
  return relation;
}

/** `targetsFor` says where so many values could go. Those that get one are returned. */
async function insertedRows(
  node: Insert,
  table: Table,
  targetsFor: (given: number) => readonly TableColumn[],
  context: QueryContext,
  fixed: readonly TableColumn[] = [],
): Promise<{ relation: Relation; targets: readonly TableColumn[] }> {
  const [{ query, defaults, overriding }, { binding }] = [node, context];
  const values = query.body.kind === "values" && !query.limit && !query.offset ? query.body : undefined;
  const filled = (given: number): readonly TableColumn[] => {
    const targets = targetsFor(given);
    const isStrict = node.columns.length > 0 || binding.library.dialect === "scope";
    if (given > targets.length || (given < targets.length && isStrict))
      throw invalidQuery(`INSERT has ${given} value(s) for ${targets.length} column(s)`).at(query.span);
    const isLeftOut = (at: number): boolean =>
      at >= given || !!values?.rows.every(({ items }) => defaults?.has(items[at]?.span.start ?? -1));
    for (const [at, target] of targets.entries()) if (!isLeftOut(at)) refuseGiven(target, overriding !== undefined);
    return targets.slice(0, given);
  };
  if (!values) {
    const relation = bindQuery(query, context);
    const all = filled(relation.columns.length);
    const targets = all.filter(({ counter }) => !counter || overriding !== "user");
    const columns = targets.map((target) => present(relation.columns[all.indexOf(target)]));
    return { relation: { ...relation, columns }, targets };
  }
  // DEFAULT VALUES is read as one DEFAULT, for which a table without columns has no place.
  if (table.columns.length === 0 && values.rows.length === 1 && defaults?.has(query.span.start))
    return { relation: { ...bindQuery(query, context), columns: [] }, targets: [] };
  const given = filled(present(values.rows[0]).items.length);
  const counted = table.columns.filter((each) => each.counter && !given.includes(each) && !fixed.includes(each));
  const relation = await insertedValues(node, values, given, counted, table, context);
  return { relation, targets: [...given, ...counted] };
}

interface Insertion {
  readonly targets: readonly TableColumn[];
  readonly overwrite?: boolean;
  /** The statement also creates the table. */
  readonly isNew?: boolean;
  readonly fixed?: PartialPartition;
}

/** As SQL does it: into any table, making the partitions that the rows need. */
export async function insertRows(
  relation: Relation,
  table: Table,
  insertion: Insertion,
  binding: Binding,
): Promise<void> {
  const { targets, overwrite = false, fixed = [] } = insertion;
  const format = table.external?.format;
  if (format?.kind === "postgres") {
    const given = table.columns.filter((column) => targets.includes(column) || column.default !== undefined);
    const rows = await asTableRows(relation, { ...table, columns: given }, targets, binding);
    const how = insertion.isNew ? "create" : overwrite ? "overwrite" : "insert";
    binding.writes.push(
      await (await import("./external/postgres.ts")).postgresWrite(rows, given, format, how, binding),
    );
    return;
  }
  const rows = await asTableRows(relation, table, targets, binding, fixed);
  if (table.divided) {
    if (overwrite) throw notSupported("INSERT OVERWRITE into a table that is partitioned by RANGE or LIST");
    return (await import("../changes/statement.ts")).insertIntoLeaves(rows, table, binding);
  }
  const partition = fixed.length > 0 && isWhole(fixed) ? fixed : undefined;
  if (table.external) {
    const { externalWrite } = await import("./external/write.ts");
    binding.writes.push(await externalWrite(rows, table, { overwrite, partition }, binding));
    return;
  }
  const partitions = table.partitionedBy ? partition && [partition] : [];
  binding.catalog.add(table.id, { relation: rows, columns: table.columns, partitions, overwrites: overwrite });
}

/** `columnsFor` says where so many values go, before PARTITION has taken its columns. */
export async function offeredRows(
  node: Insert,
  table: Table,
  context: QueryContext,
  columnsFor: (given: number) => readonly TableColumn[],
): Promise<Insertion & { relation: Relation }> {
  const { binding } = context;
  const fixed = node.spec ? await bindSpec(node.spec, table, binding) : [];
  const named = partitionColumns(table).filter((_, at) => fixed[at] !== undefined);
  const targetsFor = (given: number): readonly TableColumn[] => {
    const all = columnsFor(given);
    const twice = all.find(
      (column, at) => all.indexOf(column) < at || (node.columns.length > 0 && named.includes(column)),
    );
    if (twice) throw invalidQuery(`the column "${twice.name}" is given two values`);
    return all.filter((column) => !named.includes(column));
  };
  const { relation, targets } = await insertedRows(node, table, targetsFor, context, named);
  const lacking =
    node.columns.length === 0 &&
    partitionColumns(table).find((each) => !targets.includes(each) && !named.includes(each) && !each.generated);
  if (lacking) throw invalidQuery(`INSERT has no value for the partition column "${lacking.name}"`).at(node.query.span);
  return { relation, targets, overwrite: node.overwrite, fixed };
}

async function bindSqlInsert(node: Insert, binding: Binding): Promise<void> {
  if (!findTable(node.table, binding) && findObject("view", node.table, binding)) {
    const { bindChanges } = await import("../changes/statement.ts");
    return bindChanges({ kind: "changes", command: "INSERT", commonTables: [], body: node, span: node.span }, binding);
  }
  const table = writableTable(node.table, binding);
  const all = listedColumns(node.columns, table) ?? table.columns;
  await resolveSources(node.query, binding);
  const { relation, ...insertion } = await offeredRows(node, table, rootContext(binding), () => all);
  return insertRows(relation, table, insertion, binding);
}

export async function bindInsert(node: Insert, binding: Binding): Promise<void> {
  if (binding.library.dialect === "sql") return bindSqlInsert(node, binding);
  await attachTable(node.table, binding);
  const isInPostgres = findTable(node.table, binding)?.external?.format.kind === "postgres";
  if (isInPostgres && !node.partition && !node.strays) return bindSqlInsert(node, binding);
  const { catalog } = binding;
  const table = managedTable(node.table, "INSERT into", binding);
  const keys = node.strays ? requirePartitions(table, node.table.span) : partitionColumns(table);
  const partition = node.partition && (await existingPartition(node.partition, table, binding));
  const listed = listedColumns(node.columns, table);
  // With a PARTITION, the query may leave its columns out.
  const targetsFor = (given: number): readonly TableColumn[] =>
    listed ?? table.columns.filter((each) => !partition || given === table.columns.length || !keys.includes(each));
  await resolveSources(node.query, binding);
  const { relation, targets } = await insertedRows(node, table, targetsFor, rootContext(binding));
  const rows = await asTableRows(relation, table, targets, binding, partition);
  catalog.insistOn(table.id);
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

/** What `target`, a column of `holder`, gets of a value. */
export function checkedValue(expr: Expr, target: Field, holder: string, binding: Binding): Expr {
  const value = assign(expr, target, binding);
  if (target.nullable) return value;
  const refusal = literal(`the column "${target.name}" of ${holder} cannot be null`, types.text);
  return coalesce(value, fail(nullValue, refusal, target.type));
}

export function assignedValue(source: NamedColumn, target: Field, holder: string, binding: Binding): Expr {
  return checkedValue(heldValue(source), target, holder, binding);
}

/** The relation's columns go to `targets` in order. The table's others get the partition's value, or their default. */
export async function asTableRows(
  relation: Relation,
  table: Table,
  targets: readonly TableColumn[],
  binding: Binding,
  partition: PartialPartition = [],
): Promise<Relation> {
  const keys = partitionColumns(table);
  const isGiven = (column: TableColumn): boolean =>
    targets.includes(column) || partition[keys.indexOf(column)] !== undefined;
  const counted = table.columns.filter((column) => column.counter && !isGiven(column));
  const drawn = drawnByRow(relation, counted, table, binding);
  const values: Expr[] = [];
  for (const column of table.columns) {
    const [source, fixed] = [relation.columns[targets.indexOf(column)], partition[keys.indexOf(column)]];
    const value = source
      ? heldValue(source)
      : fixed === undefined
        ? (drawn.values.get(column) ?? (await defaultOfColumn(column, binding)))
        : literal(fixed, column.type);
    // In U-SQL a null fits no partition, which is for ON INTEGRITY VIOLATION to settle.
    const mayBeNull = column.generated || (keys.includes(column) && binding.library.dialect === "scope");
    const target = mayBeNull ? { ...column, nullable: true } : column;
    values.push(checkedValue(value, target, `table "${table.name}"`, binding));
  }
  const { plan, columns } = rowsOver(drawn.plan, values, table, binding);
  const generated = table.columns.filter((column) => column.generated);
  const complete = await withGenerated(
    columns.map(({ column }) => column),
    generated,
    table,
    binding,
  );
  return { ...rowsOver(plan, complete, table, binding), order: relation.order };
}
