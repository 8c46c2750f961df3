// What a plan was compiled against, so that playback can compile its statement again as if nothing had happened since.
import * as z from "zod/mini";
import { seenSchema } from "../catalog/change.ts";
import { type CatalogSnapshot, seenFiles } from "../catalog/editor.ts";
import { catalogObjectSchema } from "../catalog/object.ts";
import { type Table, tableSchema } from "../catalog/table.ts";

const amount = z.optional(z.number());

export const basisSchema = z.object({
  layout: z.object({
    workers: z.int(),
    cores: amount,
    partitions: amount,
    bytesPerVertex: amount,
    maxBytesPerVertex: amount,
    memoryBytes: amount,
  }),
  /** The names that the compiler asked for. Without `was`, there was nothing of that name. */
  tables: z.array(
    z.object({
      name: z.string(),
      was: z.optional(tableSchema),
      /** Set in place of the files, partitions and segments of a table that has many. */
      seen: z.optional(seenSchema),
    }),
  ),
  objects: z.array(z.object({ key: z.string(), was: z.optional(catalogObjectSchema) })),
});
export type Basis = z.infer<typeof basisSchema>;

/** These keep a plan small. What is left out is taken from the catalog as it then stands. */
const most = { names: 200, files: 64, definitionLength: 2 ** 16 };

function tableEntry(name: string, table: Table | undefined): Basis["tables"][number] {
  if (!table) return { name };
  const { progress, log, ...was } = table;
  const { files, partitions, folders, segments, ...rest } = was;
  const isSmall = [files, partitions, segments].every((list = []) => list.length <= most.files);
  return isSmall ? { name, was } : { name, was: { ...rest, files: [] }, seen: seenFiles(files) };
}

export function basisOf(
  layout: Basis["layout"],
  catalog: CatalogSnapshot,
  asked: { readonly tables: ReadonlySet<string>; readonly objects: ReadonlySet<string> },
): Basis {
  return {
    layout,
    tables: [...asked.tables].slice(0, most.names).map((name) => tableEntry(name, catalog.tables.get(name))),
    objects: [...asked.objects]
      .slice(0, most.names)
      .map((key) => ({ key, was: catalog.objects.get(key) }))
      .filter(({ was }) => (was?.definition?.text.length ?? 0) <= most.definitionLength),
  };
}
