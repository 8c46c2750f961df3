import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Expr } from "../plan/expr.ts";
import type { Expression, SelectItem } from "../syntax/ast.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { isNullable } from "./nullability.ts";
import { postgresName } from "./result-names.ts";
import { refuseDuplicates } from "./scope.ts";
import { expandStar, isStar } from "./whole-row.ts";

export interface SelectedItem {
  readonly name: string;
  readonly expr: Expr;
  readonly nullable?: boolean | undefined;
}

export function bindSelectList(nodes: readonly SelectItem[], context: ExprContext): SelectedItem[] {
  const { scope, mentions, binding } = context;
  const items = nodes.flatMap((node): (SelectedItem & { span: Span })[] => {
    const { span } = node;
    if (node.kind === "item" && isStar(node.expr))
      return expandStar(node.expr, context).map((field) => ({ ...field, span, nullable: true }));
    if (node.kind === "item") {
      const expr = bindExpr(node.expr, context);
      const name = node.alias?.text ?? impliedName(node.expr, expr, context);
      return [{ name, expr, span, nullable: binding.library.dialect === "sql" || isNullable(node.expr, context) }];
    }
    const { columns } = node.qualifier ? scope.range(node.qualifier) : scope;
    if (scope.ranges.length + columns.length === 0) throw invalidQuery("SELECT * needs a FROM clause").at(span);
    for (const { column } of columns) mentions?.set(column.id, span);
    return columns
      .filter(({ unlisted }) => !unlisted)
      .map(({ name, column, nullable }) => ({ name, expr: column, span, nullable }));
  });
  // A rowset's columns are known only by name.
  if (binding.library.dialect === "scope")
    refuseDuplicates(
      "column",
      items.map(({ name, span }) => ({ text: name, span })),
    );
  return items;
}

function impliedName(node: Expression, bound: Expr, { scope, binding, outer }: ExprContext): string {
  if (node.kind === "name" || (node.kind === "member" && !node.args)) {
    // A file's `OrderId` keeps its spelling when SQL selects it as `orderid`.
    const visible = [...scope.columns, ...scope.ranges.flatMap((range) => range.columns)];
    return (
      visible.find(({ name, column }) => column === bound && !node.name.exact && name.toLowerCase() === node.name.text)
        ?.name ?? node.name.text
    );
  }
  if (binding.library.dialect === "sql") return postgresName(node) ?? "?column?";
  if (outer) return `item at ${node.span.start}`;
  throw invalidQuery("this column needs a name").at(node.span).hinting("add AS and a name");
}
