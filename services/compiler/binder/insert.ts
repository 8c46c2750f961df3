import { clusteringOf, storedFields, type TableColumn, type TableDefinition } from "#lib/catalog/table.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { nullValue } from "#lib/errors/codes/evaluation.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { types } from "#lib/types/data-type.ts";
import { outputOf } from "../plan/columns.ts";
import { type Expr, literal } from "../plan/expr.ts";
import { coalesce, fail } from "../plan/operations.ts";
import type { Insert } from "../syntax/ast.ts";
import { inLayout } from "./clustering.ts";
import { type Binding, rootContext } from "./context.ts";
import { bindRootQuery, type Write } from "./job.ts";
import { Projection } from "./projection.ts";
import { type Relation, refuseDuplicates, requireColumn } from "./scope.ts";
import { bindValues, heldValue } from "./set-operation.ts";
import { findTable, resolveSources, unknownTable } from "./sources.ts";

export async function bindInsert(node: Insert, binding: Binding): Promise<Write> {
  const table = findTable(node.table, binding);
  if (!table) throw unknownTable(node.table, binding);
  if (table.external) throw notSupported("INSERT into an external table").at(node.table.span);
  refuseDuplicates("column", node.columns);
  const targets =
    node.columns.length > 0 ? node.columns.map((name) => requireColumn(table.columns, name)) : table.columns;

  const { query } = node;
  let relation: Relation;
  if (query.body.kind === "values" && !query.limit && !query.offset && query.commonTables.length === 0) {
    await resolveSources(query, binding);
    relation = bindValues(query.body, rootContext(binding), (expr, index) => {
      const target = targets[index];
      return target ? assign(expr, target, binding) : expr;
    });
  } else relation = await bindRootQuery(query, binding);

  const given = relation.columns.length;
  if (given > targets.length || (given < targets.length && node.columns.length > 0)) {
    throw invalidQuery(`INSERT has ${given} value(s) for ${targets.length} column(s)`).at(query.span);
  }
  return writeTable(table, targets, relation, node.overwrite ? table.version : undefined, binding);
}

function assign(expr: Expr, target: TableColumn, { library }: Binding): Expr {
  try {
    return library.assign(expr, target.type);
  } catch (error) {
    if (error instanceof OrreryError) error.message = `column "${target.name}": ${error.message}`;
    throw error;
  }
}

/** The relation's columns go to `targets` in order; the table's other columns get null. */
export function writeTable(
  table: TableDefinition,
  targets: readonly TableColumn[],
  relation: Relation,
  replacesVersion: number | undefined,
  binding: Binding,
): Write {
  const projection = new Projection(binding.ids, outputOf(relation.plan));
  const columns = table.columns.map((column) => {
    const source = relation.columns[targets.indexOf(column)];
    const value = source ? assign(heldValue(source), column, binding) : literal(null, column.type);
    const refusal = literal(`the column "${column.name}" of table "${table.name}" cannot be null`, types.text);
    return projection.column(
      column.nullable ? value : coalesce(value, fail(nullValue, refusal, column.type)),
      column.name,
    );
  });
  const target = {
    kind: "table",
    name: table.name,
    tableId: table.id,
    ...(replacesVersion !== undefined && { replacesVersion }),
  } as const;
  const clustering = clusteringOf(table);
  return {
    sink: inLayout({ plan: projection.over(relation.plan), columns, order: relation.order }, clustering),
    output: { format: { kind: "parquet", internal: true }, fields: storedFields(table), clustering, target },
  };
}
