// CREATE INDEX, DROP INDEX and REINDEX.

import { randomUUID } from "node:crypto";
import { isSameHome, localName } from "#lib/catalog/names.ts";
import { definitionOf, type Table } from "#lib/catalog/table.ts";
import { type Index, leastIndexedRows } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { fileNotFound, noFilesMatch } from "#lib/errors/codes/data.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { fileListFields } from "#lib/formats/file-list.ts";
import { isNested } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { Scan } from "../../plan/plan.ts";
import type { CreateIndex, DropIndexes, Name, ObjectName, Reindex } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { inOrder } from "../extract.ts";
import { sinkOf } from "../job.ts";
import { scan } from "../query.ts";
import { matchName, refuseDuplicates, requireColumn } from "../scope.ts";
import { rewrite } from "./alter-columns.ts";
import { redefine } from "./alter-table.ts";
import { withConstraint } from "./constraints.ts";
import { externalSource } from "./external/rows.ts";
import { homesFor, partsOf, writableTable } from "./lookup.ts";
import { textAt } from "./stored-sql.ts";
import { indexedBy } from "./table-writes.ts";
import { writtenIndex } from "./written-indexes.ts";

interface Held {
  readonly table: Table;
  readonly index: Index;
}

/** An index's name is its own within a schema. */
function indexesIn(home: Table["home"], { catalog }: Binding): Held[] {
  const tables = [...catalog.tables.values()].filter((table) => !table.owner && isSameHome(table.home, home));
  return tables.flatMap((table) => (table.indexes ?? []).map((index) => ({ table, index })));
}

function findIndex(name: ObjectName, binding: Binding): Held | undefined {
  const parts = partsOf(name);
  return matchName(
    homesFor(name, binding).flatMap((home) => indexesIn(home, binding)),
    ({ index }) => index.name,
    present(parts.at(-1)),
  )[0];
}

function freeName(stem: string, taken: ReadonlySet<string>): string {
  let name = stem;
  for (let number = 1; taken.has(name); number++) name = stem + number;
  return name;
}

/** For a table that has just come into its schema, where another's indexes may have the same names. */
export function renameClashingIndexes(tableName: string, binding: Binding): void {
  const table = present(binding.catalog.tables.get(tableName));
  const all = indexesIn(table.home, binding);
  const others = new Set(all.flatMap((held) => (held.table === table ? [] : held.index.name)));
  const taken = new Set([...all.map(({ index }) => index.name), ...(table.constraints ?? []).map(({ name }) => name)]);
  const names = new Map<string, string>();
  for (const { name } of table.indexes?.filter((index) => others.has(index.name)) ?? []) {
    const free = freeName(name, taken);
    taken.add(free);
    names.set(name, free);
    binding.warnings.push(`the index "${name}" of "${table.name}" is now "${free}", since its name is taken`);
  }
  if (names.size > 0) renameIndexes(table, names, binding);
}

function renameIndexes(table: Table, names: ReadonlyMap<string, string>, binding: Binding): void {
  const renamed = <Named extends { name: string }>(each: Named): Named => ({
    ...each,
    name: names.get(each.name) ?? each.name,
  });
  const constraints = table.constraints?.map((each) => (each.kind === "unique" ? renamed(each) : each));
  redefine(table, { indexes: table.indexes?.map(renamed), constraints }, binding);
}

function unknownIndex(name: ObjectName, binding: Binding): Error {
  const names = indexesIn(binding.home, binding).map(({ index }) => index.name);
  return unknownName("index", name.text).at(name.span).hinting(didYouMean(name.text, names));
}

/** An external table's may come later. */
async function filesSoFar(table: Table, binding: Binding): Promise<readonly FileVersion[]> {
  try {
    return (await externalSource(table, binding)).source.files;
  } catch (error) {
    if (![fileNotFound.code, noFilesMatch.code].includes((error as OrreryError).code)) throw error;
    binding.warnings.push(`the table "${table.name}" has no files yet; REINDEX covers those that come`);
    return [];
  }
}

/** A job whose vertices take whole files, and write a segment for each. */
async function build(name: string, indexes: readonly Index[], binding: Binding): Promise<void> {
  const table = present(binding.catalog.tables.get(name));
  const found = table.external
    ? await filesSoFar(table, binding)
    : table.files.filter(({ rows, tombstones }) => rows >= leastIndexedRows && !tombstones);
  const versions = found.map(({ path, size, version }) => ({ path, size, version }));
  if (versions.length === 0 || indexes.every(({ written }) => written)) return;
  const files = versions.map((file) => ({ ...file, virtualValues: [] }));
  const source: Scan["source"] = { format: { kind: "file-list" }, fields: fileListFields, virtualFields: [], files };
  binding.writes.push({
    sink: sinkOf(scan({ name, columns: inOrder(fileListFields), source }, binding)),
    output: {
      format: { kind: "result" },
      fields: fileListFields,
      indexed: indexedBy(indexes, table),
      target: { kind: "index", name, tableId: table.id, revision: table.revision, files: versions },
    },
  });
}

