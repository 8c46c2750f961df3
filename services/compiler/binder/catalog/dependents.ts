// What becomes of the things that need a sequence, function or type, once a statement has taken that away.
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { types } from "#lib/types/data-type.ts";
import type { Binding } from "../context.ts";
import { Scope } from "../scope.ts";
import { redefine } from "./alter-table.ts";
import { countersOf } from "./counters.ts";
import { bindStoredExpression, defaultOfColumn } from "./stored-sql.ts";
import { dropDependents } from "./views.ts";

function dropOrphanedSequences(cascade: boolean, binding: Binding): void {
  const tables = [...binding.catalog.tables.values()];
  for (const { name, id: tableId, sequence, owner: granter } of tables) {
    const owner = granter ? undefined : sequence?.owner;
    if (
      !owner ||
      tables.some(({ id, columns }) => id === owner.table && columns.some((column) => column.id === owner.column))
    )
      continue;
    binding.catalog.change({ kind: "drop-table", name, tableId, ifExists: true });
    dropDependents([name], cascade, binding);
  }
}

/** The names, within their schemas, of those that are gone or renamed. */
function lostNames({ catalog, surroundings }: Binding): string[] {
  const before = surroundings.catalog;
  const counters = [...before.tables.values()]
    .filter((table) => catalog.tables.get(table.name) !== table)
    .flatMap(countersOf);
  const now = new Set(
    [...catalog.tables.values()].flatMap(countersOf).map(({ table, name }) => `${table.name} ${name}`),
  );
  return counters.filter(({ table, name }) => !now.has(`${table.name} ${name}`)).map(({ name }) => name);
}

/** Only a text that has one of the names is bound again. */
async function isBroken(
  text: string | undefined,
  lost: readonly string[],
  user: string,
  cascade: boolean,
  bind: () => Promise<unknown>,
  binding: Binding,
): Promise<boolean> {
  const name = lost.find((each) => text?.toLowerCase().includes(each.toLowerCase()));
  if (!name) return false;
  try {
    await bind();
    return false;
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user" || binding.surroundings.signal?.aborted) throw error;
    const [, sort, own = ""] = /^(.*?) "(.*)"$/s.exec(user) ?? [];
    if (!cascade) throw stillUsed(name, own, sort).hinting("change that first, or drop with CASCADE");
    binding.warnings.push(`the ${user} is dropped too`);
    return true;
  }
}

async function settleTable(table: Table, lost: readonly string[], cascade: boolean, binding: Binding): Promise<void> {
  const broken = new Set<object>();
  for (const column of table.columns) {
    const bind = (): Promise<unknown> => defaultOfColumn(column, binding);
    if (await isBroken(column.default, lost, `default of "${table.name}.${column.name}"`, cascade, bind, binding))
      broken.add(column);
  }
  for (const constraint of table.constraints ?? []) {
    const { check, name, columns } = constraint;
    const bind = (): Promise<unknown> => {
      const named = present(check).names.map((each, at) => ({
        name: each,
        column: binding.ids.column(each, present(table.columns.find(({ id }) => id === columns[at])).type),
      }));
      return bindStoredExpression(present(check).text, name, types.boolean, binding, new Scope([], named, undefined));
    };
    if (await isBroken(check?.text, lost, `check "${name}"`, cascade, bind, binding)) broken.add(constraint);
  }
  if (broken.size === 0) return;
  const columns = table.columns.map((each) => (broken.has(each) ? { ...each, default: undefined } : each));
  redefine(table, { columns, constraints: table.constraints?.filter((each) => !broken.has(each)) }, binding);
}

export async function settleDependents(cascade: boolean, binding: Binding): Promise<void> {
  dropOrphanedSequences(cascade, binding);
  const lost = lostNames(binding);
  if (lost.length === 0) return;
  for (const table of binding.catalog.tables.values())
    if (!table.owner) await settleTable(table, lost, cascade, binding);
}
