// `NAME$changes`: the tombstones and the rows that a keyed table's log has kept, each with its position.
import { logKeyOf } from "#lib/catalog/keyed/key.ts";
import type { Table, TableFile } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../../plan/expr.ts";
import { type Plan, singleRow } from "../../../plan/plan.ts";
import { computed } from "../../changes/rows.ts";
import type { Binding, NamedRowset, ResolvedSource } from "../../context.ts";
import { scan } from "../../query.ts";
import type { Relation } from "../../scope.ts";
import { redefine } from "../alter-table.ts";
import { filled, storedSource, united } from "../table-rows.ts";
import { tombstoneSource } from "./live-rows.ts";

export function switchFeed(table: Table, isOn: boolean, binding: Binding): void {
  if (isOn && !logKeyOf(table))
    throw invalidQuery(`the table "${table.name}" is not log-structured, so it has no changes to feed`).hinting(
      "it needs a primary key of plain types, and no partitions",
    );
  redefine(table, { changeFeed: isOn || undefined }, binding);
}

export function feedRowset(table: Table, name: NamedRowset["name"], binding: Binding): NamedRowset {
  const [key, feed] = [logKeyOf(table), table.log?.feed];
  if (!key || !feed)
    throw invalidQuery(`the table "${table.name}" has no change feed here`).hinting(
      "ALTER TABLE ... SET (change_feed = on)",
    );
  const positions = new Map(feed.entries.flatMap(({ position, files }) => files.map(({ path }) => [path, position])));
  const positionOf = ({ path }: Pick<TableFile, "path">): number => present(positions.get(path));
  const files = feed.entries.flatMap((entry) => entry.files);
  const read = (source: ResolvedSource): Relation =>
    scan({ ...source, name: name.text, feed: { tableId: table.id, lostUpTo: feed.lostUpTo } }, binding);
  const changes = (plan: Plan, position: Expr, change: string, valueAt: (at: number) => Expr | undefined): Relation => {
    const own = table.columns.map(({ type }, at) => valueAt(at) ?? literal(null, type));
    const rows = computed(plan, [position, literal(change, types.text), ...own], binding);
    const names = ["_position", "_change", ...table.columns.map((column) => column.name)];
    const columns = rows.values.map((column, at) => ({ name: present(names[at]), column, nullable: at > 1 }));
    return { plan: rows.plan, columns, order: [] };
  };
  const inserted = (): Relation => {
    const { source, columns } = storedSource(
      table,
      files.filter(({ tombstones }) => !tombstones),
    );
    const rows = read({
      name: name.text,
      columns: [...columns, { name: "_position", field: source.fields.length }],
      source: {
        ...source,
        table: table.name,
        virtualFields: [{ name: "position", type: types.int64, nullable: false }],
        files: source.files.map(({ sections, ...file }) => ({ ...file, virtualValues: [String(positionOf(file))] })),
      },
    });
    const whole = filled(rows, table, binding);
    return changes(whole.plan, present(rows.columns.at(-1)).column, "insert", (at) => whole.columns[at]?.column);
  };
  const deleted = (): Relation => {
    const { plan, columns } = read(
      tombstoneSource(
        table,
        key,
        files.filter(({ tombstones }) => tombstones),
        positionOf,
      ),
    );
    const keyAt = (at: number): Expr | undefined => columns[key.indexOf(present(table.columns[at]).id)]?.column;
    return changes(plan, present(columns.at(-1)).column, "delete", keyAt);
  };
  const reset = (): Relation => changes(singleRow, literal(feed.lostUpTo, types.int64), "reset", () => undefined);
  // A continuous job fails instead, and only if it has missed something.
  const showsReset = feed.lostUpTo > 0 && !binding.surroundings.places;
  return { name, use: () => united([inserted(), deleted(), ...(showsReset ? [reset()] : [])], binding) };
}
