import type { ScanFile } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { describeFiles } from "../files/describe.ts";
import { matchFileSet, matchLocation, matchStreams } from "../files/file-set.ts";
import { extractorFormat, type OptionValues } from "../files/options.ts";
import { describeStreams, isStreamPath } from "../files/streams.ts";
import type { Expression, Extract, FormatCall } from "../syntax/ast.ts";
import { evaluateConstant, evaluateText } from "./constants.ts";
import { type Binding, blamingAsync, type ResolvedSource } from "./context.ts";
import { refuseDuplicates } from "./scope.ts";
import { bindField } from "./types.ts";

export function inOrder(fields: readonly Field[]): ResolvedSource["columns"] {
  return fields.map(({ name }, field) => ({ name, field }));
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

export async function resolveLocation(location: string, binding: Binding): Promise<ResolvedSource> {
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

export async function resolveExtract(node: Extract, binding: Binding): Promise<ResolvedSource> {
  refuseDuplicates(
    "column",
    node.columns.map(({ name }) => name),
  );
  const declared = node.columns.map(({ name, type }) => bindField(name, type, binding.library));
  const { using } = node;
  const format =
    "kind" in using
      ? ({ kind: "file-list" } as const)
      : await blamingAsync(using.span, async () => extractorFormat(using.name, await evaluateOptions(using, binding)));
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
