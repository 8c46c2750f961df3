import { pathOf } from "#lib/connectors/paths.ts";
import { duplicateName, invalidQuery } from "#lib/errors/codes/compile.ts";
import { isDecoded, type ReadFormat } from "#lib/formats/format.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { describeAs, describeFiles, impliedFormat } from "../files/describe.ts";
import { fieldsNamedIn, matchFileSet, matchLocation, matchStreams, type WrittenPath } from "../files/file-set.ts";
import { impliedPartitions } from "../files/hive-layout.ts";
import type { OptionValues } from "../files/option-values.ts";
import { extractorFormat } from "../files/options.ts";
import { propertyTypes, withProperties } from "../files/properties.ts";
import { type NamedRange, rangeType } from "../files/stream-set.ts";
import { describeStreams, isStreamPath } from "../files/streams.ts";
import { withUnnamed } from "../files/unnamed-options.ts";
import type { Expression, Extract, FormatCall, Name, StreamSet } from "../syntax/ast.ts";
import { inFolders } from "./catalog/external/partitions.ts";
import { evaluateConstant, evaluateText } from "./constants.ts";
import { type Binding, blaming, blamingAsync, type ResolvedSource } from "./context.ts";
import { refuseDuplicates } from "./scope.ts";
import { bindRowType } from "./script/definitions.ts";
import { bindField } from "./types.ts";
import { extractedFields } from "./user-code/files.ts";

export function inOrder(fields: readonly Field[]): ResolvedSource["columns"] {
  return fields.map(({ name }, field) => ({ name, field }));
}

async function resolveStreams(
  name: string,
  files: readonly ScanFile[],
  virtualFields: Field[],
  binding: Binding,
): Promise<ResolvedSource> {
  const { workspace, signal } = binding.surroundings;
  const { names, source, clustering } = await describeStreams(workspace, files, signal);
  const columns = [...names, ...virtualFields.map(({ name }) => name)].map((name, field) => ({ name, field }));
  return { name, columns, source: { ...source, virtualFields }, clustering };
}

async function evaluatePath(node: Expression | StreamSet, binding: Binding): Promise<WrittenPath> {
  if ("kind" in node) return evaluateText(node, "a path", binding);
  const bound = async (expr: Expression): Promise<string> =>
    (await evaluateConstant(expr, "a range", undefined, binding)).value ?? "null";
  const ranges: NamedRange[] = [];
  for (const { name, from, to, step } of node.ranges)
    ranges.push({ name: name.text, from: await bound(from), to: await bound(to), step: step && (await bound(step)) });
  const folder = await evaluateText(node.folder, "a path", binding);
  return { path: `${folder}/${await evaluateText(node.pattern, "a pattern", binding)}`, ranges, sparse: node.sparse };
}

const textOf = (path: WrittenPath): string => (typeof path === "string" ? path : path.path);

/** The ranges of a stream set that the statement uses as columns. */
function rangeFields(node: Expression | StreamSet): Field[] {
  const used = "kind" in node ? [] : node.ranges.filter(({ isColumn }) => isColumn);
  return used.map(({ name }) => ({ name: name.text, type: rangeType(name.text), nullable: false }));
}

export async function resolveStreamPath(node: Expression | StreamSet, binding: Binding): Promise<ResolvedSource> {
  const [path, virtualFields] = [await evaluatePath(node, binding), rangeFields(node)];
  const files = await matchStreams(binding.surroundings.workspace.volume, path, virtualFields);
  return resolveStreams(textOf(path), files, virtualFields, binding);
}

export async function resolveLocation(location: string, binding: Binding): Promise<ResolvedSource> {
  const { workspace, signal } = binding.surroundings;
  const files = await matchLocation(workspace.volume, location);
  if (files.length > 0 && files.every(({ path }) => isStreamPath(path)))
    return resolveStreams(location, files, [], binding);
  const { format, fields } = await describeFiles(workspace, files, { options: new Map() }, signal);
  const path = pathOf(location);
  const virtualFields = impliedPartitions(files, path, fields);
  const placed = virtualFields.length > 0 ? await inFolders(files, path, virtualFields, binding) : files;
  const source = { format, fields, virtualFields, files: placed };
  return { name: location, columns: inOrder([...fields, ...virtualFields]), source };
}

