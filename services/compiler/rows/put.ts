// The rows of a put wait in a local file, which its statement reads as an external table.

import { writeFileSync } from "node:fs";
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import type { RowsApi } from "#lib/cluster/rows-api.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { copiedRowsFormat } from "#lib/session/wire.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { canParseText } from "#lib/types/parse-text.ts";
import type { CacheReader } from "#lib/volume/cache-reader.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { checkWidth, type KeyedTable, listOf, type RowStatement } from "./statements.ts";

/** No user's file can have this name. */
const givenPath = "/.orrery-given-rows";
const givenName = ".orrery-given-rows";

export interface GivenFile extends FileVersion {
  readonly localPath: string;
}

export function saveGiven(text: string, localPath: string): GivenFile {
  const bytes = Buffer.from(text);
  writeFileSync(localPath, bytes);
  return { path: givenPath, size: bytes.length, version: localPath, localPath };
}

/** The files of managed tables, which need no looking up, and the given one. */
export function volumeWith(given: GivenFile | undefined, stored: CacheReader): VolumeReader {
  const isGiven = ({ path }: Pick<FileVersion, "path">): boolean => path === givenPath;
  return {
    cached: true,
    stat: async (path) => (given && isGiven({ path }) ? { kind: "file", ...given, modified: 0 } : undefined),
    list: async () => [],
    localPath: async (file) => (given && isGiven(file) ? given.localPath : stored.localPath(file)),
    fetch: async (file, ranges, signal) => (isGiven(file) ? undefined : stored.fetch(file, ranges, signal)),
    describe: (path) => (isGiven({ path }) ? "the given rows" : stored.describe(path)),
  };
}

function givenTable(targets: readonly TableColumn[]): Table {
  // A text is only assigned, as in COPY. The reader parses what it can, since its errors name the row and the column.
  const columns = targets.map(({ name, type }) => ({
    name,
    type: type.kind !== "text" && canParseText(type, "sql") ? type : types.text,
  }));
  const all = [{ name: givenName, type: types.text }, ...columns];
  return {
    id: givenName,
    name: givenName,
    columns: all.map((column, id) => ({ ...column, id, nullable: true })),
    external: { location: givenPath, format: copiedRowsFormat },
    version: 0,
    files: [],
  };
}

export function putStatement(keyed: KeyedTable, { columns, width }: InputOf<RowsApi["putRows"]>): RowStatement {
  const targets = keyed.columnsNamed(columns) ?? keyed.table.columns.filter(({ generated }) => !generated);
  const lacking = keyed.key.find((column) => !column.generated && !targets.includes(column));
  if (lacking) throw badRequest(`a put needs the key's column "${lacking.name}"`);
  checkWidth("row", width, targets);
  const values = targets.map(({ name, type }) =>
    canParseText(type, "sql") ? quoteName(name) : `CAST(${quoteName(name)} AS ${typeName(type)})`,
  );
  const text = `UPSERT INTO ${keyed.sqlName} (${listOf(targets)}) SELECT ${values} FROM ${quoteName(givenName)}`;
  return { text, given: givenTable(targets) };
}
