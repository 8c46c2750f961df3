// A prepared query is only its text, among the session's settings. Each EXECUTE compiles it again.

import { alreadyExists, invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { type Deallocate, type Execute, type Name, type Prepare, walkSyntax } from "../../syntax/ast.ts";
import { parseSqlStatement, splitSqlStatements } from "../../syntax/sql/statement.ts";
import { settingOf } from "../../syntax/sql/statements/prepared.ts";
import { CatalogDraft } from "../catalog/draft.ts";
import { bindDeclared, conforming } from "../catalog/user-types.ts";
import { bindConstant } from "../constants.ts";
import type { Binding } from "../context.ts";
import { unlimited } from "../routines/definition.ts";
import { within } from "../script/definitions.ts";
import { bindStatement } from "../sql-statement.ts";

const maxParameters = 65_535;

function textOf(name: Name, { settings }: Binding): string {
  const text = settings[settingOf(name)];
  if (text === undefined) throw unknownName("prepared query", name.text).at(name.span);
  return text;
}

function parameterCount({ statement, types }: Prepare): number {
  let count = types.length;
  walkSyntax(statement, (node) => {
    if (node.kind === "variable" && "name" in node) count = Math.max(count, Number(node.name) || 0);
  });
  return Math.min(count, maxParameters);
}

function bindWith(node: Prepare, values: readonly Expr[], binding: Binding): Promise<void> {
  const { library, variables } = binding;
  for (const [at, value] of values.entries()) {
    const stated = node.types[at];
    const declared = stated && bindDeclared(unlimited(stated), binding);
    const type = declared?.type;
    const isKept = !type || (type.kind === "decimal" && value.type.kind === "decimal");
    variables.set(String(at + 1), conforming(isKept ? value : library.assign(value, type), declared ?? value, binding));
  }
  return bindStatement(node.statement, binding);
}

async function bindExecute({ name, args }: Execute, binding: Binding): Promise<void> {
  const script = { name: `prepared query ${name.text}`, text: textOf(name, binding) };
  const node = parseSqlStatement(splitSqlStatements(script.text)[0] ?? []);
  if (node.kind !== "prepare") throw unknownName("prepared query", name.text).at(name.span);
  const count = parameterCount(node);
  if (args.length !== count) throw invalidQuery(`"${name.text}" takes ${count} value(s), not ${args.length}`);
  const values = args.map((arg) => bindConstant(arg, "a parameter", binding));
  await within(script, () => bindWith(node, values, { ...binding, script }));
}

export async function bindPrepared(node: Prepare | Execute | Deallocate, binding: Binding): Promise<void> {
  if (node.kind === "execute") return bindExecute(node, binding);
  if (node.kind === "deallocate") return void (node.name && textOf(node.name, binding));
  const { name } = node;
  if (settingOf(name) in binding.settings) throw alreadyExists("prepared query", name.text).at(name.span);
  // Bound only for its mistakes.
  const nulls = Array.from({ length: parameterCount(node) }, () => literal(null, types.null));
  await bindWith(node, nulls, {
    ...binding,
    shared: [],
    writes: [],
    catalog: new CatalogDraft(binding.catalog),
    isDryRun: true,
  });
}
