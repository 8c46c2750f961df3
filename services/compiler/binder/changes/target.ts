// What a statement names as the thing to change: a table, or a view that only filters and renames one.
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { type Expr, falseLiteral } from "../../plan/expr.ts";
import { type Plan, singleRow } from "../../plan/plan.ts";
import type { ChangedTable, Name, Query, Select } from "../../syntax/ast.ts";
import { parseStoredQuery } from "../../syntax/sql/statement.ts";
import {
  checkSort,
  findObject,
  findTable,
  partsOf,
  refuseGranted,
  refuseProgress,
  unknownTable,
} from "../catalog/lookup.ts";
import { underOldNames } from "../catalog/views.ts";
import { type Binding, rootContext } from "../context.ts";
import { bindCondition } from "../expression.ts";
import { renamed } from "../query.ts";
import { type NamedColumn, type Range, requireColumn, Scope } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";
import { bindSelectList } from "../select-list.ts";
import { resolveSources } from "../sources.ts";
import { computed, type Rows, relationOf } from "./rows.ts";

export interface Shown {
  readonly plan: Plan;
  readonly range: Range;
  /** They hold for the rows that a view has. */
  readonly conditions: readonly Expr[];
  /** Those of them that a CHECK OPTION asks of a row that is written. */
  readonly demands: readonly Expr[];
}

export interface Target {
  readonly table: Table;
  /** `stored` is unset where a view computes the column. */
  readonly columns: readonly { readonly name: string; readonly stored: TableColumn | undefined }[];
  /** Set where a view has a CHECK OPTION. */
  readonly isChecked?: boolean | undefined;
  /** The table's rows as the statement's expressions see them. */
  show(rows: Rows): Shown;
}

export function storedColumn({ name, stored }: Target["columns"][number]): TableColumn {
  if (!stored) throw invalidQuery(`the view computes its column "${name}", so that cannot be given a value`);
  return stored;
}

export function namedColumn({ columns }: Target, name: Name): TableColumn {
  return storedColumn(requireColumn(columns, name));
}

function rangeOf({ table, alias }: ChangedTable, columns: readonly NamedColumn[]): Range {
  return { name: alias ?? partsOf(table).at(-1), columns, table: alias ? undefined : { schema: table.parts?.at(-2) } };
}

function onlySelect({ body, commonTables, limit, offset }: Query): Select | undefined {
  if (commonTables.length > 0 || limit || offset) return undefined;
  if (body.kind === "query") return onlySelect(body);
  const isPlain = body.kind === "select" && !body.distinct && !body.having && !body.groupingSets;
  return isPlain && body.groupBy.length === 0 ? body : undefined;
}

async function viewTarget(view: CatalogObject, node: ChangedTable, caller: Binding): Promise<Target> {
  const { name, bound, definition } = view;
  const script = { name: `view ${name}`, text: present(definition).text };
  const query = bound && parseStoredQuery(script.text);
  const select = query && onlySelect(query);
  const from = select?.from;
  if (!bound || !query || from?.kind !== "source" || from.source.kind !== "table" || from.sample)
    throw invalidQuery(`the view "${name}" cannot be changed, since it is no plain SELECT from one table`);
  const home = bound.path.at(-1) ?? caller.home;
  const binding = {
    ...(await enter({ label: `the view "${name}"`, script, home, dialect: "sql" }, caller)),
    path: bound.path,
    renamed: bound.renamed,
  };
  await resolveSources(query, binding);
  const written = { table: from.source.name, alias: from.alias };
  const now = Object.entries(bound.renamed ?? {}).find(([old]) => old === written.table.text)?.[1];
  const { tables, objects } = binding.catalog;
  const entry = now && (tables.get(now.name) ?? objects.get(objectKey({ kind: "view", name: now.name })));
  const base = await targetOf(written, binding, entry);

  const show = (rows: Rows): Shown => {
    const { plan, range, conditions, demands } = base.show(rows);
    const known = underOldNames(
      { name: written.table, use: () => ({ plan, columns: range.columns, order: [] }) },
      now?.columns,
    );
    const inner = { ...range, columns: renamed(known.use().columns, from.columnAliases) };
    const scope = new Scope([inner], inner.columns, undefined);
    const context = { ...rootContext(binding), scope, clause: "a view that is changed" };
    const items = bindSelectList(present(select).items, context);
    const exprs = bound.columns.map(({ source }) => {
      const at = items.findIndex((item) => item.name === source);
      return binding.library.settle(present(items.splice(at, 1)[0]).expr);
    });
    const own = computed(plan, exprs, binding);
    const columns = bound.columns.map(({ name }, at) => ({ name, column: present(own.values[at]) }));
    const where = select?.where ? [bindCondition(select.where, context)] : [];
    const asked = { CASCADED: [...conditions, ...where], LOCAL: [...demands, ...where], NONE: demands }[
      view.checkOption ?? "NONE"
    ];
    return { plan: own.plan, range: rangeOf(node, columns), conditions: [...conditions, ...where], demands: asked };
  };
  const { table } = base;
  const values = table.columns.map(({ name, type }) => binding.ids.column(name, type));
  const { range } = await within(script, async () => show({ plan: { ...singleRow, columns: values }, values }));
  return {
    table,
    show,
    isChecked: base.isChecked || !!view.checkOption,
    columns: range.columns.map(({ name, column }) => ({ name, stored: table.columns[values.indexOf(column)] })),
  };
}

export async function targetOf(
  node: ChangedTable,
  binding: Binding,
  table = findTable(node.table, binding) ?? findObject("view", node.table, binding),
): Promise<Target> {
  if (!table) throw unknownTable(node.table, binding);
  refuseGranted("table", table);
  if ("kind" in table) return viewTarget(table, node, binding);
  checkSort(table, node.table, "table");
  refuseProgress(table, node.table);
  if (table.external)
    throw notSupported("changing or returning single rows of an external table")
      .at(node.table.span)
      .hinting("INSERT OVERWRITE replaces its files");
  return {
    table,
    columns: table.columns.map((stored) => ({ name: stored.name, stored })),
    show: (rows) => ({
      plan: rows.plan,
      range: rangeOf(node, relationOf(rows, table).columns),
      conditions: table.divided && node.table.only ? [falseLiteral] : [],
      demands: [],
    }),
  };
}
