// All that binding needs from outside the script: tables, files, and the values of constant clauses.
import { clusteringOf, storedFields, type Table } from "#lib/catalog/table.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { describeFiles } from "../files/describe.ts";
import { matchFileSet, matchLocation, matchStreams } from "../files/file-set.ts";
import { extractorFormat, type OptionValues } from "../files/options.ts";
import { describeStreams, isStreamPath } from "../files/streams.ts";
import { largestRowCount } from "../plan/plan.ts";
import { type Expression, type Extract, type FormatCall, type Name, type Query, walkSyntax } from "../syntax/ast.ts";
import { evaluateConstant, evaluateText } from "./constants.ts";
import { type Binding, blaming, blamingAsync, type ResolvedSource } from "./context.ts";
import { matchName, refuseDuplicates } from "./scope.ts";
import { bindField } from "./types.ts";

export async function resolveSources(query: Query, binding: Binding): Promise<void> {
  const tasks: (() => Promise<unknown>)[] = [];
  walkSyntax(query, (node) => {
    const resolve = (find: () => Promise<ResolvedSource>): void => {
      tasks.push(async () => binding.sources.set(node, await blamingAsync(node.span, find)));
    };
    if (node.kind === "extract") resolve(() => resolveExtract(node, binding));
    else if (node.kind === "file") resolve(() => resolveLocation(node.location, binding));
    else if (node.kind === "stream") resolve(() => resolveStreamPath(node.path, binding));
    else if (node.kind === "table") {
      const table = findTable(node.name, binding);
      if (table) resolve(() => resolveTable(table, binding));
    } else if (node.kind === "query") {
      for (const clause of [node.limit, node.offset]) {
        if (clause) tasks.push(async () => binding.rowCounts.set(clause, await rowCount(clause, binding)));
      }
    }
  });
  // In the script's order, so that the first mistake is the one reported.
  for (const task of tasks) await task();
}

export function findTable(name: Name, { surroundings: { catalog } }: Binding): Table | undefined {
  return catalog.get(name.text) ?? matchName([...catalog.values()], (table) => table.name, name)[0];
}

export function unknownTable(name: Name, binding: Binding, otherNames: readonly string[] = []): OrreryError {
  const candidates = [...otherNames, ...binding.rowsets.keys(), ...binding.surroundings.catalog.keys()];
  if (binding.variables.has(name.text) && name.text.startsWith("@"))
    return invalidQuery(`${name.text} is a value, not a rowset`).at(name.span);
  const pathHint =
    /[./]/.test(name.text) && binding.library.dialect === "sql" ? "a file's path goes in single quotes" : undefined;
  return unknownName(name.text.startsWith("@") ? "rowset" : "table", name.text)
    .at(name.span)
    .hinting(didYouMean(name.text, candidates) ?? pathHint);
}

async function rowCount(clause: Expression, binding: Binding): Promise<bigint | undefined> {
  const { value } = await evaluateConstant(clause, "a number of rows", types.int64, binding);
  if (value?.startsWith("-")) throw invalidQuery("a number of rows cannot be negative").at(clause.span);
  if (value === null) return undefined;
  return BigInt(value) < largestRowCount ? BigInt(value) : largestRowCount;
}

function inOrder(fields: readonly Field[]): ResolvedSource["columns"] {
  return fields.map(({ name }, field) => ({ name, field }));
}

async function resolveTable({ name, external, ...table }: Table, { surroundings }: Binding): Promise<ResolvedSource> {
  const columns = inOrder(table.columns);
  if (external) {
    const files = await matchLocation(surroundings.workspace.volume, external.location);
    const fields = table.columns.map(({ name, type, nullable }) => ({ name, type, nullable }));
    return { name, columns, source: { format: external.format, fields, virtualFields: [], files } };
  }
  const clustering = clusteringOf({ name, ...table });
  const files = table.files.map(({ path, size, version, rows, run }) => ({
    path,
    size,
    version,
    virtualValues: [],
    ...(run && { sections: [{ from: 0, to: rows, start: 0, end: size, partition: run.bucket }] }),
  }));
  const isAlike = table.files.every(({ run }) => run?.hashVersion === clustering?.partitioning?.hashVersion);
  return {
    name,
    columns,
    clustering: clustering && (isAlike ? clustering : { sortedBy: clustering.sortedBy }),
    runs: Object.fromEntries(table.files.flatMap(({ path, run }) => (run ? [[path, run]] : []))),
    source: {
      format: { kind: "parquet", internal: true },
      fields: storedFields({ name, ...table }),
      virtualFields: [],
      files,
    },
  };
}

async function resolveStreams(name: string, files: readonly ScanFile[], binding: Binding): Promise<ResolvedSource> {
  const { workspace, signal } = binding.surroundings;
  const { names, source, clustering } = await describeStreams(workspace, files, signal);
  return { name, columns: names.map((name, field) => ({ name, field })), source, clustering };
}

export async function resolveStreamPath(node: Expression, binding: Binding): Promise<ResolvedSource> {
  const path = await evaluateText(node, "a path", binding);
  return resolveStreams(path, await matchStreams(binding.surroundings.workspace.volume, path), binding);
}

async function resolveLocation(location: string, binding: Binding): Promise<ResolvedSource> {
  const { workspace, signal } = binding.surroundings;
  const files = await matchLocation(workspace.volume, location);
  if (files.length > 0 && files.every(({ path }) => isStreamPath(path)))
    return resolveStreams(location, files, binding);
  const { format, fields } = await describeFiles(workspace, files, { options: new Map() }, signal);
  return { name: location, columns: inOrder(fields), source: { format, fields, virtualFields: [], files } };
}

export async function evaluateOptions({ options }: FormatCall, binding: Binding): Promise<OptionValues> {
  refuseDuplicates(
    "option",
    options.map(({ name }) => name),
  );
  const values = new Map<string, string | null>();
  for (const { name, value } of options)
    values.set(name.text, (await evaluateConstant(value, "an option", undefined, binding)).value);
  return values;
}

async function resolveExtract(node: Extract, binding: Binding): Promise<ResolvedSource> {
  refuseDuplicates(
    "column",
    node.columns.map(({ name }) => name),
  );
  const declared = node.columns.map(({ name, type }) => bindField(name, type, binding.library));
  const options = await evaluateOptions(node.using, binding);
  const format = blaming(node.using.span, () => extractorFormat(node.using.name, options));
  const patterns: string[] = [];
  for (const path of node.paths) patterns.push(await evaluateText(path, "a path", binding));
  const pathSpan = { start: node.paths[0]?.span.start ?? 0, end: node.paths.at(-1)?.span.end ?? 0 };
  const found = await blamingAsync(pathSpan, () =>
    matchFileSet(binding.surroundings.workspace.volume, patterns, declared, node),
  );
  const stored = [...found.fields, ...found.virtualFields].map(({ name }) => name);
  const columns = declared.map(({ name }) => ({ name, field: stored.indexOf(name) }));
  return { name: patterns.join(", "), columns, source: { format, ...found } };
}
