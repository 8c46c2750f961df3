// A table of PostgreSQL's is read in shares, each of which stands in a plan as a file.
import * as z from "zod/mini";
import type { FileVersion } from "../../volume/volume.ts";

export const postgresTableSchema = z.object({ connection: z.string(), schema: z.string(), table: z.string() });
export type PostgresTable = z.infer<typeof postgresTableSchema>;

const root = "/postgres:/";

export function tablePath({ connection, schema, table }: PostgresTable): string {
  return `${root}${connection}/${encodeURIComponent(schema)}.${encodeURIComponent(table)}`;
}

/** Its size is an estimate, and its version is the query that gives its rows. */
export function shareOf(table: PostgresTable, number: number, size: number, query: string): FileVersion {
  return { path: `${tablePath(table)}/${number}`, size, version: query };
}

export function isTableShare({ path }: FileVersion): boolean {
  return path.startsWith(root);
}

export function connectionOf({ path }: FileVersion): string {
  return path.slice(root.length, path.indexOf("/", root.length));
}

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** It means the same whatever the server's settings. */
export function quotedText(text: string): string {
  return `E'${text.replace(/['\\]/g, "$&$&")}'`;
}

export function relationOf({ schema, table }: PostgresTable): string {
  return `${quotedName(schema)}.${quotedName(table)}`;
}
