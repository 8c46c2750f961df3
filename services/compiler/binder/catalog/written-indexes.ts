// Indexes that are partial, or on expressions. None is ever built or read, but a unique one holds.
import type { Table } from "#lib/catalog/table.ts";
import type { Index } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { columnsInAll, outputOf } from "../../plan/columns.ts";
import { type Expr, isVolatile, literal } from "../../plan/expr.ts";
import { caseWhen } from "../../plan/operations.ts";
import { hasSubquery } from "../../plan/traverse.ts";
import type { CreateIndex } from "../../syntax/ast.ts";
import { quotedIfNeeded } from "../../syntax/sql/quoting.ts";
import type { Binding } from "../context.ts";
import { Projection } from "../projection.ts";
import { type NamedColumn, type Relation, requireColumn, Scope } from "../scope.ts";
import { keysOf, uniquely } from "./constraints.ts";
import { followsTheClock } from "./generated.ts";
import { bindStoredExpression, storedText } from "./stored-sql.ts";

type Written = NonNullable<Index["written"]>;

/** A row that a partial index leaves out has null keys, which clash with none. */
export async function bindKeys(
  { keys, where }: Pick<Written, "keys" | "where">,
  columns: readonly NamedColumn[],
  binding: Binding,
): Promise<Expr[]> {
  const scope = new Scope([], columns, undefined);
  const holds = where && (await bindStoredExpression(where, "an index", types.boolean, binding, scope));
  const values: Expr[] = [];
  for (const key of keys) values.push(await bindStoredExpression(key, "an index", undefined, binding, scope));
  return holds ? values.map((value) => caseWhen([[holds, value]], literal(null, value.type))) : values;
}

export async function writtenIndex(
  node: CreateIndex,
  table: Table,
  binding: Binding,
): Promise<Pick<Index, "columns" | "written">> {
  const { method, unique } = node;
  if (unique && (method !== "btree" || node.nullsClash || table.external || table.partitionedBy))
    throw notSupported("a unique index of this form, or of this form on such a table,");
  const all = table.columns.map(({ id, name, type }) => ({ id, name, column: binding.ids.column(name, type) }));
  const scope = new Scope([], all, undefined);
  const keys: string[] = [];
  for (const key of node.keys)
    keys.push(
      "exact" in key
        ? quotedIfNeeded(requireColumn(all, key).name)
        : await storedText(key, "an index", undefined, binding, scope),
    );
  const where = node.where && (await storedText(node.where, "an index", types.boolean, binding, scope));
  const values = await bindKeys({ keys, where }, all, binding);
  if (
    values.some((value) => isVolatile(value) || hasSubquery(value)) ||
    [...keys, ...(where ? [where] : [])].some(followsTheClock)
  )
    throw invalidQuery("an index must depend on its row alone");
  const mentioned = columnsInAll(values);
  const used = all.filter(({ column }) => mentioned.includes(column));
  return {
    columns: used.map(({ id }) => id),
    written: { method, keys, where, names: used.map(({ name }) => name), isUnique: unique },
  };
}

export function uniqueIndexes({ indexes = [] }: Table): Index[] {
  return indexes.filter(({ written }) => written?.isUnique);
}

/** As `uniquely` does for a key. */
export async function uniquelyBy(
  index: Index,
  rows: Relation,
  table: Table,
  stored: Relation | undefined,
  binding: Binding,
): Promise<Relation> {
  const written = present(index.written);
  const keyed = async (own: Relation): Promise<Relation> => {
    const named = keysOf(own, table, index).map((column, at) => ({ name: present(written.names[at]), column }));
    const projection = new Projection(binding.ids, outputOf(own.plan));
    const columns = (await bindKeys(written, named, binding)).map((value) => ({
      name: "key",
      column: projection.column(value),
    }));
    return { plan: projection.over(own.plan), columns, order: [] };
  };
  const own = await keyed(rows);
  const columns = own.columns.map(({ column }, id) => ({
    id,
    name: present(written.keys[id]),
    type: column.type,
    nullable: true,
  }));
  const key = { name: index.name, kind: "unique" as const, columns: columns.map(({ id }) => id) };
  return { ...rows, plan: uniquely(own, { ...table, columns }, key, stored && (await keyed(stored)), binding).plan };
}
