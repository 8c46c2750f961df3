// Table functions, procedures, packages and views in files: each call binds the body anew, in the caller's job.
import { present } from "#lib/errors/assert.ts";
import { duplicateName, invalidQuery, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Field } from "#lib/types/data-type.ts";
import { outputOf } from "../../plan/columns.ts";
import type { Expr } from "../../plan/expr.ts";
import type {
  Argument,
  Expression,
  ImportPackage,
  Name,
  ObjectName,
  Parameter,
  Query,
  QueryBody,
  Routine,
  RoutineCall,
  RowsetCall,
} from "../../syntax/ast.ts";
import { objectName } from "../../syntax/catalog.ts";
import { refuseEffects } from "../../syntax/scope/definitions.ts";
import { parseScopeScript, parseViewFile } from "../../syntax/scope/script.ts";
import { assignedValue } from "../catalog/insert.ts";
import { partsOf } from "../catalog/lookup.ts";
import { evaluateConstant, evaluateText } from "../constants.ts";
import { type Binding, blaming, blamingAsync, type NamedRowset } from "../context.ts";
import { bindRootQuery } from "../job.ts";
import { Projection } from "../projection.ts";
import { shareRowset } from "../query.ts";
import type { Relation } from "../scope.ts";
import { bindModule } from "../user-code/declarations.ts";
import { bindRowType, enter, type Found, findDefinition, requireDefinition, within } from "./definitions.ts";
import { settleFacts } from "./facts.ts";
import { bindStatements } from "./statements.ts";
import { copyVariable, declareAcross, setPlaceholders } from "./values.ts";

/** What `a.b.c` names, if that is all the expression is. */
export function nameIn(node: Expression): ObjectName | undefined {
  if (node.kind === "name") return objectName([node.name], node.span);
  const head = node.kind === "member" && !node.args ? nameIn(node.receiver) : undefined;
  return head && node.kind === "member" ? objectName([...partsOf(head), node.name], node.span) : undefined;
}

function rowsetNameIn(node: Expression): ObjectName | undefined {
  return node.kind === "variable" ? { text: node.name, exact: true, span: node.span } : nameIn(node);
}

function callIn(node: Expression): { name: ObjectName | undefined; args: readonly Expression[] } | undefined {
  if (node.kind === "call") return { name: objectName([node.name], node.span), args: node.args };
  if (node.kind === "invocation") return { name: rowsetNameIn(node.callee), args: node.args };
  return node.kind === "member" && node.args
    ? { name: nameIn({ ...node, args: undefined }), args: node.args }
    : undefined;
}

/** An argument is parsed as an expression, since only its parameter tells that it is a rowset. */
function asQuery(node: Expression): Query {
  if (node.kind === "subquery") return node.query;
  const { span } = node;
  const [name, call] = [rowsetNameIn(node), callIn(node)];
  const args = (call?.args ?? []).map((value) => ({
    name: undefined,
    value: nameIn(value)?.text === "DEFAULT" ? undefined : value,
    span: value.span,
  }));
  const body: QueryBody | undefined = name
    ? { kind: "table", name, span }
    : call?.name && { kind: "rowset-call", name: call.name, args, span };
  if (!body) throw typeMismatch("this parameter takes a rowset, a table or a query in brackets").at(span);
  return { kind: "query", commonTables: [], body, orderBy: [], limit: undefined, offset: undefined, span };
}

/** The declared columns, found by name. */
function conformed(relation: Relation, fields: readonly Field[], holder: string, binding: Binding): Relation {
  const projection = new Projection(binding.ids, outputOf(relation.plan));
  const columns = fields.map((field) => {
    const { name, nullable } = field;
    const source = relation.columns.find((column) => column.name === name);
    if (!source) {
      const names = relation.columns.map((column) => column.name).join(", ");
      throw typeMismatch(`${holder} needs a column "${name}"`).hinting(`the rows have ${names}`);
    }
    // A check for null would keep filters from reaching the files.
    const target = { ...field, nullable: nullable || source.nullable === false };
    return { name, nullable, column: projection.column(assignedValue(source, target, holder, binding), name) };
  });
  return { plan: projection.over(relation.plan), columns, order: relation.order };
}

function matchArguments(
  args: readonly Argument[],
  { definition: { parameters }, label }: Found<Routine>,
): Map<Parameter, Argument> {
  const matched = new Map<Parameter, Argument>();
  for (const [index, arg] of args.entries()) {
    const { name, span } = arg;
    const parameter = name ? parameters.find((each) => each.name.text === name.text) : parameters[index];
    if (!parameter) {
      if (!name) throw invalidQuery(`${label} takes ${parameters.length} argument(s), not ${args.length}`).at(span);
      throw unknownName("parameter", name.text)
        .at(span)
        .hinting(
          didYouMean(
            name.text,
            parameters.map((each) => each.name.text),
          ),
        );
    }
    if (matched.has(parameter)) throw duplicateName("parameter", parameter.name.text).at(span);
    matched.set(parameter, arg);
  }
  return matched;
}

