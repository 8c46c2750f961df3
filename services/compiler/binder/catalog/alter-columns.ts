// SQL's changes to a table's columns and constraints. Those that stored rows might not survive write the rows again.

import { definitionOf, type Table, type TableColumn, type TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { evaluate } from "../../emit/evaluate.ts";
import { type Expr, someExpr } from "../../plan/expr.ts";
import type { TableChange } from "../../syntax/ast.ts";
import { bindConstant } from "../constants.ts";
import type { Binding } from "../context.ts";
import { findColumn, type NamedColumn, requireColumn, Scope } from "../scope.ts";
import { bindField } from "../types.ts";
import { dropColumns, emptyFiles, nextColumnId, redefine } from "./alter-table.ts";
import { withConstraint } from "./constraints.ts";
import { refuseReferred } from "./foreign-keys.ts";
import { checkedValue } from "./insert.ts";
import { defaultOfColumn, defaultText } from "./stored-sql.ts";
import { declaredColumn } from "./table-definition.ts";
import { currentRows, rowsOver } from "./table-rows.ts";

type Change<Action> = TableChange & { readonly action: Action };

/** `valueFor` gives a column its value, where that is not the one that it had. */
export function rewrite(
  table: Table,
  changes: Partial<TableDefinition>,
  binding: Binding,
  valueFor: (column: TableColumn, old: readonly NamedColumn[]) => Expr | undefined = () => undefined,
): void {
  const { catalog } = binding;
  if (table.external)
    throw notSupported("this change to an external table").hinting("drop it and create it again: its files stay");
  const { relation, partitions, isEmpty } = currentRows(table, binding);
  const columns = (changes.columns ?? table.columns).map(({ added, ...column }) => column);
  const values = columns.map((column) => {
    const old = relation.columns[table.columns.findIndex(({ id }) => id === column.id)];
    return checkedValue(
      valueFor(column, relation.columns) ?? present(old).column,
      column,
      `table "${table.name}"`,
      binding,
    );
  });
  emptyFiles(table, undefined, "overwritten", binding);
  redefine(table, { ...changes, columns }, binding);
  const rows = rowsOver(relation.plan, values, present(catalog.tables.get(table.name)), binding);
  catalog.newRows.set(table.id, isEmpty ? [] : [{ relation: rows, columns, partitions }]);
}

function withColumn({ columns }: Table, old: TableColumn, changes: Partial<TableColumn>): Pick<Table, "columns"> {
  return { columns: columns.map((column) => (column === old ? { ...old, ...changes } : column)) };
}

async function addColumn(table: Table, node: Change<"add column">, binding: Binding): Promise<void> {
  const { name } = node.column;
  if (table.columns.some((column) => column.name === name.text)) {
    if (node.lenient) return;
    throw alreadyExists("column", name.text).at(name.span);
  }
  if (node.column.counter) throw notSupported("adding a serial column").at(name.span);
  const column = { ...(await declaredColumn(node.column, binding)), id: nextColumnId(table) };
  const value = await defaultOfColumn(column, binding);
  const isVolatile = someExpr(value, (part) => part.kind === "call" && part.operation.volatile === true);
  const [fill] = isVolatile ? [] : await evaluate([value], binding.surroundings);
  // A stored null could not be told from a row that is older than the column.
  if (!table.external && fill && (fill.value === null) === column.nullable)
    return redefine(table, { columns: [...table.columns, { ...column, added: { fill: fill.value } }] }, binding);
  rewrite(table, { columns: [...table.columns, column] }, binding, ({ id }) => (id === column.id ? value : undefined));
}

function dropColumn(table: Table, { name, lenient }: Change<"drop column">, binding: Binding): void {
  if (lenient && !findColumn(table.columns, name)) return;
  if (table.external) throw notSupported("dropping a column of an external table").hinting("use a view");
  const { id } = requireColumn(table.columns, name);
  const constraints = table.constraints?.filter(({ columns }) => !columns.includes(id));
  const indexes = table.indexes?.filter(({ columns }) => !columns.includes(id));
  dropColumns({ ...table, constraints, indexes }, [name], binding);
}

function renameColumn(table: Table, { name, to }: Change<"rename column">, binding: Binding): void {
  const old = requireColumn(table.columns, name);
  if (table.columns.some((column) => column.name === to.text)) throw alreadyExists("column", to.text).at(to.span);
  const source = table.external && { source: old.source ?? old.name };
  redefine(table, withColumn(table, old, { name: to.text, ...source }), binding);
}

async function changeType(table: Table, node: Change<"type">, binding: Binding): Promise<void> {
  const old = requireColumn(table.columns, node.name);
  if ([...(table.partitionedBy ?? []), ...(table.clustered?.keys ?? [])].includes(old.id))
    throw invalidQuery(`the column "${old.name}" decides where the table's rows lie`).at(node.name.span);
  refuseReferred(table, old.id, binding);
  const { type } = bindField(node.name, node.type, binding);
  await defaultOfColumn({ ...old, type }, binding);
  const { using } = node;
  rewrite(table, withColumn(table, old, { type }), binding, ({ id }, columns) =>
    id === old.id && using ? bindConstant(using, "USING", binding, new Scope([], columns, undefined)) : undefined,
  );
}

function changeNullable(table: Table, { name, nullable }: Change<"nullable">, binding: Binding): void {
  const old = requireColumn(table.columns, name);
  if (old.nullable === nullable) return;
  if (table.constraints?.some(({ kind, columns }) => kind === "primary key" && columns.includes(old.id)))
    throw invalidQuery(`the column "${old.name}" is part of the primary key`).at(name.span);
  const isFree = nullable && typeof old.added?.fill !== "string";
  (isFree ? redefine : rewrite)(table, withColumn(table, old, { nullable }), binding);
}

type ColumnAction = `${string} column` | `${string} constraint` | "type" | "nullable" | "default" | "comment";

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
    case "add constraint":
      return rewrite(table, await withConstraint(definitionOf(table), node.constraint, binding), binding);
    case "drop constraint": {
      const { constraints: all = [] } = table;
      const constraints = all.filter(({ name }) => name !== node.name.text);
      const foreignKeys = table.foreignKeys?.filter(({ name }) => name !== node.name.text);
      if (constraints.length < all.length || foreignKeys?.length !== table.foreignKeys?.length)
        redefine(table, { constraints, foreignKeys }, binding);
      else if (!node.lenient) throw unknownName("constraint", node.name.text).at(node.name.span);
    }
  }
}