export async function evaluateOptions(owner: string, { options }: FormatCall, binding: Binding): Promise<OptionValues> {
  refuseDuplicates(
    "option",
    options.flatMap(({ name }) => name ?? []),
  );
  const named = new Map<string, string | null>();
  const unnamed: (string | null)[] = [];
  for (const { name, value: node } of options) {
    const { value } = await evaluateConstant(node, "an option", undefined, binding);
    if (name) named.set(name.text, value);
    else if (named.size === 0) unnamed.push(value);
    else throw invalidQuery("an argument without a name cannot follow one with a name").at(node.span);
  }
  return withUnnamed(owner, unnamed, named);
}

function asScopeReads(format: ReadFormat): ReadFormat {
  const spellsNumbers = format.kind === "json" || format.kind === "sequencefile" || format.kind === "rcfile";
  return spellsNumbers ? { ...format, underflows: true } : format;
}

async function formatOf({ using, open }: Extract, paths: readonly string[], binding: Binding): Promise<ReadFormat> {
  if ("kind" in using) return { kind: "file-list" };
  const name = using.name ?? impliedFormat("Extractor", paths, open);
  return blamingAsync(using.span, async () => extractorFormat(name, await evaluateOptions(name, using, binding), open));
}

export async function resolveExtract(node: Extract, binding: Binding): Promise<ResolvedSource> {
  const { workspace, signal } = binding.surroundings;
  const { using, open } = node;
  const declared: Field[] = [];
  const written: Pick<Name, "text" | "span">[] = [];
  for (const column of node.columns) {
    if ("rowType" in column) {
      const fields = await bindRowType(column.rowType, binding);
      declared.push(...fields);
      written.push(...fields.map(({ name }) => ({ text: name, span: node.span })));
    } else written.push(column.name);
    if ("type" in column) declared.push(bindField(column.name, column.type, binding));
  }
  refuseDuplicates("column", written);
  const paths: WrittenPath[] = [];
  for (const path of node.paths) paths.push(await evaluatePath(path, binding));
  const texts = paths.map(textOf);
  const given = await formatOf(node, texts, binding);
  const listed = written.map(({ text }) => text);
  for (const field of [...(open ? texts.flatMap(fieldsNamedIn) : []), ...node.paths.flatMap(rangeFields)]) {
    if (listed.includes(field.name)) continue;
    declared.push(field);
    listed.push(field.name);
  }

  const pathSpan = { start: node.paths[0]?.span.start ?? 0, end: node.paths.at(-1)?.span.end ?? 0 };
  const found = await blamingAsync(pathSpan, () => matchFileSet(workspace.volume, paths, declared, node));
  const computed = node.columns.filter((column) => "property" in column);
  const properties = computed.map(({ property }) => property);
  const files = await withProperties(workspace.volume, found.files, properties);
  const virtualFields = [
    ...found.virtualFields,
    ...computed.map(({ name, property }) => ({ name: name.text, type: propertyTypes[property], nullable: false })),
  ];
  // A column that a file lacks would be read as null, so the files are asked for those that are declared.
  const isDescribed = open || isDecoded(given);
  const { format, fields } =
    "kind" in using
      ? { format: given, fields: open ? blaming(using.span, () => extractedFields(using, binding)) : found.fields }
      : isDescribed
        ? await describeAs(workspace, files, given, open ? undefined : found.fields, signal)
        : { format: given, fields: found.fields };
  const stored = [...fields, ...virtualFields].map(({ name }) => name);
  const taken = open ? fields.find(({ name }) => listed.includes(name)) : undefined;
  if (taken)
    throw duplicateName("column", taken.name).hinting("the files have one of that name: rename the virtual one");
  const names = open ? [...fields.map(({ name }) => name), ...listed] : listed;
  const columns = names.map((name) => ({ name, field: stored.indexOf(name) }));
  return { name: texts.join(", "), columns, source: { format: asScopeReads(format), fields, virtualFields, files } };
}
