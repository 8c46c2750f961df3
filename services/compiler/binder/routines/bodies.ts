// The body of a SQL function, bound for one call.
import { defaultHome, isSameHome } from "#lib/catalog/names.ts";
import type { Routine, Slot } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { limitExceeded, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { usesOpenParameter } from "../../functions/core/lambda.ts";
import { recordField } from "../../functions/core/nested.ts";
import { outputOf } from "../../plan/columns.ts";
import { type Expr, isVolatile, literal } from "../../plan/expr.ts";
import { caseWhen, isNull, not, or } from "../../plan/operations.ts";
import { compute, filter, join, singleRow } from "../../plan/plan.ts";
import { hasSubquery, substituteInPlan } from "../../plan/traverse.ts";
import { type Expression, type Query, walkSyntax } from "../../syntax/ast.ts";
import { parseFunctionBody } from "../../syntax/sql/statement.ts";
import { entered, pointingInto } from "../catalog/stored-sql.ts";
import { conforming } from "../catalog/user-types.ts";
import { evaluatedOnce } from "../comparison.ts";
import { type Binding, rootContext } from "../context.ts";
import { bindExpr } from "../expression.ts";
import { Projection } from "../projection.ts";
import { bindQuery } from "../query.ts";
import { type Relation, Scope, sequenceOf } from "../scope.ts";
import { maxCalls, within } from "../script/definitions.ts";
import { givesRows } from "../set-functions.ts";
import { resolveSources } from "../sources.ts";
import { isStar } from "../whole-row.ts";
import { type RoutineObject, routinesNamed } from "./overloads.ts";

export interface Body {
  readonly routine: Routine;
  readonly binding: Binding;
  /** It knows `$1` as a column of that name. */
  readonly query: Query;
  /** Set where it is just one value without a query. This knows its parameters as variables, so constants stay in view. */
  readonly value: Expression | undefined;
  isResolved?: boolean;
  isOpen?: boolean;
  runsQuery?: boolean;
}

function mapSyntax<T>(node: T, map: (node: Expression) => Expression | undefined): T {
  if (typeof node !== "object" || node === null) return node;
  if (Array.isArray(node)) return node.map((item) => mapSyntax(item, map)) as T;
  const mapped = "kind" in node && map(node as unknown as Expression);
  return (mapped ||
    Object.fromEntries(
      Object.entries(node).map(([key, part]) => [key, key === "span" ? part : mapSyntax(part, map)]),
    )) as T;
}

function onlyValue(
  { body, commonTables, limit, offset }: Query,
  routine: Routine,
  binding: Binding,
): Expression | undefined {
  if (routine.givesRows || body.kind !== "select" || commonTables.length > 0 || limit || offset) return undefined;
  const [item, second] = body.items;
  if (
    item?.kind !== "item" ||
    second ||
    isStar(item.expr) ||
    body.from ||
    body.where ||
    body.having ||
    body.groupBy.length > 0
  )
    return undefined;
  let isPlain = true;
  walkSyntax(item.expr, (node) => {
    if (node.kind === "call")
      isPlain &&=
        !node.over &&
        !node.within &&
        !binding.library.aggregates.has(node.name.text) &&
        !givesRows(node, binding) &&
        !routinesNamed(node.name, binding).some((each) => each.routine.givesRows);
    isPlain &&= node.kind !== "query";
  });
  const asVariable = (node: Expression): Expression | undefined => {
    const isOwn =
      node.kind === "name" ||
      (node.kind === "member" && node.receiver.kind === "name" && node.receiver.name.text === routine.name);
    const at = isOwn ? routine.parameters.findIndex(({ name }) => name === node.name.text) : -1;
    return at < 0 ? undefined : { kind: "variable", name: String(at + 1), span: node.span };
  };
  return isPlain ? mapSyntax(item.expr, asVariable) : undefined;
}

const bodies = new WeakMap<object, Map<string, Body>>();

export function bodyOf({ id, name, home = defaultHome, routine }: RoutineObject, caller: Binding): Body {
  const callers = caller.path ?? [caller.home];
  const path = routine.path ?? (callers.some((each) => isSameHome(each, home)) ? callers : [...callers, home]);
  const [known, key] = [
    bodies.get(caller.shared) ?? new Map<string, Body>(),
    JSON.stringify([id, path, caller.isDryRun]),
  ];
  bodies.set(caller.shared, known);
  const earlier = known.get(key);
  if (earlier) return earlier;
  const binding = {
    ...entered(`function ${name}`, routine.body, caller),
    path,
    home: routine.path?.[0] ?? caller.home,
  };
  const written = pointingInto(binding.script, () => parseFunctionBody(routine.body));
  const query = mapSyntax(written, (node) =>
    node.kind === "variable" && /^\d/.test(node.name)
      ? { kind: "name", name: { text: `$${node.name}`, exact: true, span: node.span }, span: node.span }
      : undefined,
  );
  const body = { routine, binding, query, value: onlyValue(written, routine, binding) };
  known.set(key, body);
  return body;
}

export async function resolveBody(object: RoutineObject, caller: Binding): Promise<void> {
  const body = bodyOf(object, caller);
  if (body.isResolved) return;
  body.isResolved = true;
  await within(body.binding.script, () => resolveSources(body.query, body.binding));
}

/** As in PostgreSQL, a bare `numeric` keeps the value's digits. */
export function asSlot(value: Expr, slot: Slot, binding: Binding): Expr {
  const [{ library }, { type }] = [binding, slot];
  if (slot.polymorphic) return library.settle(value);
  const assigned = library.assign(value, type);
  if (type.kind !== "decimal" || !type.trimmed) return conforming(assigned, slot, binding);
  const isNumeric = value.type.kind === "decimal" || value.type.kind === "bignumeric";
  return conforming(isNumeric ? value : library.cast(value, type, true), slot, binding);
}

function open<T>(body: Body, work: () => T): T {
  if (body.isOpen)
    throw notSupported(`the recursive function "${body.routine.name}"`).hinting("use WITH RECURSIVE in its body");
  if (++body.binding.tally.calls > maxCalls) throw limitExceeded("the number of calls of views and routines", maxCalls);
  body.isOpen = true;
  try {
    return pointingInto(body.binding.script, work);
  } finally {
    body.isOpen = false;
  }
}

/** Whether it is more than a value, or calls a function that is. */
export function runsQuery(body: Body): boolean {
  const callees: RoutineObject[] = [];
  walkSyntax(body.value, (node) => {
    if (node.kind === "call") callees.push(...routinesNamed(node.name, body.binding));
  });
  const others = callees.map((each) => bodyOf(each, body.binding));
  body.runsQuery ??= false;
  body.runsQuery ||= !body.value || others.some((other) => other.runsQuery ?? runsQuery(other));
  return body.runsQuery;
}

export function bindValue(body: Body, args: readonly Expr[], result: Slot): Expr {
  const { routine, value: node } = body;
  const over = (same: readonly Expr[]): Expr => {
    const next = args[same.length];
    if (next) return evaluatedOnce(next, (each) => over([...same, each]));
    const binding = { ...body.binding, variables: new Map(same.map((value, at) => [String(at + 1), value])) };
    const context = { ...rootContext(binding), scope: Scope.empty, clause: "a function" };
    const value = asSlot(bindExpr(present(node), context), result, binding);
    return routine.strict && same.length > 0
      ? caseWhen([[or(same.map(isNull)), literal(null, value.type)]], value)
      : value;
  };
  return open(body, () => over([]));
}

/** `results` is unset where the query decides. */
export function bindRows(body: Body, args: readonly Expr[], results: readonly Slot[] | undefined): Relation {
  const { routine, binding, query } = body;
  const { ids } = binding;
  if (args.some(usesOpenParameter))
    throw notSupported(`passing this value on to "${routine.name}", which runs a query`);
  const given = args.map((expr, at) => ({ column: ids.column(`$${at + 1}`, expr.type), expr }));
  const columns = given.flatMap(({ column }, at) =>
    [column.name, routine.parameters[at]?.name].flatMap((name) => (name ? { name, column } : [])),
  );
  const outer = new Scope(
    [{ name: { text: routine.name, exact: true, span: query.span }, columns }],
    columns,
    undefined,
  );
  const relation = open(body, () => {
    const rows = bindQuery(query, { binding, outer, commonTables: [] });
    return asResults(
      routine.givesRows
        ? rows
        : { ...rows, plan: { kind: "limit", input: rows.plan, order: sequenceOf(rows), count: 1n, offset: 0n } },
      results,
      body,
    );
  });
  const guarded = filter(relation.plan, routine.strict ? given.map(({ column }) => not(isNull(column))) : []);
  const once = given.filter(({ expr }) => isVolatile(expr) || hasSubquery(expr));
  const plan = substituteInPlan(
    guarded,
    new Map(given.flatMap((each) => (once.includes(each) ? [] : [[each.column.id, each.expr] as const]))),
  );
  return { ...relation, plan: once.length > 0 ? join("inner", compute(singleRow, once), plan) : plan };
}

function asResults(rows: Relation, results: readonly Slot[] | undefined, { routine, binding }: Body): Relation {
  const own = rows.columns.map(({ column, written }) =>
    written?.untyped || written?.value === null ? written : column,
  );
  const [first, second] = own;
  // One record may stand for all the columns.
  const isPacked =
    first?.type.kind === "record" &&
    !second &&
    results &&
    (results.length > 1 || results[0]?.type.kind !== "record") &&
    !results[0]?.polymorphic;
  const values = isPacked ? first.type.fields.map(({ name }) => recordField(first, name)) : own;
  const slots = results ?? rows.columns.map(({ name }) => ({ name, type: types.null, polymorphic: "any" }));
  if (values.length !== slots.length)
    throw typeMismatch(
      `the function "${routine.name}" gives ${slots.length} column(s), but its query gives ${values.length}`,
    );
  const projection = new Projection(binding.ids, outputOf(rows.plan));
  const columns = slots.map((slot, at) => ({
    name: slot.name,
    column: projection.column(asSlot(present(values[at]), slot, binding), slot.name),
  }));
  return { plan: projection.over(rows.plan), columns, order: [], arrival: sequenceOf(rows) };
}
