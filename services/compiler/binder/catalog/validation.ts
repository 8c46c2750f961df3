// Tests of the rows that a table has already: for VALIDATE CONSTRAINT, and for what a transaction has deferred.
import { stepsOf } from "#lib/catalog/pending.ts";
import type { Table } from "#lib/catalog/table.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { constraintsPrefix, type SettingChanges } from "#lib/session/settings.ts";
import { transactionOf } from "#lib/session/transaction.ts";
import { types } from "#lib/types/data-type.ts";
import { count } from "../../plan/operations.ts";
import { aggregate, type Plan } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import { checked, expectUnchanged, isDeferred, uniquely } from "./constraints.ts";
import { lineOf } from "./divided/tree.ts";
import { referredTable, referringOnly } from "./referring-rows.ts";
import { allStoredRows, storedRows } from "./table-rows.ts";

/** Has the job run the plan, and report how many rows it gives. */
export function writeCount(input: Plan, { ids, writes }: Binding): void {
  const column = ids.column("rows", types.int64);
  const fields = [{ name: column.name, type: column.type, nullable: false }];
  writes.push({
    sink: { plan: aggregate(input, [], [{ column, reducer: count, args: [] }]), columns: [column], order: [] },
    output: { format: { kind: "result" }, fields, target: { kind: "count" } },
  });
}

/** Against each of the constraints that `table` lists, and its bounds if it is a partition. */
export async function testStoredRows(table: Table, binding: Binding, evenWithoutRules = false): Promise<void> {
  const { constraints = [], foreignKeys = [], files } = table;
  if (constraints.length + foreignKeys.length === 0 && !evenWithoutRules) return;
  expectUnchanged(table, binding);
  if (files.length === 0) return;
  let rows = await checked(storedRows(table, files, binding), table, binding);
  for (const key of constraints) if (!key.check) rows = uniquely(rows, table, key, undefined, binding);
  for (const key of foreignKeys) {
    const parent = referredTable(key, binding);
    rows = referringOnly(rows, table, key, parent, allStoredRows(parent, binding), binding);
  }
  writeCount(rows.plan, binding);
}

/** `isDue` chooses among the constraints that the transaction's changes so far may have broken. */
async function testDeferrable(
  isDue: (rule: Parameters<typeof isDeferred>[0]) => boolean,
  binding: Binding,
): Promise<void> {
  const { catalog, settings } = binding;
  const state = transactionOf(settings);
  if (!state || state.hasFailed) return;
  const written = new Set(
    stepsOf(catalog, state.id).flatMap(({ tableWrites }) => tableWrites.map(({ tableId }) => tableId)),
  );
  for (const table of catalog.tables.values())
    if (written.has(table.id)) for (const { id } of lineOf(table, catalog.tables)) written.add(id);
  const mayBeBroken = (rule: Parameters<typeof isDeferred>[0], ...tables: string[]): boolean =>
    !!rule.timing && !rule.unvalidated && isDue(rule) && tables.some((id) => written.has(id));
  for (const table of [...catalog.tables.values()]) {
    const constraints = table.constraints?.filter((key) => mayBeBroken(key, table.id));
    const foreignKeys = table.foreignKeys?.filter((key) => mayBeBroken(key, table.id, key.table));
    await testStoredRows({ ...table, constraints, foreignKeys }, binding);
  }
}

export function testAtCommit(binding: Binding): Promise<void> {
  const wereSet = Object.keys(binding.settings).some((name) => name.startsWith(constraintsPrefix));
  return testDeferrable(({ timing }) => wereSet || timing === "deferred", binding);
}

export async function bindSetConstraints(changes: SettingChanges, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const rules = [...catalog.tables.values()].flatMap((table) => [
    ...(table.constraints ?? []),
    ...(table.foreignKeys ?? []),
  ]);
  const names = Object.keys(changes).flatMap((setting) => /"(.*)"/s.exec(setting)?.[1] ?? []);
  for (const name of names) {
    const named = rules.filter((rule) => rule.name === name);
    if (named.length === 0) throw unknownName("constraint", name);
    if (!named.some(({ timing }) => timing)) throw invalidQuery(`the constraint "${name}" is not DEFERRABLE`);
  }
  if (Object.values(changes).includes("DEFERRED")) return;
  await testDeferrable(
    (rule) => isDeferred(rule, binding) && (names.length === 0 || names.includes(rule.name)),
    binding,
  );
  // This commits nothing, and COMMIT tests again.
  catalog.changes.length = 0;
}
