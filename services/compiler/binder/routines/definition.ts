// CREATE FUNCTION and DROP FUNCTION.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { isSameHome, isTemporary, localName } from "#lib/catalog/names.ts";
import { objectKey } from "#lib/catalog/object.ts";
import type { Routine, Slot } from "#lib/catalog/user-defined.ts";
import { alreadyExists, ambiguousName, invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { declaredType } from "../../dump/spelling.ts";
import type { CreateFunction, NamedObject, ObjectName, RoutineParameter, TypeName } from "../../syntax/ast.ts";
import { parseFunctionBody } from "../../syntax/sql/statement.ts";
import { newPlace } from "../catalog/lookup.ts";
import { pointingInto, storedText, textAt } from "../catalog/stored-sql.ts";
import { bindDeclared } from "../catalog/user-types.ts";
import { type Binding, rootContext } from "../context.ts";
import { refuseDuplicates, Scope } from "../scope.ts";
import { dropTemporary, sessionHome } from "../session/session.ts";
import { SetCalls } from "../set-functions.ts";
import { resolveBody } from "./bodies.ts";
import { checksBodies, inlined } from "./calls.ts";
import { type RoutineObject, routinesNamed } from "./overloads.ts";

const pseudoTypes = /^(?:any(?:element|array|nonarray|enum|compatible(?:(?:non)?array)?)|record)$/;

/** As in PostgreSQL, a length or scale means nothing here. */
export function unlimited(node: TypeName): TypeName {
  return {
    ...node,
    modifiers: [],
    name: node.name.replace(/^char(?:acter)?$/, "bpchar"),
    arguments: node.name === "[]" ? node.arguments.map(unlimited) : node.arguments,
  };
}

function slotOf(name: string, node: TypeName, binding: Binding): Slot {
  if (/^(?:void|trigger|cstring|internal)$/.test(node.name))
    throw notSupported(`a function with the type ${node.name}`).at(node.span);
  if (pseudoTypes.test(node.name) && node.arguments.length === 0)
    return { name, type: types.null, polymorphic: node.name };
  return { name, ...bindDeclared(unlimited(node), binding) };
}

const isInput = ({ mode }: RoutineParameter): boolean => mode !== "OUT";

export function signatureOf(parameters: readonly Slot[]): string {
  return `(${parameters.map((slot) => slot.polymorphic ?? declaredType(slot)).join(", ")})`;
}

async function parametersOf(nodes: readonly RoutineParameter[], binding: Binding): Promise<Routine["parameters"]> {
  refuseDuplicates(
    "parameter",
    nodes.flatMap(({ name }) => name ?? []),
  );
  const parameters: Routine["parameters"] = [];
  for (const { name, type, mode, default: span } of nodes) {
    const [slot, before] = [slotOf(name?.text ?? "", type, binding), parameters.at(-1)];
    if (before?.variadic || (mode === "VARIADIC" && slot.type.kind !== "array" && !slot.polymorphic?.endsWith("array")))
      throw invalidQuery("a VARIADIC parameter must be the last, and an array").at(type.span);
    if (before?.default !== undefined && !span)
      throw invalidQuery("a parameter after one with a default needs one too").at(type.span);
    const text =
      span &&
      (slot.polymorphic ? textAt(span, binding) : await storedText(span, "a parameter's default", slot.type, binding));
    parameters.push({ ...slot, ...(text && { default: text }), ...(mode === "VARIADIC" && { variadic: true }) });
  }
  return parameters;
}

function resultsOf({ parameters, returns }: CreateFunction, binding: Binding): Slot[] {
  const outputs = parameters.filter(({ mode }) => mode.endsWith("OUT"));
  refuseDuplicates(
    "column",
    outputs.flatMap(({ name }) => name ?? []),
  );
  const slots = outputs.map(({ name, type }, at) =>
    slotOf(name?.text ?? (outputs.length > 1 ? `column${at + 1}` : ""), type, binding),
  );
  const stated = returns && [slotOf("", returns, binding)];
  if (slots.length === 0 && !stated) throw invalidQuery("a function needs RETURNS, or OUT parameters");
  const implied = slots.length > 1 ? "(record)" : signatureOf(slots);
  if (stated && slots.length > 0 && signatureOf(stated) !== implied)
    throw invalidQuery(`because of its OUT parameters, the function returns ${implied.slice(1, -1)}`).at(returns.span);
  return slots.length > 0 || !stated ? slots : stated;
}

/** Binds it for its mistakes. One with polymorphic parameters has no meaning until it is called. */
export async function checkBody(object: RoutineObject, caller: Binding): Promise<void> {
  const { parameters, results } = object.routine;
  if (parameters.some(({ polymorphic }) => polymorphic)) return;
  const binding = { ...caller, shared: [], isDryRun: true };
  await resolveBody(object, binding);
  const args = parameters.map(({ name, type }) => binding.ids.column(name, type));
  const context = { ...rootContext(binding), scope: Scope.empty, clause: "SELECT", sets: new SetCalls(binding.ids) };
  try {
    inlined(object, args, results, context);
  } catch (error) {
    // A call may pass a constant.
    if (!/must be a constant|is not a constant/.test((error as Error).message)) throw error;
  }
}

export async function bindCreateFunction(
  node: CreateFunction & { readonly name: ObjectName },
  binding: Binding,
): Promise<void> {
  const { body: written, givesRows, strict, volatility } = node;
  const place = newPlace(node.name, binding);
  const [parameters, results] = [
    await parametersOf(node.parameters.filter(isInput), binding),
    resultsOf(node, binding),
  ];
  if (
    results.some(({ polymorphic }) => polymorphic?.startsWith("any")) &&
    !parameters.some(({ polymorphic }) => polymorphic)
  )
    throw invalidQuery("a polymorphic result needs a polymorphic parameter");
  const isQuoted = typeof written === "string";
  const body = isQuoted ? written : `${written.isQuery ? "" : "SELECT "}${textAt(written.span, binding)}`;
  const path = isQuoted ? undefined : binding.path?.filter((home) => !isSameHome(home, sessionHome(binding)));
  const routine = {
    name: localName({ ...place, id: "" }),
    parameters,
    results,
    givesRows,
    strict,
    volatility,
    body,
    ...(path && { path }),
  };
  const object = {
    kind: "routine",
    id: randomUUID(),
    ...place,
    name: place.name + signatureOf(parameters),
    created: binding.clock.now,
    routine,
  } as const;
  const earlier = binding.catalog.objects.get(objectKey(object))?.routine;
  if (earlier && !node.replaces) throw alreadyExists("function", object.name).at(node.name.span);
  const shapeOf = (each: Routine): unknown => [
    each.givesRows,
    signatureOf(each.results),
    each.results.length > 1 && each.results.map(({ name }) => name),
  ];
  if (earlier && !isDeepStrictEqual(shapeOf(earlier), shapeOf(routine)))
    throw invalidQuery(`the function ${object.name} cannot change what it returns`).hinting("drop it first");
  if (isTemporary(place.home)) dropTemporary(false, binding);
  binding.catalog.change({ kind: "create", object, ifPresent: node.replaces ? "replace" : "fail" });
  pointingInto({ name: `function ${object.name}`, text: body }, () => parseFunctionBody(body));
  if (checksBodies(binding)) await checkBody(object, binding);
}

export function namedFunction(
  { name, parameters }: NamedObject,
  ifExists: boolean,
  binding: Binding,
): RoutineObject | undefined {
  const all = routinesNamed(name, binding);
  const signature =
    all.length > 0 &&
    parameters &&
    signatureOf(parameters.filter(isInput).map(({ type }) => slotOf("", type, binding)));
  const [found, other] = all.filter(({ routine }) => !signature || signatureOf(routine.parameters) === signature);
  if (other && isSameHome(other.home, found?.home))
    throw ambiguousName("function", name.text).at(name.span).hinting("list its parameters' types");
  if (!found && !ifExists) throw unknownName("function", name.text + (signature || "")).at(name.span);
  return found;
}
