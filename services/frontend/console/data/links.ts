import { type CatalogEntry, defaultHome, localName, shownSchema } from "#lib/catalog/names.ts";
import { quoteName, quoteText } from "#lib/kernel/sql.ts";
import { hrefOf } from "../ui/address.ts";

export const tablesHref = "/data?list=tables";

export function pathHref(path: string): string {
  return hrefOf("/data", { path });
}

export function tableHref(table: string): string {
  return hrefOf("/data", { table });
}

/** How SQL names a table, a view, or what lies at a path. */
export function sourceSql(source: CatalogEntry | string): string {
  if (typeof source === "string") return quoteText(source);
  const { name, home, owner } = source;
  if (owner) return [owner, name.slice(owner.length + 1)].map(quoteName).join(".");
  const above = home ? [...(home.database === defaultHome.database ? [] : [home.database]), shownSchema(home)] : [];
  return [...above, localName(source)].map(quoteName).join(".");
}

export function queryHref(source: CatalogEntry | string): string {
  return hrefOf("/editor", { language: "sql", script: `SELECT *\nFROM ${sourceSql(source)}\nLIMIT 1000;\n` });
}