/** Gives the callee's names as its body leaves them. */
async function run(found: Found<Routine>, args: readonly Argument[], caller: Binding): Promise<Binding> {
  const { definition, script, label } = found;
  const matched = matchArguments(args, found);
  const callee = await enter(found, caller);
  for (const parameter of definition.parameters) {
    const { name, type, rowType, fallback } = parameter;
    const given = matched.get(parameter)?.value;
    const [value, from] = given ? [given, caller] : [fallback, callee];
    if (!value) throw invalidQuery(`${label} needs a value for ${name.text}, which has no default`);
    const isTable = rowType && (!type || ("text" in rowType && (await findDefinition("type", rowType, callee))));
    const fields = isTable && (await within(script, () => bindRowType(rowType, callee)));
    await within(from.script, async () => {
      if (!given) await settleFacts(value, from);
      if (!fields) {
        const { span } = value;
        return declareAcross(
          { kind: "declare", name: { ...name, span }, external: false, type, value, span },
          from,
          callee,
        );
      }
      const rows = await bindRootQuery(asQuery(value), from);
      const relation = blaming(value.span, () => conformed(rows, fields, `${name.text} of ${label}`, callee));
      callee.rowsets.set(name.text, shareRowset(name, relation, callee));
    });
  }
  await within(script, () => bindStatements(definition.body, callee));
  return callee;
}

async function resultsOf(found: Found<Routine>, args: readonly Argument[], caller: Binding): Promise<NamedRowset[]> {
  const callee = await run(found, args, caller);
  const results: NamedRowset[] = [];
  for (const { name, rowType } of found.definition.results) {
    const conform = async (): Promise<NamedRowset> => {
      const rowset = callee.rowsets.get(name.text);
      if (!rowset) throw invalidQuery(`${found.label} never assigns ${name.text || "a rowset"}`);
      if (!rowType) return rowset;
      const fields = await bindRowType(rowType, callee);
      return shareRowset(rowset.name, conformed(rowset.use(), fields, `the result of ${found.label}`, callee), callee);
    };
    results.push(await within(found.script, () => blamingAsync(name.span, conform)));
  }
  return results;
}

export async function callFunction(
  { name, args }: RoutineCall,
  wanted: number,
  binding: Binding,
): Promise<NamedRowset[]> {
  const found = await requireDefinition("function", name, binding);
  const { results } = found.definition;
  if (results.length === wanted) return resultsOf(found, args, binding);
  const names = results.map((result) => result.name.text).join(", ");
  throw invalidQuery(`${found.label} gives ${results.length} rowset(s), not ${wanted}`).hinting(
    results.length > 1 ? `write (${names}) = ${name.text}(...);` : undefined,
  );
}

/** A file that holds a CREATE VIEW, or statements that end in EXPORT. */
async function callFile(pathNode: Expression, args: readonly Argument[], caller: Binding): Promise<NamedRowset> {
  const path = await evaluateText(pathNode, "a path", caller);
  const script = await blamingAsync(pathNode.span, () => caller.modules.readScript(path));
  const place = { label: `the view "${path}"`, script, home: caller.home };
  const definition = await within(script, () => parseViewFile(script.text));
  if (definition) return present((await resultsOf({ ...place, definition }, args, caller))[0]);

  const values = new Map<string, Expr>();
  const texts = new Map<string, string>();
  for (const { name, value } of args) {
    if (!name || !value) continue;
    const constant = await evaluateConstant(value, "a parameter", undefined, caller);
    values.set(name.text.slice(1), constant);
    texts.set(name.text.slice(1), constant.value ?? "");
  }
  const callee = await enter(place, caller);
  setPlaceholders(values, callee);
  const { statements, placeholders } = await within(script, () => parseScopeScript(script.text, texts));
  const stray = args.find(({ name }) => !placeholders.includes(name?.text.slice(1) ?? ""));
  if (stray) throw unknownName("parameter", stray.name?.text.slice(1) ?? "").at(stray.span);
  await within(script, () => {
    refuseEffects(statements, "view");
    return bindStatements(statements, callee);
  });
  const exported = callee.exports.findLast((each) => each.kind === "export-rowset");
  if (!exported) throw invalidQuery(`${place.label} has neither a CREATE VIEW nor an EXPORT`).at(pathNode.span);
  return exported.rowset;
}

export async function callForRows(node: RowsetCall, binding: Binding): Promise<NamedRowset> {
  return "path" in node ? callFile(node.path, node.args, binding) : present((await callFunction(node, 1, binding))[0]);
}

export async function callProcedure({ name, args }: RoutineCall, binding: Binding): Promise<void> {
  await run(await requireDefinition("procedure", name, binding), args, binding);
}

export async function importPackage({ name, args, alias }: ImportPackage, binding: Binding): Promise<void> {
  const found = await requireDefinition("package", name, binding);
  const callee = await run(found, args, binding);
  const prefix: Name = alias ?? present(partsOf(name).at(-1));
  for (const exported of callee.exports) {
    if (exported.kind === "module") await bindModule(exported, { ...callee, modules: binding.modules });
    if (exported.kind !== "declare") continue;
    const qualified = `${prefix.text}.${exported.name.text}`;
    if (binding.variables.has(qualified)) throw duplicateName("variable", qualified).at(prefix.span);
    copyVariable(exported.name.text, callee, binding, qualified);
  }
}
