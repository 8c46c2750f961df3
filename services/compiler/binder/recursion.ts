// A common table that uses itself: its first rows, and a query that makes each round's rows from those of the round before.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, limitExceeded, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { type DataType, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import { sameKernelType } from "#lib/types/forms.ts";
import { hasSpellings } from "../functions/core/keys.ts";
import { outputOf } from "../plan/columns.ts";
import { type Column, call, type Expr, literal } from "../plan/expr.ts";
import { caseWhen, fail } from "../plan/operations.ts";
import { aggregate, filter, join, type Plan, type Recursive, type Working } from "../plan/plan.ts";
import { openRecursions } from "../plan/recursion.ts";
import { inputsOf, subqueryPlansOf } from "../plan/traverse.ts";
import { type CommonTable, type Query, type QueryBody, type SetOperation, walkSyntax } from "../syntax/ast.ts";
import { seeing, unusable, withCommonTables } from "./common-tables.ts";
import { type Binding, blaming, type QueryContext } from "./context.ts";
import { distinctRows } from "./equal-rows.ts";
import { Projection } from "./projection.ts";
import { bindBody, renamed } from "./query.ts";
import type { NamedColumn, Relation } from "./scope.ts";
import { type Trail, trailsOf } from "./search-cycle.ts";
import { heldValue, unifyColumns } from "./set-operation.ts";

const maxRounds = 1_000_000;
/** The types of the first rows widen to hold the later ones, which may widen those again. */
const maxWidenings = 4;

/** Round n is n days less 24n hours. All such intervals are equal, so counting rounds does not disturb a UNION. */
const rounds: Omit<Trail, "name"> = {
  first: () => literal("00:00:00", types.interval),
  next(before) {
    const over = (name: string, type: DataType, emit: (sql: string) => string): Expr =>
      call({ name, total: true, emit: ([sql = ""]) => emit(sql) }, [before], type);
    const { message } = limitExceeded("the number of rounds of a recursive query", maxRounds);
    return caseWhen(
      [
        [
          over("is last round", types.boolean, (sql) => `(day(${sql}) >= ${maxRounds})`),
          fail(limitExceeded, literal(message, types.text), types.interval),
        ],
      ],
      over("next round", types.interval, (sql) => `(${sql} + INTERVAL '1 day -24 hours')`),
    );
  },
};

function mentions(part: QueryBody, { name }: CommonTable): number {
  let found = 0;
  walkSyntax(part, (node) => {
    if (node.kind === "table" && node.name.text === name.text) found++;
  });
  return found;
}

/** The query and those that it only brackets. */
function layersOf(query: Query): Query[] {
  return query.body.kind === "query" ? [query, ...layersOf(query.body)] : [query];
}

/** Undefined if the table does not use itself. */
export function bindRecursive(table: CommonTable, outer: QueryContext): Relation | undefined {
  const layers = layersOf(table.query);
  const union = present(layers.at(-1)).body;
  if (union.kind !== "set-operation" || union.operator !== "union" || !mentions(present(union.operands.at(-1)), table))
    return undefined;
  const context = layers.reduce((inner, layer) => withCommonTables(layer, inner), seeing(outer, [unusable(table)]));
  const relation = blaming(union.span, () => bindUnion(table, union, context, outer.commonTables.length));
  if (relation && layers.some(({ orderBy, limit, offset }) => orderBy.length > 0 || limit || offset))
    throw notSupported("ORDER BY, LIMIT or OFFSET on a recursive UNION").at(table.query.span);
  return relation;
}

