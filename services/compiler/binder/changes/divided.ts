// A change of a divided table, as changes of its leaves. A row's id also tells its leaf.
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { lower, total } from "../../functions/core/lowering.ts";
import { type Expr, falseLiteral, literal } from "../../plan/expr.ts";
import { compare } from "../../plan/operations.ts";
import { filter, singleRow } from "../../plan/plan.ts";
import { leafOf } from "../catalog/divided/bounds.ts";
import { maxLeaves } from "../catalog/divided/members.ts";
import { inOrderOf, leavesOf, treeOf } from "../catalog/divided/tree.ts";
import { checkedValue } from "../catalog/insert.ts";
import type { Binding } from "../context.ts";
import type { Alteration, Altered } from "./pending.ts";
import { computed, type Identified, kept, type Rows, relationOf, unionOfIdentified } from "./rows.ts";

const leafNumber = (at: number): Expr => literal(at, types.int32);

/** `rowsOf` may give rows without an id. */
export function ofLeaves(
  table: Table,
  rowsOf: (leaf: Table) => Rows & Partial<Identified>,
  binding: Binding,
): Identified {
  const identified = (plan: Rows["plan"], id: Expr, exprs: readonly Expr[]): Identified => {
    const rows = computed(plan, [id, ...exprs], binding);
    return { plan: rows.plan, id: present(rows.values[0]), values: rows.values.slice(1) };
  };
  const noId = literal(null, types.int64);
  const parts = leavesOf(table, binding.catalog.tables).map((leaf, at) => {
    const { plan, id, values } = rowsOf(leaf);
    const tagged = id && lower(`in leaf ${at}`, [id], id.type, (sql) => `${sql} * ${maxLeaves} + ${at}`);
    return identified(plan, tagged ?? noId, inOrderOf(table, values, leaf));
  });
  if (parts.length > 0) return unionOfIdentified(parts, binding);
  const nulls = table.columns.map(({ type }) => literal(null, type));
  return identified(filter(singleRow, [falseLiteral]), noId, nulls);
}

/** A leaf may have more columns that are NOT NULL. */
function asRowsOf(leaf: Table, { plan, values }: Rows, table: Table, binding: Binding): Rows {
  const own = inOrderOf(leaf, values, table).map((value, at) =>
    checkedValue(value, present(leaf.columns[at]), `table "${leaf.name}"`, binding),
  );
  return computed(plan, own, binding);
}

async function routed<Shape extends Rows>(rows: Shape, table: Table, binding: Binding) {
  const { plan, values } = computed(rows.plan, [await leafOf(relationOf(rows, table), table, binding)], binding);
  const leaf = present(values[0]);
  // The filter has the leaf computed even where the table has none.
  return kept("routed rows", { ...rows, plan: filter(plan, [compare(">=", leaf, leafNumber(0))]), leaf }, binding);
}

export interface LeafChanges {
  readonly leaf: Table;
  readonly insertions: readonly (() => Rows)[];
  readonly alterations: readonly Alteration[];
}

/** `all` fails for a row that no leaf takes, even where there is none. */
export async function splitInsertion(
  rows: Rows,
  table: Table,
  binding: Binding,
): Promise<{ all: () => Rows; parts: LeafChanges[] }> {
  const all = await routed({ plan: rows.plan, values: rows.values }, table, binding);
  const parts = leavesOf(table, binding.catalog.tables).map((leaf, at) => {
    const own = (): Rows => {
      const use = all();
      return asRowsOf(
        leaf,
        { ...use, plan: filter(use.plan, [compare("=", use.leaf, leafNumber(at))]) },
        table,
        binding,
      );
    };
    return { leaf, insertions: [own], alterations: [] };
  });
  return { all, parts };
}

/** A row that an update takes to another leaf is deleted from its own, and inserted there. */
export async function splitAlteration(
  { kind, assigned, rows }: Alteration,
  table: Table,
  binding: Binding,
): Promise<LeafChanges[]> {
  const { tables } = binding.catalog;
  const names = table.columns.filter(({ id }) => assigned.includes(id)).map(({ name }) => name);
  const assignedIn = ({ columns }: Table): number[] =>
    columns.filter(({ name }) => names.includes(name)).map(({ id }) => id);
  const moves = treeOf(table, tables).some((each) => assignedIn(each).some((id) => each.divided?.columns.includes(id)));
  const { plan, id, values, old } = rows();
  const source: () => Altered & { leaf?: Expr } = moves
    ? await routed({ plan, id, values, old }, table, binding)
    : rows;
  return leavesOf(table, tables).map((leaf, at) => {
    const part = (was: "=" | "<>", becomes?: "=" | "<>") => (): Altered => {
      const use = source();
      const from = lower("leaf of", [use.id], types.int32, (sql) => `CAST(${sql} % ${maxLeaves} AS INTEGER)`, total);
      const conditions = [compare(was, from, leafNumber(at))];
      if (becomes && use.leaf) conditions.push(compare(becomes, use.leaf, leafNumber(at)));
      const ownId = lower("in its leaf", [use.id], use.id.type, (sql) => `${sql} // ${maxLeaves}`, total);
      const chosen = computed(filter(use.plan, conditions), [ownId], binding);
      const own = asRowsOf(
        leaf,
        { plan: chosen.plan, values: becomes === "<>" ? use.old : use.values },
        table,
        binding,
      );
      return { ...own, id: present(chosen.values[0]), old: inOrderOf(leaf, use.old, table) };
    };
    const staying = { kind, assigned: assignedIn(leaf), rows: part("=", "=") };
    if (!moves) return { leaf, insertions: [], alterations: [staying] };
    return {
      leaf,
      insertions: [part("<>", "=")],
      alterations: [staying, { kind: "delete", assigned: [], rows: part("=", "<>") }],
    };
  });
}
