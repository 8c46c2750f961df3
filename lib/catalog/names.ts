// Where a table or another object lies, and the one name under which the catalog keeps it.
import * as z from "zod/mini";

export const homeSchema = z.object({ database: z.string(), schema: z.string() });
export type Home = z.infer<typeof homeSchema>;

/** Always there, as is the schema `dbo` of every database. */
export const defaultHome: Home = { database: "master", schema: "dbo" };

/** What SQL calls `dbo`. */
export const publicSchema = "public";

const temporaryPrefix = "pg_temp_";

/** Holds one session's temporary tables and views. It is there without being created. */
export function temporaryHome(session: string): Home {
  return { ...defaultHome, schema: temporaryPrefix + session };
}

export function isTemporary(home: Home | undefined): boolean {
  return home?.database === defaultHome.database && home.schema.startsWith(temporaryPrefix);
}

/** What SQL calls it. */
export function shownSchema(home: Home = defaultHome): string {
  return isTemporary(home) ? "pg_temp" : home.schema === defaultHome.schema ? publicSchema : home.schema;
}

export const entryFields = {
  /** Tells it from an earlier one of the same name. */
  id: z.string(),
  /** `database.schema.name`, or the bare name in master.dbo. What was granted has `OWNER.` in front. */
  name: z.string(),
  /** Unset in master.dbo, and for a database. */
  home: z.optional(homeSchema),
  /** The virtual cluster that has granted it. Never stored. */
  owner: z.optional(z.string()),
  /** In UTC: `2024-03-01 08:30:00.000`. */
  created: z.optional(z.string()),
};
export type CatalogEntry = z.infer<z.ZodMiniObject<typeof entryFields>>;

export const placeSchema = z.object({ name: entryFields.name, home: entryFields.home });
export type Place = z.infer<typeof placeSchema>;

export function isSameHome(a: Home = defaultHome, b: Home = defaultHome): boolean {
  return a.database === b.database && a.schema === b.schema;
}

export function schemaName({ database, schema }: Home): string {
  return `${database}.${schema}`;
}

export function placed(home: Home, name: string): Place {
  return isSameHome(home) ? { name } : { name: `${schemaName(home)}.${name}`, home };
}

export function localName({ name, home }: CatalogEntry): string {
  return home ? name.slice(schemaName(home).length + 1) : name;
}
