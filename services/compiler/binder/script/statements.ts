// A SCOPE script, statement by statement.
import { raised } from "#lib/errors/codes/catalog.ts";
import { duplicateName, invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import type { Branch, Name, QueryBody, ScopeStatement, Setting } from "../../syntax/ast.ts";
import { previousResult, previousRowset } from "../../syntax/scope/sources.ts";
import { bindAlterTable } from "../catalog/alter-table.ts";
import { bindInsert } from "../catalog/insert.ts";
import { unknownTable } from "../catalog/lookup.ts";
import { bindCreate, bindDrop, bindUse } from "../catalog/objects.ts";
import { bindCreateTable, bindDropTable } from "../catalog/table-definition.ts";
import { evaluateConstant, evaluateText } from "../constants.ts";
import { type Binding, blamingAsync, type NamedRowset } from "../context.ts";
import { bindRootQuery } from "../job.ts";
import { bindOutput } from "../output.ts";
import { shareRowset } from "../query.ts";
import { refuseDuplicates } from "../scope.ts";
import { bindModule, bindResources } from "../user-code/declarations.ts";
import { callFunction, callProcedure, importPackage } from "./calls.ts";
import { declareObject } from "./definitions.ts";
import { settleFacts } from "./facts.ts";
import { declareVariable, placeholderValue, reassign, setPlaceholders } from "./values.ts";

type Parameters = ReadonlyMap<string, string>;

const maxWarnings = 100;

export async function bindScopeScript(
  statements: readonly ScopeStatement[],
  parameters: Parameters,
  binding: Binding,
): Promise<void> {
  const values = [...parameters].map(([name, text]) => [name, placeholderValue(text, binding.library)] as const);
  setPlaceholders(new Map(values), binding);
  await bindStatements(statements, binding, parameters);
  if (statements.every(({ kind }) => /^(?:declare|assignment|module|resource|results|using|setting)/.test(kind))) {
    throw invalidQuery("the script has no OUTPUT, so it would do nothing").at(
      statements.at(-1)?.span ?? { start: 0, end: 0 },
    );
  }
}

export async function bindStatements(
  statements: readonly ScopeStatement[],
  binding: Binding,
  parameters: Parameters = new Map(),
): Promise<void> {
  for (const statement of statements) {
    if (binding.hasReturned) return;
    await blamingAsync(statement.span, async () => {
      // What these hold is settled if and when it is reached.
      if (!["if", "create", "declare-object", "refused"].includes(statement.kind))
        await settleFacts(statement, binding);
      await bindStatement(statement, binding, parameters);
    });
  }
}

async function bindStatement(node: ScopeStatement, binding: Binding, parameters: Parameters): Promise<void> {
  switch (node.kind) {
    case "refused":
      throw node.error;
    case "return":
      if (binding.depth === 0) throw invalidQuery("RETURN belongs in a function or procedure");
      binding.hasReturned = true;
      return;
    case "if":
      return bindStatements(await takenBranch(node.branches, binding), binding, parameters);
    case "declare":
      if (binding.declared.has(node.name.text)) throw duplicateName("variable", node.name.text).at(node.name.span);
      return declareVariable(node, parameters, binding);
    case "reassign":
      return reassign({ ...node, kind: "declare" }, binding);
    case "assignment": {
      const query = binding.rowsets.has(previousRowset) ? withImpliedInput(node.query) : node.query;
      const name = node.name ?? { text: "result", exact: true, span: node.span };
      return assign(node.name, shareRowset(name, await bindRootQuery(query, binding), binding), binding);
    }
    case "results": {
      refuseDuplicates("rowset", node.names);
      const results = await callFunction(node.call, node.names.length, binding);
      for (const [index, rowset] of results.entries()) assign(node.names[index], rowset, binding);
      return;
    }
    case "output":
      binding.writes.push(await bindOutput(node, binding));
      return;
    case "raise": {
      const message = await evaluateText(node.message, "a message", binding);
      if (node.fatal) throw raised(message);
      return warn(message, binding);
    }
    case "setting":
      return bindSetting(node, binding);
    case "using":
      if (node.alias) binding.typeAliases.set(node.alias.text, node.type.name);
      return;
    case "export":
      binding.exports.push(node.exported);
      return bindStatement(node.exported, binding, parameters);
    case "export-rowset": {
      const rowset = binding.rowsets.get(node.name.text);
      if (!rowset) throw unknownTable(node.name, binding);
      binding.exports.push({ kind: node.kind, rowset });
      return;
    }
    case "module":
      return bindModule(node, binding);
    case "resource":
      return bindResources(node, binding);
    case "import":
      return importPackage(node, binding);
    case "procedure-call":
      return callProcedure(node, binding);
    case "declare-object":
      return declareObject(node, binding);
    case "use":
      return bindUse(node, binding);
    case "create":
      return bindCreate(node, binding);
    case "drop":
      return bindDrop(node, binding);
    case "create-table":
      return bindCreateTable(node, binding);
    case "drop-table":
      return bindDropTable(node, binding);
    case "alter-table":
      return bindAlterTable(node, binding);
    case "insert":
      return bindInsert(node, binding);
  }
}

async function takenBranch(branches: readonly Branch[], binding: Binding): Promise<readonly ScopeStatement[]> {
  for (const { condition, body } of branches) {
    if (!condition) return body;
    if (condition.kind === "refused") throw condition.error;
    await settleFacts(condition, binding);
    const { value } = await evaluateConstant(condition, "the condition of an IF", types.boolean, binding);
    if (value === "true") return body;
  }
  return [];
}

function assign(name: Name | undefined, rowset: NamedRowset, { rowsets, variables, declared }: Binding): void {
  if (name && (variables.has(name.text) || declared.has(name.text)))
    throw duplicateName("variable", name.text).at(name.span);
  if (name) rowsets.set(name.text, rowset);
  rowsets.set(previousRowset, rowset);
}

/** In classic SCOPE, a SELECT without FROM reads the previous statement's result. */
function withImpliedInput<Body extends QueryBody>(node: Body): Body {
  if (node.kind === "query") return { ...node, body: withImpliedInput(node.body) };
  if (node.kind === "sample") return { ...node, source: withImpliedInput(node.source) };
  if (node.kind === "set-operation") return { ...node, operands: node.operands.map(withImpliedInput) };
  if (node.kind !== "select" || node.from || !node.classic) return node;
  const { span } = node;
  return {
    ...node,
    from: { kind: "source", source: previousResult(span), lateral: false, alias: undefined, columnAliases: [], span },
  };
}

function warn(message: string, { warnings }: Binding): void {
  if (warnings.length <= maxWarnings)
    warnings.push(`warning: ${warnings.length < maxWarnings ? message : "and more, left out"}`);
}

async function bindSetting({ name, value }: Setting, binding: Binding): Promise<void> {
  const text = (await evaluateConstant(value, "a setting", undefined, binding)).value ?? "";
  // It is the one known switch that changes what a script means.
  if (/EmptyStringAsNullWhenQuoting\s*:\s*on/i.test(text))
    throw notSupported("EmptyStringAsNullWhenQuoting").at(value.span).hinting('give the extractor nullEscape: ""');
  // What U-SQL kept behind previews is always on.
  if (name.text.toLowerCase() !== "@@featurepreviews") warn(`SET ${name.text} has no effect`, binding);
}
