// What deleting or changing a row means for the rows that refer to it.
import type { ForeignKey, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { foreignKeyViolated } from "#lib/errors/codes/catalog.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { isFloat, types } from "#lib/types/data-type.ts";
import { kernel, lower, total } from "../../functions/core/lowering.ts";
import { type Column, type Expr, literal, trueLiteral } from "../../plan/expr.ts";
import { and, compare, not } from "../../plan/operations.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import { expectUnchanged, isDeferred, refusing } from "../catalog/constraints.ts";
import { inOrderOf, isInherited, lineOf, movedTo } from "../catalog/divided/tree.ts";
import { matches } from "../catalog/foreign-keys.ts";
import type { Binding } from "../context.ts";
import { updatedRows } from "./assignments.ts";
import { joined, ranking } from "./causes.ts";
import type { Alteration, Altered, Cause, PendingChanges } from "./pending.ts";
import { kept, type Rows, valuesAt } from "./rows.ts";

/** Keys that rows of the parent have lost. `next` is what they have become, unless the rows are deleted. */
interface LostKeys extends Rows {
  readonly next: readonly Column[];
}

interface Reference {
  readonly key: ForeignKey;
  readonly parent: Table;
  readonly child: Table;
  readonly pending: PendingChanges;
}

/** Actions that lead back to their own foreign key through other tables are followed this often. */
const maxLaps = 3;

/** The two zeros are equal, but a cascade must copy the change from one to the other. */
function isIdentical(a: Column, b: Column): Expr {
  const signs = isFloat(a.type)
    ? [a, b].map((value) => lower("signbit", [value], types.boolean, kernel("signbit"), total))
    : [];
  return and([compare("==", a, b), ...(signs[0] && signs[1] ? [compare("==", signs[0], signs[1])] : [])]);
}

function lostKeys({ kind, rows }: Alteration, { key, parent }: Reference): LostKeys {
  const { plan, old, values } = rows();
  const [before, next] = [valuesAt(old, parent, key.keys), valuesAt(values, parent, key.keys)];
  const isSame = and(before.map((column, at) => isIdentical(column, present(next[at]))));
  return { plan: kind === "update" ? filter(plan, [not(isSame)]) : plan, values: before, next };
}

function refersTo(rows: Rows, keys: readonly Column[], { key, child }: Reference): Expr[] {
  return valuesAt(rows.values, child, key.columns).map((value, at) => matches(value, present(keys[at])));
}

/** With the keys of the rows that a chain of references within one table takes along. */
function withDescendants(lost: LostKeys, reference: Reference, { ids }: Binding): LostKeys {
  const id = ids.rowset();
  const fresh = (): Column[] => lost.values.map((column) => ids.like(column));
  const [working, columns, rows] = [fresh(), fresh(), reference.pending.surviving(reference.child)];
  const children = join(
    "inner",
    { kind: "working", id, columns: working },
    rows.plan,
    refersTo(rows, working, reference),
  );
  const branches = [
    { plan: lost.plan, columns: lost.values },
    { plan: children, columns: valuesAt(rows.values, reference.parent, reference.key.keys) },
  ];
  return {
    plan: { kind: "recursive", id, distinct: true, columns, branches, locals: [] },
    values: columns,
    next: columns,
  };
}

async function actOn(cause: Alteration, action: string, reference: Reference, binding: Binding): Promise<Alteration> {
  const { key, child, parent } = reference;
  const deletes = cause.kind === "delete" && action === "CASCADE";
  const direct = lostKeys(cause, reference);
  const lost = deletes && child.id === parent.id ? withDescendants(direct, reference, binding) : direct;
  const rows = reference.pending.surviving(child);
  const follows = !deletes && action === "CASCADE";
  const plan = join(follows ? "inner" : "semi", rows.plan, lost.plan, refersTo(rows, lost.values, reference));
  const ids = deletes ? [] : (cause.kind === "delete" && key.onDeleteSets) || key.columns;
  const given = ids.map((id, at) => {
    const column = present(child.columns.find((each) => each.id === id));
    return [column, follows ? lost.next[at] : action === "SET NULL" ? literal(null, column.type) : undefined] as const;
  });
  const { rows: altered, assigned } = await updatedRows({ ...rows, plan }, new Map(given), child, binding);
  return { kind: deletes ? "delete" : "update", assigned, rows: kept(`rows of ${key.name}`, altered, binding) };
}

/** The lost keys that a row of the child still has in the end. */
function stillReferred(lost: Rows, reference: Reference): Rows {
  const rows = reference.pending.result(reference.child);
  return {
    plan: join("semi", rows.plan, lost.plan, refersTo(rows, lost.values, reference)),
    values: valuesAt(rows.values, reference.child, reference.key.columns),
  };
}

function refusalOf(cause: Alteration, action: string, reference: Reference, binding: Binding): Plan {
  const { key, parent, child, pending } = reference;
  let lost: Rows = lostKeys(cause, reference);
  if (action === "NO ACTION") {
    // Another row may have taken the key over.
    const now = pending.result(parent);
    const same = valuesAt(now.values, parent, key.keys).map((value, at) => matches(present(lost.values[at]), value));
    lost = { ...lost, plan: join("anti", lost.plan, now.plan, same) };
  }
  const [kind, message] = /NO ACTION|RESTRICT/.test(action)
    ? [foreignKeyViolated, `the foreign key "${key.name}" of table "${child.name}" still refers to `]
    : [
        notSupported,
        `actions that come round to the foreign key "${key.name}" over ${maxLaps} times are not supported: `,
      ];
  const { plan, values } = stillReferred(lost, reference);
  return refusing(plan, trueLiteral, kind, message, values, binding);
}

/** The cause as the tables that foreign keys may refer to see it: its own, and those that it is a partition of. */
function seenFromAbove({ table, whole, ...cause }: Cause, { catalog }: Binding): [Table, Alteration][] {
  const line = lineOf(table, catalog.tables);
  return line.slice(0, whole && line.findIndex(({ id }) => id === whole.id)).map((parent) => {
    const rows = (): Altered => {
      const own = cause.rows();
      return { ...own, values: inOrderOf(parent, own.values, table), old: inOrderOf(parent, own.old, table) };
    };
    return [parent, { ...cause, rows, assigned: movedTo(parent, { columns: [...cause.assigned] }, table).columns }];
  });
}

/** Adds the changes that the statement's own lead to, and the refusals of those that may not be made. */
export async function followForeignKeys(pending: PendingChanges, binding: Binding): Promise<void> {
  const { tables } = binding.catalog;
  const keys = [...tables.values()].flatMap((child) => (child.foreignKeys ?? []).map((key) => ({ key, child })));
  const paths = new Map<Cause, readonly ForeignKey[]>();
  const refusals: (() => Plan)[] = [];
  const follow = async (cause: Alteration, reference: Reference, path: readonly ForeignKey[]): Promise<void> => {
    const { key, child } = reference;
    const deletes = cause.kind === "delete";
    if (!(deletes || key.keys.some((id) => cause.assigned.includes(id))) || isInherited(key, child, tables)) return;
    expectUnchanged(child, binding);
    const action = (deletes ? key.onDelete : key.onUpdate) ?? "NO ACTION";
    if (pending.isEmpty(child) || (action === "NO ACTION" && isDeferred(key, binding))) return;
    if (/NO ACTION|RESTRICT/.test(action) || path.filter((each) => each === key).length === maxLaps)
      return void refusals.push(() => refusalOf(cause, action, reference, binding));
    const earlier = pending.causes.length;
    await pending.alter(child, await actOn(cause, action, reference, binding), true);
    for (const effect of pending.causes.slice(earlier)) paths.set(effect, [...path, key]);
  };
  const rankOf = ranking(binding);
  while (pending.causes.length > 0) {
    const next = pending.causes.reduce((best, each) => (rankOf(each.table) < rankOf(best.table) ? each : best));
    const isAlike = ({ kind, table, whole }: Cause): boolean =>
      kind === next.kind && table === next.table && whole === next.whole;
    const alike = pending.causes.filter(isAlike);
    pending.causes = pending.causes.filter((each) => !isAlike(each));
    const [path = []] = alike.map((each) => paths.get(each) ?? []).sort((a, b) => b.length - a.length);
    for (const [parent, cause] of seenFromAbove(joined(alike, binding), binding)) {
      for (const { key, child } of keys.filter(({ key }) => key.table === parent.id)) {
        // A delete within one table has taken all descendants already.
        const isDone =
          cause.kind === "delete" && parent === child && alike.every((each) => paths.get(each)?.at(-1) === key);
        if (!isDone) await follow(cause, { key, parent, child, pending }, path);
      }
    }
  }
  pending.refusals.push(...refusals.map((refusal) => refusal()));
}
