// COPY, and INSERT INTO LOCATION.

import { pathOf } from "#lib/connectors/paths.ts";
import { describeFiles } from "../files/describe.ts";
import { matchLocation, outputTarget } from "../files/file-set.ts";
import { namedWriteFormat } from "../files/write-formats.ts";
import type { Export, Import } from "../syntax/ast.ts";
import { optionValues } from "./catalog/external/definition.ts";
import { folderTarget } from "./catalog/external/write.ts";
import { refuseGiven } from "./catalog/generated.ts";
import { insertRows, listedColumns } from "./catalog/insert.ts";
import { writableTable } from "./catalog/lookup.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { inOrder } from "./extract.ts";
import { bindRootQuery, fieldsOf, sinkOf } from "./job.ts";
import { scan } from "./query.ts";
import { type Relation, requireColumn } from "./scope.ts";
import { describeUserFormat, namedOutputter } from "./user-code/formats.ts";

export async function bindExported(
  { query, columns = [] }: Pick<Export, "query" | "columns">,
  binding: Binding,
): Promise<Relation> {
  const whole = await bindRootQuery(query, binding);
  return columns.length > 0 ? { ...whole, columns: columns.map((name) => requireColumn(whole.columns, name)) } : whole;
}

export async function bindExport(node: Export, binding: Binding): Promise<void> {
  const { mode, using, location } = node;
  const relation = await bindExported(node, binding);
  const [fields, path] = [fieldsOf(relation), pathOf(location.location)];
  const options = [...optionValues(node)].map(([name, value]) => ({ name, value }));
  const format =
    namedOutputter(using, optionValues(node), path, fields, binding) ??
    namedWriteFormat(using?.text ?? (mode === "file" ? undefined : "text"), options, path, fields);
  const target = await blamingAsync(location.span, async () => {
    if (mode !== "file") return folderTarget(path, format, mode === "overwrite" ? [path] : [], binding);
    return path.includes("{*}") ? outputTarget(path) : ({ kind: "file", path } as const);
  });
  binding.writes.push({ sink: sinkOf(relation), output: { format, fields, target } });
}

export async function bindImport(node: Import, binding: Binding): Promise<void> {
  const { workspace, signal } = binding.surroundings;
  const { location, span } = node.location;
  const table = writableTable(node.table, binding);
  const targets = listedColumns(node.columns, table) ?? table.columns.filter(({ generated }) => !generated);
  for (const target of targets) refuseGiven(target, true);
  const declared = targets.map(({ name, type }) => ({ name, type, nullable: true }));
  const files = await blamingAsync(span, () => matchLocation(workspace.volume, location));
  const request = { using: node.using?.text, options: optionValues(node), declared };
  const { format, fields } =
    describeUserFormat(node.using, request.options, declared, binding) ??
    (await describeFiles(workspace, files, request, signal));
  const source = { format, fields, virtualFields: [], files };
  await insertRows(scan({ name: location, columns: inOrder(fields), source }, binding), table, { targets }, binding);
}