/** `own` is where the table itself stands among those that the context sees. */
function bindUnion(table: CommonTable, union: SetOperation, context: QueryContext, own: number): Relation | undefined {
  const { binding } = context;
  const { ids, library } = binding;
  const [earlier, last] = [union.operands.slice(0, -1), present(union.operands.at(-1))];
  const start = bindBody(earlier.length > 1 ? { ...union, operands: earlier } : present(earlier[0]), context);
  const id = ids.rowset();
  const trails = trailsOf(table, context);
  let values: Expr[] = start.columns.map(({ column }) => column);
  const names = renamed(start.columns, table.columns).map(({ name }) => name);
  const named = (exprs: readonly Expr[]): { name: string; expr: Expr }[] =>
    names.map((name, at) => ({ name, expr: present(exprs[at]) }));

  for (let widenings = 0; widenings <= maxWidenings; widenings++) {
    const firstRow = [...values, ...[...trails, rounds].map((trail) => trail.first(named(values)))];
    const allNames = [...names, ...trails.map(({ name }) => name), "round"];
    const fresh = (): Column[] => firstRow.map(({ type }, at) => ids.column(present(allNames[at]), type));
    const visible = (columns: readonly Column[]): NamedColumn[] =>
      columns.slice(0, -1).map((column) => ({ name: column.name, column }));
    const working: Working = { kind: "working", id, columns: fresh() };
    let uses = 0;
    const use = (): Relation => {
      if (uses++ > 0 && mentions(last, table) > 1)
        throw invalidQuery(`"${table.name.text}" may use itself only once`).at(table.name.span);
      const plan = uses === 1 ? working : { ...working, columns: fresh() };
      const columns = visible(plan.columns).map((each, at) => ({ ...each, unlisted: at >= names.length }));
      return { plan, columns, order: [] };
    };
    const step = bindBody(last, {
      ...context,
      commonTables: context.commonTables.with(own, { name: table.name, use }),
    });
    if (uses === 0) return undefined;
    // PostgreSQL lets a common table inside the recursive part stand for the round anywhere.
    if (last.kind !== "query" || last.commonTables.length === 0) checkUse(step.plan, id, table);

    const rows = [
      { exprs: values, span: union.span },
      { exprs: step.columns.map(heldValue), span: last.span },
    ];
    const [common = [], nextValues = []] = unifyColumns(rows, "UNION", binding);
    if (common.some(({ type }, at) => !holds(present(values[at]).type, type))) {
      values = start.columns.map(({ column }, at) =>
        library.assign(column, roomier(present(values[at]).type, present(common[at]).type, binding)),
      );
      continue;
    }
    const made = nextValues.map((expr, at) => library.assign(expr, present(values[at]).type));
    const { plan, round } = withRound(step.plan, working, binding);
    const before = working.columns.slice(names.length, -1);
    if (before.some((column) => !outputOf(plan).has(column.id)))
      throw invalidQuery("with SEARCH or CYCLE, the recursive part must be a plain SELECT from the table itself");
    const nextRow = [
      ...made,
      ...trails.map((trail, at) => trail.next(present(before[at]), named(made), before)),
      rounds.next(round, [], []),
    ];
    const continued = filter(
      plan,
      trails.flatMap((trail, at) => trail.goesOn?.(present(before[at])) ?? []),
    );
    const branches = [branch(start.plan, firstRow, binding), branch(continued, nextRow, binding)];
    const recursive: Recursive = {
      kind: "recursive",
      id,
      distinct: !union.all,
      columns: fresh(),
      branches,
      locals: [],
    };
    const found = { plan: recursive, columns: recursive.columns.slice(0, -1) };
    // The rounds tell values apart by their text.
    const isRepeated = !union.all && found.columns.some(({ type }) => hasSpellings(type));
    const result = isRepeated ? distinctRows(found, ids) : found;
    return { plan: result.plan, columns: result.columns.map((column) => ({ name: column.name, column })), order: [] };
  }
  throw typeMismatch(`the types of "${table.name.text}" grow with each round`).hinting(
    "cast them in both parts of the UNION",
  );
}

function branch(plan: Plan, row: readonly Expr[], { ids }: Binding): Recursive["branches"][number] {
  const projection = new Projection(ids, outputOf(plan));
  const columns = row.map((expr) => projection.column(expr));
  return { plan: projection.over(plan), columns };
}

/** A number without a stated scale takes any other, rounded if need be. */
function holds(own: DataType, common: DataType): boolean {
  if (own.kind === "array" && common.kind === "array") return holds(own.element, common.element);
  if (own.kind === "text" && common.kind === "text") return own.maxLength === common.maxLength;
  return sameKernelType(own, common) || (own.kind === "decimal" && own.trimmed === true && common.kind === "decimal");
}

/** Arithmetic adds digits to a decimal's type each time, so it gets all that it can at once. */
function roomier(own: DataType, common: DataType, binding: Binding): DataType {
  if (common.kind === "array")
    return { ...common, element: roomier(own.kind === "array" ? own.element : own, common.element, binding) };
  if (common.kind !== "decimal") return common;
  const keepsScale = !common.trimmed && (own.kind !== "decimal" || own.scale === common.scale);
  return keepsScale ? { ...common, precision: maxDecimalPrecision } : binding.library.type("numeric", []);
}

/** The rows, and the round that they come from. */
function withRound(plan: Plan, working: Working, { ids }: Binding): { plan: Plan; round: Column } {
  const round = present(working.columns.at(-1));
  if (outputOf(plan).has(round.id)) return { plan, round };
  const again = { ...working, columns: working.columns.map((column) => ids.like(column)) };
  const column = present(again.columns.at(-1));
  return { plan: join("inner", plan, aggregate(again, [column])), round: column };
}

/** In these places a round's rows would stand for the whole table, to another effect. */
function checkUse(plan: Plan, id: number, table: CommonTable): void {
  const reads = (part: Plan): boolean => openRecursions(part).has(id);
  const refuse = (place: string): never => {
    throw invalidQuery(`"${table.name.text}" cannot use itself ${place}`).at(table.name.span);
  };
  if (!reads(plan)) return;
  if (subqueryPlansOf(plan).some(reads)) refuse("in a subquery");
  if (plan.kind === "aggregate" && plan.keys.length === 0) refuse("under an aggregate");
  if (plan.kind === "join" && (plan.type === "full" || (/left|anti/.test(plan.type) && reads(plan.right))))
    refuse("on the optional side of an outer join");
  if (plan.kind === "set" && plan.operator.startsWith("except") && reads(present(plan.branches[1]).plan))
    refuse("after EXCEPT");
  for (const input of inputsOf(plan)) checkUse(input, id, table);
}