function keyIds(names: readonly Name[], table: Table): number[] {
  refuseDuplicates("column", names);
  return names.map((name) => {
    const { id, type } = requireColumn(table.columns, name);
    if (isNested(type))
      throw typeMismatch(`an index cannot take "${name.text}", of type ${typeName(type)}`).at(name.span);
    return id;
  });
}

export async function bindCreateIndex(node: CreateIndex, binding: Binding): Promise<void> {
  const table = writableTable(node.table, binding, "materialized view");
  if (table.external && table.external.format.kind !== "parquet")
    throw notSupported("an index on files that are not Parquet").hinting(
      "load them with CREATE TABLE ... AS, and index that",
    );
  const taken = new Set(indexesIn(table.home, binding).map(({ index }) => index.name));
  const columns = node.keys.filter((key): key is Name => "exact" in key);
  const stem = [
    localName(table),
    ...node.keys.map((key) =>
      "exact" in key ? key.text : (/^\w+/.exec(textAt(key, binding))?.[0].toLowerCase() ?? "expr"),
    ),
    "idx",
  ].join("_");
  const name = node.name?.text ?? freeName(stem, taken);
  if (taken.has(name)) {
    if (node.ifNotExists) return;
    throw alreadyExists("index", name).at(present(node.name).span);
  }
  if (columns.length < node.keys.length || node.where || node.method !== "btree") {
    const indexes = [
      ...(table.indexes ?? []),
      { id: randomUUID(), name, ...(await writtenIndex(node, table, binding)) },
    ];
    if (node.unique) return rewrite(table, { indexes }, binding);
    binding.warnings.push(`the index "${name}" is only recorded: no query will use it`);
    return redefine(table, { indexes }, binding);
  }
  const index = { id: randomUUID(), name, columns: keyIds(columns, table) };
  const indexes = [...(table.indexes ?? []), index];
  if (node.unique) {
    const key = {
      name: { text: name, exact: true, span: node.span },
      sort: "unique",
      columns,
      nullsClash: node.nullsClash,
      span: node.span,
    } as const;
    return rewrite(table, { ...(await withConstraint(definitionOf(table), key, binding)), indexes }, binding);
  }
  redefine(table, { indexes }, binding);
  await build(table.name, [index], binding);
}

export function commentOnIndex(name: ObjectName, comment: string | undefined, binding: Binding): void {
  const held = findIndex(name, binding);
  if (!held) throw unknownIndex(name, binding);
  const { table, index } = held;
  redefine(table, { indexes: table.indexes?.map((each) => (each === index ? { ...index, comment } : each)) }, binding);
}

export function renameIndex(name: ObjectName, to: Name, lenient: boolean, binding: Binding): void {
  const held = findIndex(name, binding);
  if (!held && lenient) return;
  if (!held) throw unknownIndex(name, binding);
  if (indexesIn(held.table.home, binding).some(({ index }) => index.name === to.text))
    throw alreadyExists("index", to.text).at(to.span);
  renameIndexes(held.table, new Map([[held.index.name, to.text]]), binding);
}

export function bindDropIndexes({ names, ifExists }: DropIndexes, binding: Binding): void {
  for (const name of names) {
    const held = findIndex(name, binding);
    if (!held && ifExists) continue;
    if (!held) throw unknownIndex(name, binding);
    const { table, index } = held;
    const constraints = table.constraints?.filter(({ name, kind }) => kind !== "unique" || name !== index.name);
    redefine(table, { indexes: table.indexes?.filter((other) => other !== index), constraints }, binding);
  }
}

/** Under a new id, so that the earlier segments go. */
export async function bindReindex({ name, isTable }: Reindex, binding: Binding): Promise<void> {
  const held = isTable ? undefined : findIndex(name, binding);
  if (!isTable && !held) throw unknownIndex(name, binding);
  const table = held?.table ?? writableTable(name, binding, "materialized view");
  const indexes = (table.indexes ?? []).map((index) =>
    held && held.index !== index ? index : { ...index, id: randomUUID() },
  );
  redefine(table, { indexes }, binding);
  await build(
    table.name,
    indexes.filter((index) => !table.indexes?.includes(index)),
    binding,
  );
}
