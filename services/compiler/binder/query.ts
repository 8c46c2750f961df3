import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { outputOf } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { type Scan, uniqueColumns } from "../plan/plan.ts";
import { useShared } from "../plan/program.ts";
import type { Name, OrderItem, Query, QueryBody } from "../syntax/ast.ts";
import { unknownTable } from "./catalog/lookup.ts";
import { withCommonTables } from "./common-tables.ts";
import {
  type Binding,
  blaming,
  type NamedRowset,
  type QueryContext,
  type ResolvedSource,
  writtenAt,
} from "./context.ts";
import { bindExpr } from "./expression.ts";
import { limited } from "./limit.ts";
import { Projection } from "./projection.ts";
import { ordering, sortKeys } from "./reductions.ts";
import { bindSample } from "./sample.ts";
import { matchName, type NamedColumn, type Relation, Scope } from "./scope.ts";
import { bindSelect, selectedItem } from "./select.ts";
import { bindSetOperation, bindValues } from "./set-operation.ts";
import { bindUserExtract } from "./user-code/files.ts";
import { scanUserFormat } from "./user-code/formats.ts";
import { bindUserQuery } from "./user-code/operators.ts";

export function bindQuery(node: Query, outerContext: QueryContext): Relation {
  const context = withCommonTables(node, outerContext);
  const { body, orderBy } = node;
  const relation =
    body.kind === "select"
      ? blaming(body.span, () => bindSelect(body, orderBy, context))
      : sorted(bindBody(body, context), orderBy, context);
  writtenAt(body.span, relation, context.binding);
  return writtenAt(node.span, limited(relation, node, context), context.binding);
}

export function bindBody(node: QueryBody, context: QueryContext): Relation {
  const { binding } = context;
  switch (node.kind) {
    case "query":
      return bindQuery(node, context);
    case "select":
      return blaming(node.span, () => bindSelect(node, [], context));
    case "set-operation":
      return blaming(node.span, () => bindSetOperation(node, context));
    case "values":
      return blaming(node.span, () => bindValues(node, context));
    case "sample":
      return blaming(node.span, () => bindSample(node, bindBody(node.source, context), binding));
    case "process":
    case "reduce":
    case "combine":
      return blaming(node.span, () => bindUserQuery(node, context));
    case "extract": {
      const [{ using }, source] = [node, present(binding.sources.get(node))];
      return "kind" in using
        ? blaming(using.span, () => bindUserExtract(using, source, binding))
        : scan(source, binding);
    }
    case "file":
    case "stream":
      return scan(present(binding.sources.get(node)), binding);
    case "rowset-call":
      return present(binding.named.get(node)).use();
    case "table": {
      const rowset =
        matchName(context.commonTables, ({ name }) => name.text, node.name).at(-1) ??
        binding.rowsets.get(node.name.text) ??
        binding.named.get(node);
      if (rowset) return rowset.use();
      throw unknownTable(
        node.name,
        binding,
        context.commonTables.map(({ name }) => name.text),
      );
    }
  }
}

export function scan({ columns, ...stored }: ResolvedSource, binding: Binding): Relation {
  const [{ source }, { ids }] = [stored, binding];
  const user = source.format.kind === "file-list" && source.format.user;
  if (user) return scanUserFormat(user, { columns, ...stored }, binding);
  const fields = [...source.fields, ...source.virtualFields];
  const reads = columns.map(({ name, field }) => ({ column: ids.column(name, present(fields[field]).type), field }));
  const plan: Scan = { kind: "scan", ...stored, reads };
  return {
    plan,
    columns: reads.map(({ column, field }) => ({ name: column.name, column, nullable: fields[field]?.nullable })),
    order: [],
  };
}

export function renamed(columns: readonly NamedColumn[], names: readonly Name[]): NamedColumn[] {
  const extra = names[columns.length];
  if (extra) throw invalidQuery(`there are ${names.length} names for ${columns.length} column(s)`).at(extra.span);
  return columns.map(({ name, column, nullable, unlisted }, index) => ({
    name: names[index]?.text ?? name,
    column,
    nullable,
    unlisted,
  }));
}

function sorted(relation: Relation, orderBy: readonly OrderItem[], context: QueryContext): Relation {
  if (orderBy.length === 0) return relation;
  const scope = new Scope([], relation.columns, context.outer);
  const items = relation.columns.map(({ name, column }) => ({ name, expr: column }));
  const orderings = orderBy.map((item) => {
    const expr =
      selectedItem(item.expr, items, context) ?? bindExpr(item.expr, { ...context, scope, clause: "this ORDER BY" });
    return ordering(item, expr, context);
  });
  const projection = new Projection(context.binding.ids, outputOf(relation.plan));
  const order = sortKeys(orderings, (expr) => projection.column(expr));
  return { plan: projection.over(relation.plan), columns: relation.columns, order };
}

/** Defines a rowset that is computed once, however often it is used. */
export function shareRowset(name: Name, { plan, columns, order }: Relation, { ids, shared }: Binding): NamedRowset {
  const id = ids.rowset();
  shared.push({ id, name: name.text, plan });
  const carried = uniqueColumns([...columns, ...order].map(({ column }) => column));
  let uses = 0;
  return {
    name,
    use() {
      const use = uses++ === 0 ? useShared(id, carried) : useShared(id, carried, (column) => ids.like(column));
      const own = new Map(use.reads.map(({ source, column }) => [source.id, column]));
      const inUse = <T extends { readonly column: Column }>(item: T): T => ({
        ...item,
        column: present(own.get(item.column.id)),
      });
      return { plan: use, columns: columns.map(inUse), order: order.map(inUse) };
    },
  };
}
