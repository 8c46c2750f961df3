// SQL's changes to a table's columns. Those that stored rows might not survive write the rows again.

import { isDeepStrictEqual } from "node:util";
import type { Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { type DataType, isInteger, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { exactType } from "../../dump/spelling.ts";
import { evaluate } from "../../emit/evaluate.ts";
import { type Expr, someExpr } from "../../plan/expr.ts";
import type { TableChange } from "../../syntax/ast.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import { bindConstant } from "../constants.ts";
import type { Binding } from "../context.ts";
import { findColumn, type NamedColumn, requireColumn, Scope } from "../scope.ts";
import { bindField } from "../types.ts";
import { dropColumns, emptyFiles, nextColumnId, redefine } from "./alter-table.ts";
import { checkCounter, counterCallOf, Draws } from "./counters.ts";
import { refuseReferred } from "./foreign-keys.ts";
import {
  columnsGeneratedFrom,
  generatedValue,
  generationsOf,
  refuseGeneratedFrom,
  withGenerations,
  withRenamedUses,
} from "./generated.ts";
import { checkedValue } from "./insert.ts";
import { defaultOfColumn, defaultText } from "./stored-sql.ts";
import { declaredColumn } from "./table-definition.ts";
import { currentRows, rowsOver } from "./table-rows.ts";

type Change<Action> = TableChange & { readonly action: Action };

/** `valueFor` gives a column its value, where that is not the one that it had. */
export async function rewrite(
  table: Table,
  changes: Partial<TableDefinition>,
  binding: Binding,
  valueFor: (column: TableColumn, old: readonly NamedColumn[]) => Promise<Expr> | Expr | undefined = () => undefined,
): Promise<void> {
  const { catalog } = binding;
  if (table.external)
    throw notSupported("this change to an external table").hinting("drop it and create it again: its files stay");
  const { relation, partitions, isEmpty } = currentRows(table, binding);
  const columns = (changes.columns ?? table.columns).map(({ added, ...column }) => column);
  const values: Expr[] = [];
  for (const column of columns) {
    const old = relation.columns[table.columns.findIndex(({ id }) => id === column.id)];
    const value = (await valueFor(column, relation.columns)) ?? present(old).column;
    values.push(checkedValue(value, column, `table "${table.name}"`, binding));
  }
  emptyFiles(table, undefined, "overwritten", binding);
  redefine(table, { ...changes, columns }, binding);
  const rows = rowsOver(relation.plan, values, present(catalog.tables.get(table.name)), binding);
  catalog.newRows.set(table.id, isEmpty ? [] : [{ relation: rows, columns, partitions }]);
}

export function withColumn(
  { columns }: Table,
  old: TableColumn,
  changes: Partial<TableColumn>,
): Pick<Table, "columns"> {
  return { columns: columns.map((column) => (column === old ? { ...old, ...changes } : column)) };
}

async function addColumn(table: Table, node: Change<"add column">, binding: Binding): Promise<void> {
  const { name } = node.column;
  if (table.columns.some((column) => column.name === name.text)) {
    if (node.lenient) return;
    throw alreadyExists("column", name.text).at(name.span);
  }
  const column = { ...(await declaredColumn(node.column, binding)), id: nextColumnId(table) };
  if (node.column.generated) {
    const columns = await withGenerations([...table.columns, column], generationsOf([node.column]), binding);
    return rewrite(table, { columns }, binding, (own, row) =>
      own.id === column.id ? generatedValue(own, row, binding) : undefined,
    );
  }
  if (column.counter) {
    if (table.divided) throw notSupported("adding a serial column to a table that is partitioned by RANGE or LIST");
    const { columns } = table;
    const draws = new Draws({ ...table, columns: [...columns, column], revision: (table.revision ?? 0) + 1 }, binding);
    return rewrite(table, { columns: [...columns, column] }, binding, ({ id }) =>
      id === column.id ? draws.next(column) : undefined,
    );
  }
  const value = await defaultOfColumn(column, binding);
  const needsRows = (part: Expr): boolean =>
    part.kind === "subquery" ||
    !!counterCallOf(part) ||
    (part.kind === "call" && (!!part.operation.volatile || !!column.declared));
  const [fill] = someExpr(value, needsRows) ? [] : await evaluate([value], binding.surroundings);
  // A stored null could not be told from a row that is older than the column.
  if (!table.external && fill && (fill.value === null) === column.nullable)
    return redefine(table, { columns: [...table.columns, { ...column, added: { fill: fill.value } }] }, binding);
  await rewrite(table, { columns: [...table.columns, column] }, binding, ({ id }) =>
    id === column.id ? value : undefined,
  );
}

function dropColumn(table: Table, { name, lenient, cascade }: Change<"drop column">, binding: Binding): void {
  if (lenient && !findColumn(table.columns, name)) return;
  if (table.external) throw notSupported("dropping a column of an external table").hinting("use a view");
  const column = requireColumn(table.columns, name);
  if (!cascade) refuseGeneratedFrom(column, table, "add CASCADE to drop that too");
  const gone = [column, ...columnsGeneratedFrom(column, table)];
  const stays = ({ columns }: { columns: readonly number[] }): boolean => !gone.some(({ id }) => columns.includes(id));
  const names = gone.map((each) => ({ ...name, text: each.name, exact: true }));
  dropColumns(
    { ...table, constraints: table.constraints?.filter(stays), indexes: table.indexes?.filter(stays) },
    names,
    binding,
  );
}

function renameColumn(table: Table, { name, to }: Change<"rename column">, binding: Binding): void {
  const old = requireColumn(table.columns, name);
  if (table.columns.some((column) => column.name === to.text)) throw alreadyExists("column", to.text).at(to.span);
  const source = table.external && { source: old.source ?? old.name };
  const parts = withRenamedUses(table, old, to.text);
  redefine(table, { ...parts, ...withColumn({ ...table, ...parts }, old, { name: to.text, ...source }) }, binding);
}

/** As in PostgreSQL, the default keeps the meaning that it had for the old type, and is then assigned to the new. */
async function convertedDefault(old: TableColumn, type: DataType, binding: Binding): Promise<string | undefined> {
  if (old.default === undefined) return undefined;
  const isUntyped = parseStoredExpression(old.default).kind === "string";
  const text = isUntyped ? `${old.default}::${exactType(old.type)}` : old.default;
  await defaultOfColumn({ ...old, type, declared: undefined, default: text }, binding).catch((error: unknown) => {
    if (!(error instanceof OrreryError) || error.code !== typeMismatch.code) throw error;
    throw typeMismatch(`the default of "${old.name}" cannot become ${typeName(type)}`).hinting("DROP DEFAULT first");
  });
  return text;
}

async function changeType(table: Table, node: Change<"type">, binding: Binding): Promise<void> {
  const old = requireColumn(table.columns, node.name);
  if (
    [...(table.partitionedBy ?? []), ...(table.divided?.columns ?? []), ...(table.clustered?.keys ?? [])].includes(
      old.id,
    )
  )
    throw invalidQuery(`the column "${old.name}" decides where the table's rows lie`).at(node.name.span);
  refuseGeneratedFrom(old, table, "drop that column first");
  const { type, declared } = bindField(node.name, node.type, binding);
  const keepsValues =
    (isInteger(old.type) && isInteger(type)) || (old.type.kind === "text" && isDeepStrictEqual(type, types.text));
  if (node.using || !keepsValues) refuseReferred(table, old.id, binding);
  checkCounter({ ...old, type });
  const fallback = await convertedDefault(old, type, binding);
  const { using } = node;
  if (old.generated && using)
    throw invalidQuery(`the column "${old.name}" is generated, so USING cannot give it values`);
  if (old.generated)
    return rewrite(table, withColumn(table, old, { type, declared }), binding, (own, row) =>
      own.id === old.id ? generatedValue(own, row, binding) : undefined,
    );
  await rewrite(table, withColumn(table, old, { type, declared, default: fallback }), binding, ({ id }, columns) =>
    id === old.id && using ? bindConstant(using, "USING", binding, new Scope([], columns, undefined)) : undefined,
  );
}

async function changeNullable(table: Table, { name, nullable }: Change<"nullable">, binding: Binding): Promise<void> {
  const old = requireColumn(table.columns, name);
  if (old.nullable === nullable) return;
  if (table.constraints?.some(({ kind, columns }) => kind === "primary key" && columns.includes(old.id)))
    throw invalidQuery(`the column "${old.name}" is part of the primary key`).at(name.span);
  const isFree = nullable && typeof old.added?.fill !== "string";
  return (isFree ? redefine : rewrite)(table, withColumn(table, old, { nullable }), binding);
}

type ColumnAction = `${string} column` | "drop expression" | "type" | "nullable" | "default" | "comment";

export async function changeColumns(table: Table, node: Change<ColumnAction>, binding: Binding): Promise<void> {
  switch (node.action) {
    case "add column":
      return addColumn(table, node, binding);
    case "drop column":
      return dropColumn(table, node, binding);
    case "rename column":
      return renameColumn(table, node, binding);
    case "type":
      return changeType(table, node, binding);
    case "nullable":
      return changeNullable(table, node, binding);
    case "default": {
      const old = requireColumn(table.columns, node.name);
      if (old.generated) throw invalidQuery(`the column "${old.name}" is generated, so it has no default`);
      const text = node.default && (await defaultText(node.default, old, binding));
      return redefine(table, withColumn(table, old, { default: text, counter: undefined }), binding);
    }
    case "comment": {
      const { name, comment } = node;
      return redefine(
        table,
        name ? withColumn(table, requireColumn(table.columns, name), { comment }) : { comment },
        binding,
      );
    }
    case "drop expression": {
      const old = requireColumn(table.columns, node.name);
      if (!old.generated && !node.lenient) throw invalidQuery(`the column "${old.name}" is not generated`);
      return redefine(table, withColumn(table, old, { generated: undefined }), binding);
    }
    case "tune column":
      return void (node.name && requireColumn(table.columns, node.name));
  }
}
