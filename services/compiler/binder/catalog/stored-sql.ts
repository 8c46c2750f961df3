// Expressions of SQL that the catalog keeps as text: defaults and checks.
import type { TableColumn } from "#lib/catalog/table.ts";
import type { Span } from "#lib/errors/source.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { parseStoredExpression } from "../../syntax/sql/statement.ts";
import { bindConstant } from "../constants.ts";
import type { Binding } from "../context.ts";
import type { Scope } from "../scope.ts";
import { enter, within } from "../script/definitions.ts";

export function textAt({ start, end }: Span, { script }: Binding): string {
  return script.text.slice(start, end);
}

export async function bindStoredExpression(
  text: string,
  label: string,
  type: TableColumn["type"],
  caller: Binding,
  scope?: Scope,
): Promise<Expr> {
  const script = { name: label, text };
  const binding = await enter({ script, home: caller.home, label, dialect: "sql" }, caller);
  return within(script, () =>
    binding.library.assign(bindConstant(parseStoredExpression(text), label, binding, scope), type),
  );
}

export async function defaultOfColumn({ name, type, default: text }: TableColumn, binding: Binding): Promise<Expr> {
  return text === undefined
    ? literal(null, type)
    : bindStoredExpression(text, `the default of "${name}"`, type, binding);
}
