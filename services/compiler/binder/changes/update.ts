// UPDATE and DELETE.
import { duplicateName } from "#lib/errors/codes/compile.ts";
import { filter, join } from "../../plan/plan.ts";
import type { FromItem, SetItem, UpdateOrDelete } from "../../syntax/ast.ts";
import type { QueryContext } from "../context.ts";
import { bindCondition } from "../expression.ts";
import { type BoundFrom, bindFrom } from "../from.ts";
import { type NamedColumn, type Range, Scope } from "../scope.ts";
import { firstOfEach } from "../select.ts";
import { bindAssignments, updatedRows } from "./assignments.ts";
import type { PendingChanges } from "./pending.ts";
import { type Identified, kept, type Rows } from "./rows.ts";
import type { Target } from "./target.ts";

export interface ChangeContext extends QueryContext {
  readonly target: Target;
  readonly pending: PendingChanges;
}

/** The other tables that a statement's expressions see. */
export interface Beside {
  readonly ranges: readonly Range[];
  readonly columns: readonly NamedColumn[];
}

export const nothingBeside: Beside = { ranges: [], columns: [] };

/** Each call is a new use of the rows that RETURNING and the count are about. */
export type Affected = () => Rows & { readonly beside: Beside };

export function scopeOf(range: Range, { ranges, columns }: Beside): Scope {
  return new Scope([range, ...ranges], [...range.columns, ...columns], undefined);
}

export function bindOthers(node: FromItem, { name }: Range, context: QueryContext): BoundFrom {
  const from = bindFrom(node, context);
  const twin = from.ranges.find((range) => range.name?.text === name?.text)?.name;
  if (twin) throw duplicateName("table", twin.text).at(twin.span).hinting("give one an alias");
  return from;
}

/** Updates the rows or, without assignments, deletes them. */
export async function alter(
  rows: Identified,
  { scope, beside }: { readonly scope: Scope; readonly beside: Beside },
  assignments: readonly SetItem[],
  context: ChangeContext,
): Promise<Affected> {
  const { target, pending, binding } = context;
  const kind = assignments.length > 0 ? "update" : "delete";
  const { plan, given } = bindAssignments(rows, assignments, target, { ...context, scope, clause: "SET" });
  const { rows: altered, assigned } = await updatedRows({ ...rows, plan }, given, target.table, binding);
  const use = kept(
    `${kind}d rows`,
    { ...altered, beside: { ranges: beside.ranges, columns: beside.columns } },
    binding,
  );
  await pending.alter(target.table, { kind, assigned, rows: use });
  return use;
}

export async function bindUpdateOrDelete(node: UpdateOrDelete, context: ChangeContext): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const stored = pending.untouched(target.table);
  const { plan, range, conditions } = target.show(stored);
  const from = node.from && bindOthers(node.from, range, context);
  const beside = from ?? nothingBeside;
  const scope = scopeOf(range, beside);
  const where = node.where ? [bindCondition(node.where, { ...context, scope, clause: "WHERE" })] : [];
  const own = filter(plan, conditions);
  // A row that meets several others is changed once, by any of them.
  const chosen = from
    ? firstOfEach(filter(join("inner", own, from.plan), where), [stored.id], [], binding.ids)
    : filter(own, where);
  return [await alter({ ...stored, plan: chosen }, { scope, beside }, node.assignments, context)];
}
