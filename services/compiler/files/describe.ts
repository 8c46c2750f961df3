// The format and columns of files that SQL names as a table.
import { present } from "#lib/errors/assert.ts";
import { badOption, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { schemaMismatch } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { ReadFormat } from "#lib/formats/format.ts";
import { commonType, matchColumn } from "#lib/formats/parquet/conversion.ts";
import { loadFooters, type ParquetColumn } from "#lib/formats/parquet/footers.ts";
import { type DataType, type Field, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { describeText, tableFormat } from "./describe-text.ts";
import { Options, type OptionValues } from "./options.ts";
import { isStreamPath } from "./streams.ts";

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

const formatsByEnding: ReadonlyMap<string, string> = new Map(
  Object.entries({
    parquet: "parquet",
    parq: "parquet",
    pq: "parquet",
    csv: "csv",
    tsv: "tsv",
    tab: "tsv",
    tbl: "text",
  }),
);
const knownFormats = ["parquet", "csv", "tsv", "text"];
const otherFormats = ["json", "jsonl", "ndjson", "orc", "sequencefile", "rcfile", "avro"];

export async function describeFiles(
  workspace: Workspace,
  files: readonly FileVersion[],
  request: DescribeRequest,
  signal?: AbortSignal,
): Promise<Description> {
  const using = request.using?.toLowerCase() ?? formatFromEndings(workspace, files);
  const { options, declared } = request;
  if (otherFormats.includes(using)) throw notSupported(`the format ${using}`);
  if (!knownFormats.includes(using)) {
    throw unknownName("format", using).hinting(didYouMean(using, knownFormats) ?? `use ${knownFormats.join(", ")}`);
  }
  if (!declared) requireFiles(files);
  if (using !== "parquet") {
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
  new Options("the format parquet", options, []);
  return describeParquet(workspace, files, declared, signal);
}

/** The columns of files that an extractor reads without a schema. */
export function describeExtracted(
  workspace: Workspace,
  files: readonly FileVersion[],
  format: ReadFormat,
  signal: AbortSignal | undefined,
): Promise<Description> {
  requireFiles(files);
  if (format.kind === "text") return describeText(workspace, files, format, undefined, signal);
  return describeParquet(workspace, files, undefined, signal);
}

/** The extractor or outputter for files that have no USING. Only columns from a header make `.csv` mean commas. */
export function impliedFormat(family: "Extractor" | "Outputter", paths: readonly string[], open: boolean): string {
  const [format, rival] = new Set(paths.map((path) => formatsByEnding.get(endingOf(path))));
  if (!rival && format === "parquet") return `${family}s.Parquet`;
  return open && !rival && format === "csv" ? `${family}s.Csv` : `DefaultText${family}`;
}

function requireFiles(files: readonly FileVersion[]): void {
  if (files.length === 0) throw badOption("there are no files to take the columns from").hinting("declare the columns");
}

const endingOf = (path: string): string => /\.(\w+?)(?:\.gz)?$/i.exec(path)?.[1]?.toLowerCase() ?? "";

async function describeParquet(
  workspace: Workspace,
  files: readonly FileVersion[],
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<Description> {
  const schemas = new Map<readonly ParquetColumn[], string>();
  for (const [index, { columns }] of (await loadFooters(workspace, files, signal)).entries()) {
    if (!schemas.has(columns)) schemas.set(columns, workspace.volume.describe(present(files[index]).path));
  }
  const fields = declared ? [...declared] : commonFields(schemas);
  for (const [columns, name] of schemas) for (const field of fields) matchColumn(field, columns, name);
  return { format: { kind: "parquet", internal: false }, fields };
}

function formatFromEndings({ volume }: Workspace, files: readonly FileVersion[]): string {
  const hint = "name the format: CREATE EXTERNAL TABLE name USING csv LOCATION '...'";
  const examples = new Map<string, string>();
  for (const { path } of files) {
    const ending = endingOf(path);
    const format = formatsByEnding.get(ending) ?? otherFormats.find((other) => other === ending);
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

/** `schemas` gives each distinct schema with the name of a file that has it. */
function commonFields(schemas: ReadonlyMap<readonly ParquetColumn[], string>): Field[] {
  const sightings = new Map<string, { type: DataType; file: string }[]>();
  for (const [columns, file] of schemas) {
    for (const { name, type, kernelName } of columns) {
      if (!type) {
        throw notSupported(`the type ${kernelName} of the column "${name}" in ${file}`).hinting(
          "declare the other columns in an external table",
        );
      }
      sightings.set(name, [...(sightings.get(name) ?? []), { type, file }]);
    }
  }
  return [...sightings].map(([name, seen]) => {
    const [, lacking] = [...schemas].find(([columns]) => !columns.some((column) => column.name === name)) ?? [];
    const first = present(seen[0]);
    if (lacking) {
      throw schemaMismatch(lacking, `there is no column "${name}", which ${first.file} has`).hinting(
        "declare the columns that all files share in an external table",
      );
    }
    const type = commonType(seen.map((each) => each.type));
    if (type) return { name, type: type.kind === "null" ? types.text : type, nullable: true };
    const other = seen.find((each) => !commonType([first.type, each.type])) ?? present(seen.at(-1));
    const problem = `the column "${name}" holds ${typeName(other.type)}, but ${typeName(first.type)} in ${first.file}`;
    throw schemaMismatch(other.file, problem).hinting("no type holds both exactly: read them apart, or declare one");
  });
}
