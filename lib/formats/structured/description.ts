// What a structured stream says of itself, in the footer that ends it.
import * as z from "zod/mini";
import { damagedFile } from "../../errors/codes/data.ts";
import { storeTooNew } from "../../errors/codes/store.ts";
import { clusteringSchema } from "../../plan/clustering.ts";
import type { CodeColumn } from "../../plan/job-plan.ts";
import type { Section } from "../../plan/scan.ts";
import { fieldSchema, types } from "../../types/data-type.ts";
import type { Footer } from "../parquet/footers.ts";
import { magic } from "../parquet/metadata.ts";

export const streamVersion = 1;

const descriptionSchema = z.object({
  version: z.literal(streamVersion),
  fields: z.array(fieldSchema),
  clustering: clusteringSchema,
  /** In the order of the file. A partition without rows has none. The other statistics are Parquet's own. */
  parts: z.array(z.object({ partition: z.optional(z.int()), rows: z.int(), bytes: z.int() })),
});
export type StreamDescription = z.infer<typeof descriptionSchema>;

/** A row for each part of a stream, which its writer keeps in `partsTable` for the writer of the ending. */
export const partColumns: CodeColumn[] = [
  { alias: "part", type: types.text },
  { alias: "footer", type: types.bytes },
];

export function partsTable(output: number): string {
  return `parts${output}`;
}

function parseJson(text: string): { version?: unknown } | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}

function damaged(name: string, detail: string): ReturnType<typeof damagedFile> {
  return damagedFile(name, "a structured stream", detail);
}

/** `own` is what the footer has under Orrery's key. `name` is for messages. */
export function parseDescription(own: string | undefined, name: string): StreamDescription {
  if (own === undefined) throw damaged(name, "it is a plain Parquet file").hinting("read it as Parquet");
  const json = parseJson(own);
  if (typeof json?.version === "number" && json.version > streamVersion) {
    throw storeTooNew(name, json.version, streamVersion).hinting("upgrade Orrery");
  }
  const description = descriptionSchema.safeParse(json).data;
  if (!description) throw damaged(name, "its description is damaged");
  return description;
}

export function readDescription(footer: Footer, name: string): StreamDescription & { sections: Section[] } {
  const description = parseDescription(footer.own, name);
  if (description.fields.length !== footer.columns.length) throw damaged(name, "its description is damaged");
  const sections: Section[] = [];
  let [to, end] = [0, 0];
  for (const { partition, rows, bytes } of description.parts) {
    sections.push({ from: to, to: to + rows, start: end, end: end + bytes, partition });
    [to, end] = [to + rows, end + bytes];
  }
  if (to !== footer.rows || end + magic.length !== footer.dataEnd) {
    throw damaged(name, "its size is not the one that it describes").hinting(
      "streams cannot be joined end to end or rewritten by other tools; read several with a pattern",
    );
  }
  return { ...description, sections };
}
