// The columns of files in the formats that Orrery decodes itself.
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import pMap from "p-map";
import { present } from "#lib/errors/assert.ts";
import { badOption } from "#lib/errors/codes/compile.ts";
import { schemaMismatch } from "#lib/errors/codes/data.ts";
import { columnsOf, parseSchema, typeOf } from "#lib/formats/avro/schema.ts";
import { Damage } from "#lib/formats/blocks/bytes.ts";
import { openFile } from "#lib/formats/blocks/reader.ts";
import { heldColumn } from "#lib/formats/blocks/values.ts";
import { type HeldColumn, missingColumn } from "#lib/formats/conversion.ts";
import { concurrentFetches, type FileIo, type Workspace, withFiles } from "#lib/formats/file-io.ts";
import type { DecodedFormat } from "#lib/formats/format.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { commonFields } from "./common-fields.ts";
import type { Description } from "./describe.ts";
import { inferJson } from "./infer-json.ts";

/** The columns that Tajo's and Hive's option `avro.schema.literal` declares. */
export function avroColumns(literal: string): { fields: Field[]; defaulted: string[] } {
  try {
    const columns = columnsOf(parseSchema(literal));
    const held = columns.map(({ name, schema }) => heldColumn(name, typeOf(schema)));
    const defaulted = columns.flatMap(({ name, hasDefault }) => (hasDefault ? [name] : []));
    return { fields: commonFields(new Map([[held, "avro.schema.literal"]])), defaulted };
  } catch (error) {
    throw error instanceof Damage ? badOption(`the option avro.schema.literal is wrong: ${error.message}`) : error;
  }
}

export async function describeBlocks(
  workspace: Workspace,
  files: readonly FileVersion[],
  format: DecodedFormat,
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<Description> {
  if (declared && (files.length === 0 || format.kind === "json")) return { format, fields: [...declared] };
  const temporaryFolder = await mkdtemp(join(workspace.scratch, "describe-"));
  try {
    return await withFiles(workspace, files, { signal, temporaryFolder }, async (io) =>
      format.kind === "json" ? { format, fields: await inferJson(files, io) } : examine(files, format, declared, io),
    );
  } finally {
    await rm(temporaryFolder, { recursive: true, force: true });
  }
}

async function examine(
  files: readonly FileVersion[],
  given: DecodedFormat,
  declared: readonly Field[] | undefined,
  io: FileIo,
): Promise<Description> {
  const opened = await pMap(files, (file) => openFile(file, given, declared, io), { concurrency: concurrentFetches });
  const scanners = opened.flatMap(({ scanner, stored }) => (scanner ? [{ scanner, name: stored.name }] : []));
  // Files that differ in their SerDe are each left to tell their own.
  const settled = new Map(scanners.map(({ scanner }) => [JSON.stringify(scanner.settled), scanner.settled]));
  const format = (settled.size === 1 && [...settled.values()][0]) || given;
  if (declared) {
    for (const [position, field] of declared.entries()) {
      const lacking = scanners.filter(({ scanner }) => !scanner.locate(field, position));
      const [first] = lacking;
      // Earlier files may lack a column that was added later, but one that no file has is taken for a mistake.
      if (first && (lacking.length === scanners.length || !field.nullable))
        throw missingColumn(field, first.scanner.columns ?? [], first.name);
    }
    return { format, fields: [...declared] };
  }
  const schemas = new Map<string, readonly [readonly HeldColumn[], string]>();
  for (const { scanner, name } of scanners) {
    const { columns } = scanner;
    if (!columns)
      throw schemaMismatch(name, "it does not say what its binary values are").hinting("declare its columns");
    if (!schemas.has(JSON.stringify(columns))) schemas.set(JSON.stringify(columns), [columns, name]);
  }
  const isPositional = format.kind === "rcfile" || format.kind === "sequencefile";
  const [first, other] = schemas.values();
  if (isPositional && other)
    throw schemaMismatch(other[1], `its columns differ from those of ${present(first)[1]}`).hinting(
      "declare the columns",
    );
  const fields = commonFields(new Map(schemas.values()), true);
  if (fields.length === 0)
    throw schemaMismatch(io.nameOf(present(files[0])), "it has no columns").hinting("declare them");
  return { format, fields };
}
