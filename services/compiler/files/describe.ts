// The format and columns of files that SQL names as a table.
import { present } from "#lib/errors/assert.ts";
import { badOption, notSupported } from "#lib/errors/codes/compile.ts";
import { matchColumn } from "#lib/formats/conversion.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { isDecoded, type ReadFormat } from "#lib/formats/format.ts";
import { loadFooters, type ParquetColumn } from "#lib/formats/parquet/footers.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { commonFields } from "./common-fields.ts";
import { describeText, tableFormat } from "./describe-text.ts";
import type { OptionValues } from "./option-values.ts";
import { isStreamPath } from "./streams.ts";
import { type FormatName, formatNamed, formatOfPath, formatWith, isTextName, namedFormats } from "./table-formats.ts";

export interface DescribeRequest {
  /** Taken from the files' endings when unset. */
  readonly using?: string | undefined;
  readonly options: OptionValues;
  readonly declared?: readonly Field[] | undefined;
}

export interface Description {
  readonly format: ReadFormat;
  readonly fields: Field[];
}

export async function describeFiles(
  workspace: Workspace,
  files: readonly FileVersion[],
  request: DescribeRequest,
  signal?: AbortSignal,
): Promise<Description> {
  const using = request.using ? formatNamed(request.using) : formatFromEndings(workspace, files);
  const { options, declared } = request;
  const literal = using === "avro" && options.get("avro.schema.literal");
  if (literal) {
    const { avroColumns, describeBlocks } = await import("./describe-blocks.ts");
    const { fields, defaulted } = avroColumns(literal);
    const format = { kind: using, codec: formatWith(using, options).codec, defaulted };
    return describeBlocks(workspace, files, format, declared ?? fields, signal);
  }
  if (!declared) requireFiles(files);
  if (isTextName(using)) {
    const { format, fields } = await describeText(
      workspace,
      files,
      tableFormat(using, options, !declared),
      declared,
      signal,
    );
    // A table keeps its types for files that come later. A bare path has just had every value checked.
    return { format: request.using && !declared ? { ...format, inferred: true } : format, fields };
  }
  return describeAs(workspace, files, formatWith(using, options), declared, signal);
}

/** The columns of files that an extractor reads without a schema, or else the check that they have the declared ones. */
export async function describeAs(
  workspace: Workspace,
  files: readonly FileVersion[],
  format: ReadFormat,
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<Description> {
  if (!declared) requireFiles(files);
  if (format.kind === "text") return describeText(workspace, files, format, declared, signal);
  if (isDecoded(format))
    return (await import("./describe-blocks.ts")).describeBlocks(workspace, files, format, declared, signal);
  return { format, fields: await parquetFields(workspace, files, declared, signal) };
}

/** The extractor or outputter for files that have no USING. Only columns from a header make `.csv` mean commas. */
export function impliedFormat(family: "Extractor" | "Outputter", paths: readonly string[], open: boolean): string {
  const found = new Set(paths.map(formatOfPath));
  const [format] = found.size === 1 ? found : [];
  const isTold = format && (!isTextName(format) || (open && format === "csv"));
  return isTold ? `${family}s.${namedFormats[format].member}` : `DefaultText${family}`;
}

function requireFiles(files: readonly FileVersion[]): void {
  if (files.length === 0) throw badOption("there are no files to take the columns from").hinting("declare the columns");
}

async function parquetFields(
  workspace: Workspace,
  files: readonly FileVersion[],
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<Field[]> {
  const schemas = new Map<readonly ParquetColumn[], string>();
  for (const [index, { columns }] of (await loadFooters(workspace, files, signal)).entries()) {
    if (!schemas.has(columns)) schemas.set(columns, workspace.volume.describe(present(files[index]).path));
  }
  const fields = declared ? [...declared] : commonFields(schemas);
  for (const [columns, name] of schemas) for (const field of fields) matchColumn(field, columns, name);
  return fields;
}

function formatFromEndings({ volume }: Workspace, files: readonly FileVersion[]): FormatName {
  const hint = "name the format: CREATE EXTERNAL TABLE name USING csv LOCATION '...'";
  const examples = new Map<FormatName, string>();
  for (const { path } of files) {
    const format = formatOfPath(path);
    if (isStreamPath(path)) {
      throw notSupported(
        `reading the structured stream ${volume.describe(path)} in an external table or with other files`,
      ).hinting("name streams by their path: FROM 'folder/*.ss'");
    }
    if (!format) throw badOption(`the name of ${volume.describe(path)} does not tell its format`).hinting(hint);
    examples.set(format, volume.describe(path));
  }
  const [format, rival] = examples.keys();
  if (!format) throw badOption("there are no files to take the format from").hinting(hint);
  if (!rival) return format;
  throw badOption(`${examples.get(format)} and ${examples.get(rival)} differ in format`).hinting(
    "pick one kind with a glob, such as *.csv",
  );
}
