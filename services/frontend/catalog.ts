import type { Input, TableInfo } from "#lib/api/routes.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import { rowsIn, type Table } from "#lib/catalog/table.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Call } from "./call.ts";

function describe({ files, segments, log, ...table }: Table): TableInfo {
  if (table.external) return table;
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return { ...table, stored: { files: files.length, rows: rowsIn(files), bytes } };
}

export function tableInfos(tables: readonly Table[]): TableInfo[] {
  return tables.map(describe).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function listTables({ metadata, signal }: Call): Promise<TableInfo[]> {
  const { tables = [] } = await metadata.lookUp({ stat: [], list: [], tablesOnly: true }, { signal });
  return tableInfos(tables);
}

export async function listViews({ metadata, signal }: Call): Promise<CatalogObject[]> {
  const { objects = [] } = await metadata.lookUp({ stat: [], list: [] }, { signal });
  return objects.filter(({ kind }) => kind === "view");
}

export async function showTable({ name }: Input<"showTable">, call: Call): Promise<TableInfo> {
  return tableNamed(name, await listTables(call));
}

export function tableNamed(name: string, all: readonly TableInfo[]): TableInfo {
  const tables = new Map(all.map((table) => [table.name, table]));
  const table = tables.get(name);
  if (!table) throw notFound(`table "${name}"`).hinting(didYouMean(name, tables.keys()));
  return table;
}
