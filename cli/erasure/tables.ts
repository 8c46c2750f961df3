// Which tables an erasure acts on: those that were named, and those that follow from them.
import { isAmong } from "#lib/catalog/erasure.ts";
import { defaultHome, isTemporary, localName, shownSchema } from "#lib/catalog/names.ts";
import type { Table } from "#lib/catalog/table.ts";
import { notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Field } from "#lib/types/data-type.ts";
import { lineOf, treeOf } from "#services/compiler/binder/catalog/divided/tree.ts";
import type { Catalog } from "./site.ts";

export interface ChosenTables {
  /** One comes before those that it refers to. */
  readonly named: readonly Table[];
  /** Their foreign keys delete or change rows along with those of the others. */
  readonly following: readonly Table[];
  /** Materialized views, each after those that it reads. */
  readonly views: readonly Table[];
  /** Named, and only in the trash. */
  readonly dropped: readonly Table[];
  /** All of these with their partitions by RANGE or LIST. */
  readonly all: readonly Table[];
}

/** Those spelled exactly so, or else in any case. */
function spelledAs<T>(wanted: string, items: readonly T[], spellings: (item: T) => string[]): T[] {
  const exact = items.filter((item) => spellings(item).includes(wanted));
  if (exact.length > 0) return exact;
  return items.filter((item) => spellings(item).some((each) => each.toLowerCase() === wanted.toLowerCase()));
}

export function columnAmong<Column extends Field>(columns: readonly Column[], name: string): Column | undefined {
  const found = spelledAs(name, columns, (column) => [column.name]);
  if (found.length > 1) throw badUsage(`several columns differ from "${name}" only in case`);
  return found[0];
}

export function requireColumn<Column extends Field>(columns: readonly Column[], name: string, where: string): Column {
  const found = columnAmong(columns, name);
  if (found) return found;
  const suggestion = didYouMean(
    name,
    columns.map((column) => column.name),
  );
  throw unknownName("column", name).hinting(`${where} lacks it${suggestion ? `; ${suggestion}` : ""}`);
}

function spellingsOf(table: Table): string[] {
  const { database, schema } = table.home ?? defaultHome;
  const schemas = [schema, shownSchema(table.home)];
  const above = [
    ...schemas.map((each) => `${database}.${each}`),
    ...(database === defaultHome.database ? schemas : schema === defaultHome.schema ? [database] : []),
  ];
  return [table.name, ...above.map((each) => `${each}.${localName(table)}`)];
}

function tableNamed(name: string, tables: readonly Table[]): Table | undefined {
  const found = spelledAs(name, tables, spellingsOf);
  const names = new Set(found.map((table) => table.name));
  if (names.size > 1) throw badUsage(`"${name}" may mean ${[...names].join(" or ")}`);
  return found.at(-1);
}

/** Each after those that `earlier` gives, as far as circles allow. */
function ordered(tables: readonly Table[], earlier: (table: Table) => readonly Table[]): Table[] {
  const [seen, order] = [new Set<Table>(), [] as Table[]];
  const visit = (table: Table): void => {
    if (seen.has(table)) return;
    seen.add(table);
    for (const other of earlier(table)) visit(other);
    order.push(table);
  };
  for (const table of tables) visit(table);
  return order;
}

export function chooseTables(names: readonly string[], column: string, catalog: Catalog): ChosenTables {
  const tables = catalog.tables.filter(({ home, sequence }) => !isTemporary(home) && !sequence);
  const byName = new Map(tables.map((table) => [table.name, table]));
  const trashed = catalog.trash.map(({ table }) => table).filter((table) => !isAmong(tables, table));
  const given = new Set(
    names.map((name) => {
      const table = tableNamed(name, tables) ?? tableNamed(name, trashed);
      if (!table) throw unknownName("table", name).hinting(didYouMean(name, byName.keys()));
      if (table.external)
        throw notSupported(`erasing from the external table "${table.name}"`).hinting(
          "its files are not Orrery's: write them again without the subjects, and purge the trash of files",
        );
      requireColumn(table.columns, column, table.name);
      return table;
    }),
  );
  const live = [...given].filter((table) => tables.includes(table));

  /** Those that show some of its rows as their own. */
  const kinOf = (table: Table): Table[] => [...lineOf(table, byName), ...treeOf(table, byName)];
  const referringTo = (table: Table, actions: RegExp): Table[] => {
    const ids = new Set(kinOf(table).map(({ id }) => id));
    return tables.filter(({ foreignKeys }) =>
      foreignKeys?.some((key) => ids.has(key.table) && actions.test(key.onDelete ?? "")),
    );
  };
  const roots = live.filter(({ view }) => !view);
  const changed = ordered(roots, (table) => referringTo(table, /^(?:CASCADE|SET)/));

  const uses = new Map([
    ...tables.map(({ name, view }) => [name, view?.bound.uses] as const),
    ...catalog.objects.flatMap(({ kind, name, bound }) => (kind === "view" ? [[name, bound?.uses] as const] : [])),
  ]);
  const readBy = ({ name }: Table): Table[] => {
    const reached = new Set(uses.get(name));
    for (const each of reached) for (const used of uses.get(each) ?? []) reached.add(used);
    return [...reached].flatMap((each) => byName.get(each) ?? []);
  };
  const sources = new Set([...changed, ...live].flatMap(kinOf));
  const stale = tables.filter(
    (table) => table.view && (given.has(table) || readBy(table).some((each) => sources.has(each))),
  );
  const views = ordered(stale, readBy).filter((table) => stale.includes(table));

  const dropped = [...given].filter((table) => !live.includes(table));
  return {
    named: ordered(live, (table) => referringTo(table, /^/)).filter((table) => given.has(table)),
    following: changed.filter((table) => !given.has(table)),
    views,
    dropped,
    all: [...new Set([...changed.flatMap((table) => treeOf(table, byName)), ...views, ...dropped])],
  };
}
