// APPLY and UNPIVOT: a row for each element of a list that the row itself gives.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { once } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { kernelType, typeName } from "#lib/types/forms.ts";
import { outputOf } from "../plan/columns.ts";
import { call, type Expr, literal, type Operation } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";
import type { Explode, Unpivot } from "../syntax/nodes/reshaping.ts";
import { type Binding, blaming, type QueryContext } from "./context.ts";
import { bindExpr } from "./expression.ts";
import type { BoundFrom } from "./from.ts";
import { Projection } from "./projection.ts";
import { type NamedColumn, refuseDuplicates, Scope } from "./scope.ts";
import { unifyColumns } from "./set-operation.ts";
import { bindField } from "./types.ts";
import { bindColumn } from "./user-code/columns.ts";

function apply(name: string, args: readonly Expr[], type: DataType, emit: Operation["emit"]): Expr {
  return call({ name, total: true, emit }, args, type);
}

function recordOf(fieldTypes: readonly DataType[]): DataType {
  return { kind: "record", fields: fieldTypes.map((type, at) => ({ name: `f${at}`, type })) };
}

function listOfRows(rows: readonly (readonly Expr[])[]): Expr {
  const type = recordOf(present(rows[0]).map(({ type }) => type));
  const records = rows.map((row) =>
    apply("row", row, type, (sqls) => `struct_pack(${sqls.map((sql, at) => `f${at} := ${sql}`).join(", ")})`),
  );
  return apply("rows", records, arrayOf(type), (sqls) => `[${sqls.join(", ")}]`);
}

/** The elements' fields if `spreads`, and else the elements. */
function exploded(
  input: Plan,
  list: Expr,
  outer: boolean,
  spreads: boolean,
  { ids }: Binding,
): { plan: Plan; values: NamedColumn["column"][] } {
  const type = present(list.type.kind === "array" ? list.type.element : undefined);
  const padded: Operation["emit"] = ([sql = ""]) =>
    once(sql, (same) => `CASE WHEN len(${same}) > 0 THEN ${same} ELSE [CAST(NULL AS ${kernelType(type)})] END`);
  const before = new Projection(ids, outputOf(input));
  const [column, element] = [
    before.column(outer ? apply("or_null", [list], list.type, padded) : list),
    ids.column("element", type),
  ];
  const plan: Plan = { kind: "unnest", input: before.over(input), list: column, element };
  if (!spreads || type.kind !== "record") return { plan, values: [element] };
  const after = new Projection(ids, outputOf(plan));
  const values = type.fields.map((field, at) =>
    after.column(apply(`field_${at}`, [element], field.type, ([sql]) => `struct_extract_at(${sql}, ${at + 1})`)),
  );
  return { plan: after.over(plan), values };
}

function asList(sequence: Expr, binding: Binding): Expr {
  const { type } = sequence;
  if (type.kind === "array") return sequence;
  if (type.kind === "text") return binding.library.member(sequence, "ToCharArray", [], binding);
  if (type.kind === "bytes") return binding.library.member(sequence, "ToList", [], binding);
  if (type.kind !== "map")
    throw typeMismatch(`EXPLODE takes an array, a map or a sequence, not ${typeName(type, "scope")}`);
  const pairs = arrayOf({
    kind: "record",
    fields: [
      { name: "Key", type: type.key },
      { name: "Value", type: type.value },
    ],
  });
  return apply(
    "pairs",
    [sequence],
    pairs,
    ([sql]) => `list_transform(map_entries(${sql}), lambda entry: {'Key': entry.key, 'Value': entry.value})`,
  );
}

export function bindExplode(node: Explode, left: BoundFrom, context: QueryContext): BoundFrom {
  const { source, alias, outer } = node;
  const { binding } = context;
  const inner = { ...context, scope: new Scope(left.ranges, left.columns, context.outer), clause: "APPLY" };
  const list = blaming(source.span, () => {
    if (source.kind !== "values") return asList(bindExpr(source, inner), binding);
    const rows = source.rows.map(({ items, span }) => ({ exprs: items.map((item) => bindExpr(item, inner)), span }));
    return listOfRows(unifyColumns(rows, "VALUES list", binding));
  });
  const names = node.columns.length > 0 ? node.columns.map(({ name }) => name) : [alias];
  refuseDuplicates("column", names);
  const { plan, values } = exploded(left.plan, list, outer, source.kind === "values" || names.length > 1, binding);
  if (values.length !== names.length)
    throw invalidQuery(`there are ${names.length} name(s) for ${values.length} column(s)`).at(alias.span);
  const typed = new Projection(binding.ids, outputOf(plan));
  const columns = names.map((name, at): NamedColumn => {
    const [column, stated] = [present(values[at]), node.columns[at]?.type];
    if (!stated) return { name: name.text, column, nullable: outer || undefined };
    const { type, nullable } = bindField(name, stated, binding);
    const value = blaming(name.span, () => binding.library.assign(column, type));
    return { name: name.text, column: typed.column(value, name.text), nullable: outer || nullable };
  });
  const range = { name: node.columns.length > 0 ? alias : undefined, columns };
  return { plan: typed.over(plan), columns: [...left.columns, ...columns], ranges: [...left.ranges, range], order: [] };
}

/** Null cells never give a row. INCLUDE NULLS keeps, as U-SQL did, one row for an input that has nothing else. */
export function bindUnpivot(node: Unpivot, left: BoundFrom, { binding }: QueryContext): BoundFrom {
  const scope = new Scope(left.ranges, left.columns, undefined);
  const cells = node.cells.map((cell) => {
    const { id } = bindColumn(cell, scope, "UNPIVOT", binding);
    // Two names may share a column, of which only one is meant.
    const text = cell.kind === "name" || cell.kind === "member" ? cell.name.text : undefined;
    const found = left.columns.find(({ name, column }) => name === text && column.id === id);
    if (!found) throw invalidQuery("UNPIVOT takes columns only").at(cell.span);
    return found;
  });
  refuseDuplicates(
    "column",
    cells.map(({ name }) => ({ text: name, span: node.span })),
  );
  const kept = left.columns.filter((column) => !cells.includes(column));
  refuseDuplicates("column", [...kept.map(({ name }) => ({ text: name, span: node.span })), node.by, node.value]);
  const values = binding.library.unify(
    cells.map(({ column }) => column),
    "UNPIVOT",
  );
  const all = listOfRows(cells.map(({ name }, at) => [literal(name, types.text), present(values[at])]));
  const given = apply(
    "without_nulls",
    [all],
    all.type,
    ([sql]) => `list_filter(${sql}, lambda cell: cell.f1 IS NOT NULL)`,
  );
  const { plan, values: made } = exploded(left.plan, given, node.includesNulls, true, binding);
  const columns = [
    ...kept,
    ...[node.by, node.value].map(({ text }, at) => ({ name: text, column: present(made[at]), nullable: true })),
  ];
  return { plan, columns, ranges: [{ name: node.alias, columns }], order: [] };
}
