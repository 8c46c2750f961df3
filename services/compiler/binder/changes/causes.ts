// The order in which foreign keys are followed. A table that several paths lead to is dealt with once, after them all.
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { literal } from "../../plan/expr.ts";
import { compare } from "../../plan/operations.ts";
import { join } from "../../plan/plan.ts";
import { lineOf } from "../catalog/divided/tree.ts";
import type { Binding } from "../context.ts";
import { firstOfEach } from "../select.ts";
import type { Altered, Cause } from "./pending.ts";
import { computed, kept, unionOfIdentified } from "./rows.ts";

/** A table ranks after those that it refers to, as far as circles allow. */
export function ranking({ catalog: { tables } }: Binding): (table: Table) => number {
  const byId = new Map([...tables.values()].map((table) => [table.id, table]));
  const ranks = new Map<string, number>();
  const rankOf = (table: Table): number => {
    const known = ranks.get(table.id);
    if (known !== undefined) return known;
    ranks.set(table.id, 0);
    const referred = (table.foreignKeys ?? []).flatMap((key) => byId.get(key.table) ?? []);
    const rank = 1 + Math.max(0, ...[...referred, ...lineOf(table, tables).slice(1, 2)].map(rankOf));
    ranks.set(table.id, rank);
    return rank;
  };
  return rankOf;
}

/** Causes of one kind and table as one. A row that several have updated goes from its first values to its last. */
export function joined(causes: readonly Cause[], binding: Binding): Cause {
  const first = present(causes[0]);
  if (causes.length === 1) return first;
  const { length } = first.table.columns;
  const parts = causes.map((cause, turn) => {
    const { plan, id, old, values } = cause.rows();
    return { ...computed(plan, [...old, ...values, literal(turn, types.int32)], binding), id };
  });
  const all = kept("changed rows", unionOfIdentified(parts, binding), binding);
  const end = (descending: boolean): Altered => {
    const { plan, id, values } = all();
    const order = [{ column: present(values.at(-1)), descending, nullsFirst: false }];
    const own = first.kind === "delete" ? plan : firstOfEach(plan, [id], order, binding.ids);
    return { plan: own, id, old: values.slice(0, length), values: values.slice(length, -1) };
  };
  const rows = (): Altered => {
    if (first.kind === "delete") return end(false);
    const [earliest, latest] = [end(false), end(true)];
    return {
      ...latest,
      old: earliest.old,
      plan: join("inner", earliest.plan, latest.plan, [compare("=", earliest.id, latest.id)]),
    };
  };
  return { ...first, rows, assigned: causes.flatMap(({ assigned }) => assigned) };
}
