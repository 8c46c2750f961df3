// Columns that are GENERATED ALWAYS AS an expression over the row's other columns.
import type { Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { columnsIn } from "../../plan/columns.ts";
import { type Column, type Expr, isVolatile } from "../../plan/expr.ts";
import { type SqlColumn, walkSyntax } from "../../syntax/ast.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import type { Binding } from "../context.ts";
import { findColumn, type NamedColumn, Scope } from "../scope.ts";
import { checkedValue } from "./insert.ts";
import { bindStoredExpression, storedText } from "./stored-sql.ts";

const labelOf = ({ name }: TableColumn): string => `the expression of "${name}"`;

function bindText(text: string, column: TableColumn, seen: readonly NamedColumn[], binding: Binding): Promise<Expr> {
  return bindStoredExpression(text, labelOf(column), column.type, binding, new Scope([], seen, undefined));
}

/** These are constants within a job, so the bound expression does not tell. */
const ofTheMoment = /^(?:now|current_\w+|localtime\w*|\w+_timestamp|timeofday|\w*user)$/;

export function followsTheClock(text: string): boolean {
  let varies = false;
  walkSyntax(parseStoredExpression(text), (node) => {
    varies ||=
      node.kind === "call" &&
      ofTheMoment.test(node.name.text) &&
      node.args.length < 2 &&
      node.name.text !== "to_timestamp";
  });
  return varies;
}

export function generationsOf(nodes: readonly SqlColumn[]): Map<string, Span> {
  return new Map(nodes.flatMap(({ name, generated }) => (generated ? [[name.text, generated] as const] : [])));
}

/** `expressions` has, by the columns' names, where those of the new generated columns lie. */
export async function withGenerations(
  columns: TableDefinition["columns"],
  expressions: ReadonlyMap<string, Span>,
  binding: Binding,
): Promise<TableColumn[]> {
  const all = columns.map((own) => ({ own, name: own.name, column: binding.ids.column(own.name, own.type) }));
  const generate = async (column: TableColumn, span: Span): Promise<TableColumn> => {
    const refusal = (why: string): Error => invalidQuery(`the generated column "${column.name}" ${why}`).at(span);
    if (column.default !== undefined || column.counter) throw refusal("cannot have a default too");
    const text = await storedText(span, labelOf(column), column.type, binding, new Scope([], all, undefined));
    const expr = await bindText(text, column, all, binding);
    if (isVolatile(expr) || followsTheClock(text)) throw refusal("must depend on its row alone");
    const used = all.filter(({ column }) => columnsIn(expr).has(column.id)).map(({ own }) => own);
    const other = used.find(({ name, generated }) => generated || expressions.has(name));
    if (other) throw refusal(`cannot use "${other.name}", which is generated too`);
    return { ...column, generated: { text, columns: used.map(({ id }) => id) } };
  };
  const result: TableColumn[] = [];
  for (const column of columns) {
    const span = expressions.get(column.name);
    result.push(span ? await generate(column, span) : column);
  }
  return result;
}

export function generatedValue(column: TableColumn, row: readonly NamedColumn[], binding: Binding): Promise<Expr> {
  return bindText(present(column.generated).text, column, row, binding);
}

/** A row's values, with those of the `stale` columns computed from the others. */
export async function withGenerated(
  values: readonly Column[],
  stale: readonly TableColumn[],
  { columns, name }: Table,
  binding: Binding,
): Promise<Expr[]> {
  const exprs: Expr[] = [...values];
  const row = columns.map((each, at) => ({ name: each.name, column: present(values[at]) }));
  for (const column of stale) {
    const value = await generatedValue(column, row, binding);
    exprs[columns.indexOf(column)] = checkedValue(value, column, `table "${name}"`, binding);
  }
  return exprs;
}

/** For a column that a statement gives a value other than DEFAULT. */
export function refuseGiven({ name, generated, counter }: TableColumn, overrides = false): void {
  if (generated) throw invalidQuery(`the column "${name}" is generated, so it can only be given DEFAULT`);
  if (counter?.always && !overrides)
    throw invalidQuery(`the column "${name}" is GENERATED ALWAYS`).hinting("an INSERT can add OVERRIDING SYSTEM VALUE");
}

export function columnsGeneratedFrom({ id }: TableColumn, { columns }: TableDefinition): TableColumn[] {
  return columns.filter(({ generated }) => generated?.columns.includes(id));
}

export function refuseGeneratedFrom(column: TableColumn, table: TableDefinition, hint?: string): void {
  const [user] = columnsGeneratedFrom(column, table);
  if (user) throw stillUsed(column.name, user.name, "generated column").hinting(hint);
}

/** The parts of the definition with their expressions calling a column by its new name. */
export function withRenamedUses(
  { columns, divided }: TableDefinition,
  old: TableColumn,
  to: string,
): Pick<Table, "columns" | "divided"> {
  const renamed = <Part extends { text: string }>(part: Part): Part => {
    const uses = new Set<Span>();
    walkSyntax(parseStoredExpression(part.text), (node) => {
      if (node.kind === "name" && findColumn(columns, node.name) === old) uses.add(node.name.span);
    });
    const text = [...uses]
      .sort((a, b) => b.start - a.start)
      .reduce((own, { start, end }) => own.slice(0, start) + quoteName(to) + own.slice(end), part.text);
    return { ...part, text };
  };
  return {
    columns: columns.map((column) =>
      column.generated?.columns.includes(old.id) ? { ...column, generated: renamed(column.generated) } : column,
    ),
    ...(divided && { divided: { ...divided, keys: divided.keys.map(renamed) } }),
  };
}
