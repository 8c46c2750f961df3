// PostgreSQL's hidden column `tableoid`, which tells the partition that a row lies in.
import type { Table } from "#lib/catalog/table.ts";
import { types } from "#lib/types/data-type.ts";
import { literal } from "../../../plan/expr.ts";
import { compute } from "../../../plan/plan.ts";
import type { ObjectName } from "../../../syntax/ast.ts";
import type { Binding, NamedRowset } from "../../context.ts";
import type { Relation } from "../../scope.ts";
import { objectsOf } from "../describe/postgres/catalog.ts";
import { tableRowset, united } from "../table-rows.ts";
import { inOrderOf, leavesOf } from "./tree.ts";

export async function rowsetWithOid(table: Table, name: ObjectName, binding: Binding): Promise<NamedRowset> {
  const { oidOf } = await objectsOf(binding);
  const found = name.only ? [] : leavesOf(table, binding.catalog.tables);
  const leaves = await Promise.all(
    (found.length > 0 ? found : [table]).map(async (leaf) => ({
      leaf,
      rowset: await tableRowset(leaf, name, binding),
    })),
  );
  const marked = ({ leaf, rowset }: (typeof leaves)[number]): Relation => {
    const [{ plan, columns }, column] = [rowset.use(), binding.ids.column("tableoid", types.uint32)];
    return {
      plan: compute(plan, [{ column, expr: literal(oidOf(leaf.id), column.type) }]),
      columns: [...inOrderOf(table, columns, leaf), { name: column.name, column, unlisted: true }],
      order: [],
    };
  };
  return { name, use: () => united(leaves.map(marked), binding) };
}
