// A table's name as a value, and `.*` inside an expression.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { typeName } from "#lib/types/forms.ts";
import { namedApart, recordField, recordOf, shownName } from "../functions/core/nested.ts";
import { type Expr, literal } from "../plan/expr.ts";
import { caseWhen } from "../plan/operations.ts";
import type { Expression, MemberExpression, Name } from "../syntax/ast.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import type { Range, Scope } from "./scope.ts";

/** `t.*` or `(record).*`. */
export function isStar(node: Expression): node is MemberExpression & { readonly name: { readonly text: "*" } } {
  return node.kind === "member" && node.name.text === "*" && !node.name.exact;
}

function rowOf({ columns: all, scalar, present }: Range, span: Span, { mentions }: ExprContext): Expr {
  const columns = all.filter(({ unlisted }) => !unlisted);
  for (const { column } of columns) mentions?.set(column.id, span);
  if (scalar && columns[0]) return columns[0].column;
  const names = namedApart(columns.map(({ name }) => name));
  const row = recordOf(columns.map(({ name, column }, at) => [names[at] ?? name, column]));
  return present ? caseWhen([[present, row]], literal(null, row.type)) : row;
}

/** The row that a name stands for, if it is a table's and no column's. */
export function wholeRow(name: Name, context: ExprContext): Expr | undefined {
  const { scope, binding } = context;
  const range = binding.library.dialect === "sql" && !scope.findColumn(name) && scope.findRange(name);
  return range ? rowOf(range, name.span, context) : undefined;
}

/** PostgreSQL reserves `user`. Here a column may have that name, and then goes first. */
export function sessionUser(name: Name, { scope, binding }: ExprContext): Expr | undefined {
  const isKeyword = binding.library.dialect === "sql" && name.text === "user" && !name.exact;
  return isKeyword && !scope.findColumn(name) ? binding.library.call("current_user", [], binding) : undefined;
}

/** The table that `[database.]schema.table` names. */
export function qualifiedRange(node: Expression, scope: Scope): Range | undefined {
  if (node.kind !== "member") return undefined;
  const { receiver } = node;
  const root = receiver.kind === "member" ? receiver.receiver : receiver;
  if (root.kind !== "name" || scope.findColumn(root.name)) return undefined;
  return scope.findTable(receiver.kind === "member" ? receiver.name : root.name, node.name);
}

function starredRange({ receiver }: MemberExpression, { scope }: ExprContext): Range | undefined {
  if (receiver.kind !== "name") return qualifiedRange(receiver, scope);
  return scope.findRange(receiver.name) ?? (scope.findColumn(receiver.name) ? undefined : scope.range(receiver.name));
}

/** Where one value is wanted, `t.*` is the row. */
export function bindStar(node: MemberExpression, context: ExprContext): Expr {
  const range = starredRange(node, context);
  return range ? rowOf(range, node.span, context) : bindExpr(node.receiver, context);
}

/** Where a list is, it is the fields. */
export function expandStar(node: MemberExpression, context: ExprContext): { name: string; expr: Expr }[] {
  const range = starredRange(node, context);
  if (range) {
    for (const { column } of range.columns) context.mentions?.set(column.id, node.span);
    return range.columns.filter(({ unlisted }) => !unlisted).map(({ name, column }) => ({ name, expr: column }));
  }
  const record = bindExpr(node.receiver, context);
  if (record.type.kind !== "record") throw typeMismatch(`${typeName(record.type)} has no fields`).at(node.span);
  return record.type.fields.map(({ name }) => ({ name: shownName(name), expr: recordField(record, name) }));
}
