// The format and columns of an external table.

import { posix } from "node:path";
import type { Table, TableDefinition } from "#lib/catalog/table.ts";
import { pathOf } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import type { Field } from "#lib/types/data-type.ts";
import { describeFiles } from "../../../files/describe.ts";
import { matchLocation } from "../../../files/file-set.ts";
import { impliedPartitions } from "../../../files/hive-layout.ts";
import { joinFormat } from "../../../files/inferred-format.ts";
import type { CreateTable, FileFormat, FileReference } from "../../../syntax/ast.ts";
import { type Binding, blamingAsync } from "../../context.ts";
import { refuseDuplicates } from "../../scope.ts";
import { describeUserFormat } from "../../user-code/formats.ts";
import { redefine } from "../alter-table.ts";

export interface External {
  readonly external: NonNullable<TableDefinition["external"]>;
  readonly fields: Field[];
  /** What its folders say, where no columns were declared. */
  readonly implied: Field[];
}

export function optionValues({ options }: Pick<FileFormat, "options">): Map<string, string> {
  refuseDuplicates(
    "option",
    options.map(({ name }) => name),
  );
  return new Map(options.map(({ name, value }) => [name.text, value]));
}

/** A name with an ending or a wildcard is meant to find files. */
export function mayBecomeFolder(path: string): boolean {
  return !/[*?[]/.test(path) && !/\.[a-z]\w*$/i.test(posix.basename(path));
}

/** `declared` are the columns that the files hold. With them, the folder may be made by the first INSERT. */
export async function describeExternal(
  node: FileFormat & Pick<CreateTable, "inferred">,
  declared: Field[] | undefined,
  binding: Binding,
): Promise<External> {
  const { workspace, signal } = binding.surroundings;
  const { location, span } = node.location;
  const [options, using] = [optionValues(node), node.using?.text];
  const path = pathOf(location);
  const written = { ...(using && { using }), ...(options.size > 0 && { options: Object.fromEntries(options) }) };
  if (node.inferred) {
    if (!declared) throw invalidQuery("INFERRED needs the table's columns");
    const external = { location, ...joinFormat(using, options, node.inferred), ...written };
    return { external, fields: declared, implied: [] };
  }
  const isNew = declared && using && mayBecomeFolder(path) && !(await workspace.volume.stat(path));
  const files = isNew ? [] : await blamingAsync(span, () => matchLocation(workspace.volume, location));
  const { fields, format } =
    describeUserFormat(node.using, options, declared, binding) ??
    (await describeFiles(workspace, files, { using, options, declared }, signal));
  return {
    external: { location, format, ...written },
    fields,
    implied: declared ? [] : impliedPartitions(files, path, fields),
  };
}

export async function changeLocation(table: Table, { location, span }: FileReference, binding: Binding): Promise<void> {
  if (!table.external || table.external.format.kind === "postgres")
    throw invalidQuery(`the table "${table.name}" has no LOCATION`);
  if (table.partitions?.length)
    throw notSupported("moving a table that lists its partitions").hinting("drop it and create it again");
  await blamingAsync(span, () => matchLocation(binding.surroundings.workspace.volume, location));
  redefine(table, { external: { ...present(table.external), location } }, binding);
}
