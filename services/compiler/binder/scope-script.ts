import { present } from "#lib/errors/assert.ts";
import { badParameter, duplicateName, invalidQuery } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { isNested, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { evaluate } from "../emit/evaluate.ts";
import { outputTarget } from "../files/file-set.ts";
import { outputterFormat } from "../files/options.ts";
import { type Expr, literal } from "../plan/expr.ts";
import type { Declare, Output, ScopeStatement } from "../syntax/ast.ts";
import { bindStreamOutput } from "./clustering.ts";
import { bindConstant, evaluateText } from "./constants.ts";
import { type Binding, blaming, blamingAsync } from "./context.ts";
import { bindRootQuery, type Effects, fieldsOf, sinkOf, type Write } from "./job.ts";
import { shareRowset } from "./query.ts";
import { evaluateOptions } from "./sources.ts";
import { admitsNull, bindType } from "./types.ts";

export async function bindScopeScript(
  statements: readonly ScopeStatement[],
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<Effects> {
  const writes: Write[] = [];
  for (const statement of statements) {
    await blamingAsync(statement.span, async () => {
      if (statement.kind === "declare") await declare(statement, parameters, binding);
      else if (statement.kind === "output") writes.push(await bindOutput(statement, writes, binding));
      else {
        const { name, query } = statement;
        if (binding.variables.has(name.text)) throw duplicateName("variable", name.text).at(name.span);
        binding.rowsets.set(name.text, shareRowset(name, await bindRootQuery(query, binding), binding));
      }
    });
  }
  if (writes.length > 0) return { writes, catalogChanges: [] };
  throw invalidQuery("the script has no OUTPUT, so it would do nothing").at(
    statements.at(-1)?.span ?? { start: 0, end: 0 },
  );
}

async function declare(node: Declare, parameters: ReadonlyMap<string, string>, binding: Binding): Promise<void> {
  const { library, variables } = binding;
  const name = node.name.text;
  // An EXTERNAL declaration is only a default.
  if (node.external && variables.has(name)) return;
  if (variables.has(name) || binding.rowsets.has(name)) throw duplicateName("variable", name).at(node.name.span);

  const written = bindConstant(node.value, "a variable's value", binding);
  const type = node.type ? bindType(node.type, library) : library.settle(written).type;
  const initial = blaming(node.value.span, () => library.assign(written, type));
  const passed = node.external ? parameters.get(name.slice(1)) : undefined;
  const value = await (passed === undefined
    ? blamingAsync(node.value.span, () => settle(initial, binding))
    : parse(passed, initial, node, binding));
  if (node.type && value.kind === "literal" && value.value === null && !admitsNull(node.type, type, library)) {
    throw invalidQuery(`${name} cannot be null`).at(node.value.span).hinting(`declare it as ${node.type.name}?`);
  }
  variables.set(name, value);
}

/** Evaluates now, so that every use sees one value. A collection stays the expression that builds it. */
async function settle(expr: Expr, binding: Binding): Promise<Expr> {
  return isNested(expr.type) ? expr : present((await evaluate([expr], binding.surroundings))[0]);
}

async function parse(text: string, { type }: Expr, { name }: Declare, binding: Binding): Promise<Expr> {
  try {
    return await settle(binding.library.assign({ ...literal(text, types.text), untyped: true }, type), binding);
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
    throw badParameter(
      `the parameter ${name.text.slice(1)} is ${JSON.stringify(text)}, which is not a valid ${typeName(type, "scope")}`,
    ).at(name.span);
  }
}

async function bindOutput(node: Output, earlier: readonly Write[], binding: Binding): Promise<Write> {
  const relation = await bindRootQuery(node.query, binding);
  const fields = fieldsOf(relation);
  const path = await evaluateText(node.path, "a path", binding);
  const target = blaming(node.path.span, () => outputTarget(path, fields));
  if (
    earlier.some(({ output }) => JSON.stringify({ ...output.target, lifetimeMs: undefined }) === JSON.stringify(target))
  )
    throw duplicateName("output path", path).at(node.path.span);
  const { using } = node;
  if ("keys" in using) return bindStreamOutput(using, sinkOf(relation), { fields, target }, binding);
  const options = await evaluateOptions(using, binding);
  const format = blaming(using.span, () => outputterFormat(using.name, options, path, fields));
  return { sink: sinkOf(relation), output: { format, fields, target } };
}
