// Calls of the user's SQL functions. Each is replaced by its function's body.

import { objectKey } from "#lib/catalog/object.ts";
import type { Slot } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { arrayOf, innermost, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { recordField, recordOf } from "../../functions/core/nested.ts";
import { isCorrelated } from "../../plan/columns.ts";
import { call, type Expr, literal } from "../../plan/expr.ts";
import { rowNumber } from "../../plan/operations.ts";
import { compute, join, type Plan, singleRow } from "../../plan/plan.ts";
import { isVolatilePlan } from "../../plan/traverse.ts";
import type { CallExpression, FunctionSource, Name, ObjectName } from "../../syntax/ast.ts";
import { inStoredText, noteName } from "../catalog/stored-sql.ts";
import { bindDeclared, typeNamed } from "../catalog/user-types.ts";
import { evaluatedOnce } from "../comparison.ts";
import { bindConstant } from "../constants.ts";
import type { Binding } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { ascending, type Relation, sequenceOf } from "../scope.ts";
import { refuseAggregateClauses } from "../set-functions.ts";
import { collectedValues } from "../subquery.ts";
import { asSlot, bindRows, bindValue, bodyOf, runsQuery } from "./bodies.ts";
import { type Choice, choose, type RoutineObject, routinesNamed } from "./overloads.ts";

export function checksBodies({ settings }: Binding): boolean {
  return !/^(?:off|false|no|0)$/i.test(settings.check_function_bodies ?? "");
}

/** A built-in function of the same name goes first, unless the user's fits exactly. */
function chosen(node: CallExpression, context: ExprContext): Choice | undefined {
  const { binding } = context;
  const name: ObjectName = node.name;
  const candidates = routinesNamed(name, binding);
  if (candidates.length === 0 && name.parts)
    throw unknownName("function", name.parts.map(({ text }) => text).join(".")).at(name.span);
  if (candidates.length === 0 || node.over || node.within) return undefined;
  const args = node.args.map((arg) =>
    arg.kind === "named-argument"
      ? { name: arg.name.text, value: bindExpr(arg.value, context) }
      : { name: undefined, value: bindExpr(arg, context) },
  );
  const choice = choose(candidates, args, node.variadic === true);
  if (
    choice?.cost !== 0 &&
    !name.parts &&
    isBuiltIn(
      name.text,
      args.map(({ value }) => value),
      !choice,
      binding,
    )
  )
    return undefined;
  if (!choice) {
    const given = args.map(({ name, value }) => (name ? `${name} => ` : "") + typeName(value.type));
    throw typeMismatch(`${name.text} does not take (${given.join(", ")})`)
      .at(name.span)
      .hinting(`use ${candidates.map((each) => each.name).join(" or ")}`);
  }
  refuseAggregateClauses(node);
  binding.uses?.add(objectKey(choice.object));
  noteName(name, choice.object.home, choice.object.routine.name);
  return choice;
}

function isBuiltIn(name: string, args: readonly Expr[], isLastResort: boolean, binding: Binding): boolean {
  try {
    return (isLastResort && binding.library.aggregates.has(name)) || !!binding.library.call(name, args, binding);
  } catch (error) {
    if (error instanceof OrreryError) return false;
    throw error;
  }
}

const isArraySlot = ({ polymorphic = "" }: Slot): boolean => /(?<!non)array$/.test(polymorphic);

/** The arguments as their parameters' types, and the results with the types that those decide. */
function converted({ object, values }: Choice, binding: Binding): { args: Expr[]; results: Slot[] } {
  const [{ library }, { name, parameters, results }] = [binding, object.routine];
  const given = parameters.map((parameter, at) => {
    const value = values[at];
    if (Array.isArray(value)) {
      const items = parameter.polymorphic
        ? value
        : value.map((item) => library.assign(item, innermost(parameter.type)));
      return library.call("array", items, binding);
    }
    const label = `a default of "${name}"`;
    return (
      value ??
      inStoredText(label, present(parameter.default), binding, (node, inner) => bindConstant(node, label, inner))
    );
  });
  const elementFor = (family: RegExp): Expr["type"] | undefined => {
    const samples = given.flatMap((value, at) => {
      const parameter = present(parameters[at]);
      if (!family.test(parameter.polymorphic ?? "")) return [];
      if (!isArraySlot(parameter)) return value.kind === "literal" ? value : literal(null, value.type);
      return value.type.kind === "array" ? literal(null, innermost(value.type)) : [];
    });
    return samples.length > 0
      ? library.settle(present(library.unify(samples, `a call of ${name}`)[0])).type
      : undefined;
  };
  const settled = (slot: Slot, value?: Expr): Slot => {
    const element =
      slot.polymorphic?.startsWith("any") &&
      elementFor(slot.polymorphic.includes("compatible") ? /^anycompatible/ : /^any(?!compatible)/);
    // An array's dimensions and a numeric's digits are the value's own.
    if (!element || (isArraySlot(slot) ? !value || value.type.kind === "array" : element.kind === "decimal"))
      return slot;
    return { name: slot.name, type: isArraySlot(slot) ? arrayOf(element) : element };
  };
  return {
    args: given.map((value, at) => asSlot(value, settled(present(parameters[at]), value), binding)),
    results: results.map((slot) => settled(slot)),
  };
}

/** A composite result is as many columns. Undefined for `record`. */
function columnsOf(results: readonly Slot[], binding: Binding): readonly Slot[] | undefined {
  const [only, second] = results;
  if (!only || second) return results;
  if (only.polymorphic === "record") return undefined;
  const own = only.declared && typeNamed(only.declared.name, binding).dataType;
  return only.type.kind !== "record" ? results : own?.sort === "composite" ? own.members : only.type.fields;
}

const isComposite = ([first, second]: readonly Slot[]): boolean =>
  !!second || first?.type.kind === "record" || first?.polymorphic === "record";

function refuseRepeated(plan: Plan, { routine }: RoutineObject, { scope, clause }: ExprContext): void {
  const isCalledOnce =
    /^(?:SELECT|VALUES|a function in FROM)$/.test(clause) && scope.columns.length === 0 && !scope.outer;
  if (isVolatilePlan(plan) && !isCorrelated(plan) && !isCalledOnce)
    throw notSupported(`calling "${routine.name}" for each row, since its query gives another answer each time,`);
}

export function inlined(
  object: RoutineObject,
  args: readonly Expr[],
  results: readonly Slot[],
  context: ExprContext,
): Expr {
  const { binding, sets, clause } = context;
  const [{ name, givesRows }, body, first] = [object.routine, bodyOf(object, binding), present(results[0])];
  // An argument that is too large to repeat gets a name, which a query inside the value could not see.
  const isRepeated = (arg: Expr): boolean => evaluatedOnce(arg, (same) => same) === arg;
  if (body.value && !isComposite(results) && (args.every(isRepeated) || !runsQuery(body)))
    return bindValue(body, args, first);
  const rows = bindRows(body, args, columnsOf(results, binding));
  refuseRepeated(rows.plan, object, context);
  const expr = isComposite(results)
    ? recordOf(rows.columns.map((each) => [each.name, each.column]))
    : present(rows.columns[0]).column;
  // In a record, an array stays whole.
  const item = givesRows ? recordOf([["value", expr]]) : expr;
  const column = binding.ids.column(name, item.type);
  const plan = compute(rows.plan, [{ column, expr: item }]);
  if (!givesRows) return { kind: "subquery", mode: "scalar", plan, value: column, type: column.type };
  if (!sets) throw invalidQuery(`${name} gives rows, so it is not allowed in ${clause}`).hinting("call it in FROM");
  return recordField(sets.add("unnest", [collectedValues(plan, column, sequenceOf(rows), binding.ids)]), "value");
}

/** Undefined for any other function. */
export function bindRoutineCall(node: CallExpression, context: ExprContext): Expr | undefined {
  const choice = chosen(node, context);
  if (!choice) return undefined;
  const { args, results } = converted(choice, context.binding);
  try {
    return inlined(choice.object, args, results, context);
  } catch (error) {
    const [result, second] = results;
    if (checksBodies(context.binding) || !(error instanceof OrreryError) || !result || result.polymorphic || second)
      throw error;
    // A dump may define a default or a check before the tables that its function reads. Only a use fails.
    const emit = (): never => {
      throw error;
    };
    return call({ name: choice.object.name, volatile: true, emit }, args, result.type);
  }
}

/** In FROM. Undefined for any other function. */
export function bindRoutineSource(
  { expr, definitions }: FunctionSource["calls"][number],
  ordinality: boolean,
  alias: Name | undefined,
  context: ExprContext,
): (Relation & { readonly scalar: boolean }) | undefined {
  const { binding } = context;
  const choice = expr.kind === "call" && chosen(expr, context);
  if (!choice) return undefined;
  const { object } = choice;
  const { args, results } = converted(choice, binding);
  const stated = definitions.map(({ name, type }) => ({ name: name.text, ...bindDeclared(type, binding) }));
  if ((results[0]?.polymorphic === "record") !== stated.length > 0)
    throw invalidQuery("a function in FROM takes the names and types of its columns just if it returns record");
  const slots = stated.length > 0 ? stated : columnsOf(results, binding);
  const rows = bindRows(bodyOf(object, binding), args, slots);
  refuseRepeated(rows.plan, object, context);
  const columns = rows.columns.map((each) => ({ ...each, name: each.name || (alias?.text ?? object.routine.name) }));
  const scalar = !isComposite(results) && !ordinality;
  const all = object.routine.givesRows ? rows.plan : join("left", singleRow, rows.plan);
  if (!ordinality) return { ...rows, plan: all, columns, scalar };
  const column = binding.ids.column("ordinality", types.int64);
  const plan: Plan = {
    kind: "window",
    input: all,
    partitionBy: [],
    order: sequenceOf(rows),
    reductions: [{ column, reducer: rowNumber, args: [] }],
  };
  return {
    plan,
    columns: [...columns, { name: column.name, column }],
    order: [],
    arrival: [ascending(column)],
    scalar,
  };
}
