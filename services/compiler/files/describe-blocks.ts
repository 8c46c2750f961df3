// The columns of files in the formats that Orrery decodes itself.
import pMap from "p-map";
import { present } from "#lib/errors/assert.ts";
import { badOption } from "#lib/errors/codes/compile.ts";
import { schemaMismatch } from "#lib/errors/codes/data.ts";
import { columnsOf, parseSchema, typeOf } from "#lib/formats/avro/schema.ts";
import type { Scanner } from "#lib/formats/blocks/block-format.ts";
import { Damage } from "#lib/formats/blocks/bytes.ts";
import { openFile } from "#lib/formats/blocks/reader.ts";
import { heldColumn } from "#lib/formats/blocks/values.ts";
import { type HeldColumn, missingColumn } from "#lib/formats/conversion.ts";
import { concurrentFetches, type FileIo, type Workspace, withScratch } from "#lib/formats/file-io.ts";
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
  return withScratch(workspace, files, signal, async (io) => {
    if (format.kind === "json") return { format, fields: await inferJson(files, io) };
    return declared ? checkDeclared(files, format, declared, io) : findColumns(files, format, io);
  });
}

async function openAll(
  files: readonly FileVersion[],
  format: DecodedFormat,
  declared: readonly Field[] | undefined,
  io: FileIo,
): Promise<{ scanner: Scanner; name: string }[]> {
  const opened = await pMap(files, (file) => openFile(file, format, declared, io), { concurrency: concurrentFetches });
  return opened.flatMap(({ scanner, stored }) => (scanner ? [{ scanner, name: stored.name }] : []));
}

/** Some files may lack a column, but one that no file has is taken for a mistake. Opens only as many as that takes. */
async function checkDeclared(
  files: readonly FileVersion[],
  format: DecodedFormat,
  declared: readonly Field[],
  io: FileIo,
): Promise<Description> {
  const unseen = new Map(declared.entries());
  let first: { scanner: Scanner; name: string } | undefined;
  for (let start = 0; start < files.length && unseen.size > 0; start = 2 * start + 1) {
    for (const opened of await openAll(files.slice(start, 2 * start + 1), format, declared, io)) {
      first ??= opened;
      for (const [position, field] of unseen) if (opened.scanner.locate(field, position)) unseen.delete(position);
    }
  }
  const [missing] = unseen.values();
  if (first && missing) throw missingColumn(missing, first.scanner.columns ?? [], first.name);
  return { format: first?.scanner.settled ?? format, fields: [...declared] };
}

async function findColumns(files: readonly FileVersion[], given: DecodedFormat, io: FileIo): Promise<Description> {
  const scanners = await openAll(files, given, undefined, io);
  const format = scanners[0]?.scanner.settled ?? given;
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
