// What deleting or changing a row means for the rows that refer to it.
import type { ForeignKey, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { foreignKeyViolated } from "#lib/errors/codes/catalog.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { type Column, type Expr, literal, trueLiteral } from "../../plan/expr.ts";
import { and, compare, not } from "../../plan/operations.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import { expectUnchanged, isDeferred, refusing } from "../catalog/constraints.ts";
import { matches } from "../catalog/foreign-keys.ts";
import type { Binding } from "../context.ts";
import { updatedRows } from "./assignments.ts";
import type { Alteration, PendingChanges, TableChanges } from "./pending.ts";
import { kept, type Rows, valuesAt } from "./rows.ts";

/** Keys that rows of the parent have lost. `next` is what they have become, unless the rows are deleted. */
interface LostKeys extends Rows {
  readonly next: readonly Column[];
}

interface Reference {
  readonly key: ForeignKey;
  readonly parent: Table;
  readonly child: TableChanges;
}

/** Actions that lead back to their own foreign key through other tables are followed this often. */
const maxLaps = 3;

function lostKeys({ kind, rows }: Alteration, { key, parent }: Reference): LostKeys {
  const { plan, old, values } = rows();
  const [before, next] = [valuesAt(old, parent, key.keys), valuesAt(values, parent, key.keys)];
  const isSame = and(before.map((column, at) => compare("==", column, present(next[at]))));
  return { plan: kind === "update" ? filter(plan, [not(isSame)]) : plan, values: before, next };
}

function refersTo(rows: Rows, keys: readonly Column[], { key, child }: Reference): Expr[] {
  return valuesAt(rows.values, child.table, key.columns).map((value, at) => matches(value, present(keys[at])));
}

/** With the keys of the rows that a chain of references within one table takes along. */
function withDescendants(lost: LostKeys, reference: Reference, { ids }: Binding): LostKeys {
  const id = ids.rowset();
  const fresh = (): Column[] => lost.values.map((column) => ids.like(column));
  const [working, columns, rows] = [fresh(), fresh(), reference.child.surviving()];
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
  const lost = deletes && child.table.id === parent.id ? withDescendants(direct, reference, binding) : direct;
  const rows = child.surviving();
  const follows = !deletes && action === "CASCADE";
  const plan = join(follows ? "inner" : "semi", rows.plan, lost.plan, refersTo(rows, lost.values, reference));
  const ids = deletes ? [] : (cause.kind === "delete" && key.onDeleteSets) || key.columns;
  const given = ids.map((id, at) => {
    const column = present(child.table.columns.find((each) => each.id === id));
    return [column, follows ? lost.next[at] : action === "SET NULL" ? literal(null, column.type) : undefined] as const;
  });
  const { rows: altered, assigned } = await updatedRows({ ...rows, plan }, new Map(given), child.table, binding);
  return { kind: deletes ? "delete" : "update", assigned, rows: kept(`rows of ${key.name}`, altered, binding) };
}

/** The lost keys that a row of the child still has in the end. */
function stillReferred(lost: Rows, reference: Reference): Rows {
  const rows = reference.child.result();
  return {
    plan: join("semi", rows.plan, lost.plan, refersTo(rows, lost.values, reference)),
    values: valuesAt(rows.values, reference.child.table, reference.key.columns),
  };
}

function refusalOf(cause: Alteration, action: string, reference: Reference, pending: PendingChanges): Plan {
  const { key, parent, child } = reference;
  let lost: Rows = lostKeys(cause, reference);
  if (action === "NO ACTION") {
    // Another row may have taken the key over.
    const now = pending.of(parent).result();
    const same = valuesAt(now.values, parent, key.keys).map((value, at) => matches(present(lost.values[at]), value));
    lost = { ...lost, plan: join("anti", lost.plan, now.plan, same) };
  }
  const [kind, message] = /NO ACTION|RESTRICT/.test(action)
    ? [foreignKeyViolated, `the foreign key "${key.name}" of table "${child.table.name}" still refers to `]
    : [
        notSupported,
        `actions that come round to the foreign key "${key.name}" over ${maxLaps} times are not supported: `,
      ];
  const { plan: input, values } = stillReferred(lost, reference);
  // The limit keeps the failure from moving below what finds the rows.
  return refusing({ kind: "limit", input, order: [], count: 1n, offset: 0n }, trueLiteral, kind, message, values);
}

/** Adds the changes that the statement's own lead to. Gives plans without rows, which fail where a change may not be made. */
export async function followForeignKeys(pending: PendingChanges, binding: Binding): Promise<Plan[]> {
  const queue = [...pending.tables.values()].flatMap(({ table, alterations }) =>
    alterations.map((cause) => ({ parent: table, cause, path: [] as readonly ForeignKey[] })),
  );
  const refusals: (() => Plan)[] = [];
  for (const { parent, cause, path } of queue) {
    for (const table of binding.catalog.tables.values()) {
      for (const key of table.foreignKeys ?? []) {
        const deletes = cause.kind === "delete";
        if (key.table !== parent.id || !(deletes || key.keys.some((id) => cause.assigned.includes(id)))) continue;
        // A delete within one table has taken all descendants already.
        if (deletes && path.at(-1) === key) continue;
        expectUnchanged(table, binding);
        const reference = { key, parent, child: pending.of(table) };
        if (table.files.length + reference.child.insertions.length === 0) continue;
        const action = (deletes ? key.onDelete : key.onUpdate) ?? "NO ACTION";
        if (action === "NO ACTION" && isDeferred(key, binding)) continue;
        if (/NO ACTION|RESTRICT/.test(action) || path.filter((each) => each === key).length === maxLaps) {
          refusals.push(() => refusalOf(cause, action, reference, pending));
          continue;
        }
        const effect = await actOn(cause, action, reference, binding);
        reference.child.supersede(effect);
        queue.push({ parent: table, cause: effect, path: [...path, key] });
      }
    }
  }
  return refusals.map((refusal) => refusal());
}
