import * as z from "zod/mini";
import { readFormatSchema } from "../formats/format.ts";
import { type Clustering, hashPartitioning, runSchema } from "../plan/clustering.ts";
import { type Field, fieldSchema } from "../types/data-type.ts";
import { fileVersionSchema } from "../volume/volume.ts";

/** The id names the column inside the table's files, so it survives a rename. */
const tableColumnSchema = z.extend(fieldSchema, { id: z.int() });
export type TableColumn = z.infer<typeof tableColumnSchema>;

export const tableDefinitionSchema = z.object({
  /** Tells a table from an earlier one of the same name. */
  id: z.string(),
  name: z.string(),
  columns: z.array(tableColumnSchema),
  /** Set where the files are the user's: a file, folder or glob. Orrery never changes or deletes them. */
  external: z.optional(z.object({ location: z.string(), format: readFormatSchema })),
  /** Columns go by their ids. */
  clustered: z.optional(
    z.object({
      keys: z.array(z.int()),
      buckets: z.int(),
      sortedBy: z.array(z.object({ column: z.int(), descending: z.boolean() })),
    }),
  ),
});
export type TableDefinition = z.infer<typeof tableDefinitionSchema>;

/** An immutable internal Parquet file of a managed table. */
export const tableFileSchema = z.extend(fileVersionSchema, { rows: z.int(), run: z.optional(runSchema) });
export type TableFile = z.infer<typeof tableFileSchema>;

/** A table's manifest. The version rises with every change to its files. */
export const tableSchema = z.extend(tableDefinitionSchema, { version: z.int(), files: z.array(tableFileSchema) });
export type Table = z.infer<typeof tableSchema>;

/** The tables at one moment, by name. */
export type CatalogSnapshot = ReadonlyMap<string, Table>;

/** The columns as a managed table's files name them. */
export function storedFields(table: TableDefinition): Field[] {
  return table.columns.map(({ id, type, nullable }) => ({ name: `c${id}`, type, nullable }));
}

/** How new rows are laid out. Files that were written earlier may have another hash version. */
export function clusteringOf({ columns, clustered }: TableDefinition): Clustering | undefined {
  if (!clustered) return undefined;
  const fieldOf = (id: number): number => columns.findIndex((column) => column.id === id);
  return {
    partitioning: hashPartitioning(columns, clustered.keys.map(fieldOf), clustered.buckets),
    sortedBy: clustered.sortedBy.map(({ column, descending }) => ({ field: fieldOf(column), descending })),
  };
}

export const catalogChangeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("create-table"), table: tableDefinitionSchema, ifNotExists: z.boolean() }),
  z.object({ kind: z.literal("drop-table"), name: z.string(), tableId: z.string(), ifExists: z.boolean() }),
]);
export type CatalogChange = z.infer<typeof catalogChangeSchema>;
