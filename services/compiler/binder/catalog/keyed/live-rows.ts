// Merges a keyed table's log as it is read: a row lives unless a later file has a tombstone with its key.
import { storedFields, type Table, type TableFile } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import type { Column } from "../../../plan/expr.ts";
import { compare } from "../../../plan/operations.ts";
import { join, type Plan } from "../../../plan/plan.ts";
import type { Binding, ResolvedSource } from "../../context.ts";
import { scan } from "../../query.ts";
import type { Relation } from "../../scope.ts";
import { united } from "../table-rows.ts";

export type Numbering = (file: { readonly path: string }) => number;

/** Its first columns are the table's. */
export type Filed = Relation & { readonly file?: Column | undefined };

export function numberingOf(files: readonly TableFile[]): Numbering {
  const numbers = new Map(files.map(({ path }, at) => [path, at]));
  return ({ path }) => present(numbers.get(path));
}

export function keyPositions({ columns }: Table, key: readonly number[]): number[] {
  return key.map((id) => columns.findIndex((column) => column.id === id));
}

export function tombstoneFields(table: Table, key: readonly number[]): Field[] {
  const fields = storedFields(table);
  return keyPositions(table, key).map((at) => present(fields[at]));
}

/** Its columns are the key's, and then the number of the file. */
export function tombstoneSource(
  table: Table,
  key: readonly number[],
  files: readonly TableFile[],
  numberOf: Numbering,
): ResolvedSource {
  const fields = tombstoneFields(table, key);
  const names = [...keyPositions(table, key).map((at) => present(table.columns[at]).name), "file"];
  return {
    name: `the tombstones of ${table.name}`,
    columns: names.map((name, field) => ({ name, field })),
    source: {
      format: { kind: "parquet", internal: true },
      fields,
      virtualFields: [{ name: "file", type: types.int64, nullable: false }],
      files: files.map(({ path, size, version }) => ({
        path,
        size,
        version,
        virtualValues: [String(numberOf({ path }))],
      })),
      table: table.name,
    },
  };
}

export function tombstonesIn(
  table: Table,
  files: readonly TableFile[],
  numberOf: Numbering,
  binding: Binding,
): { plan: Plan; keys: Column[]; file: Column } {
  const own = files.filter(({ tombstones }) => tombstones);
  const { plan, columns } = scan(tombstoneSource(table, present(own[0]?.tombstones), own, numberOf), binding);
  const keys = columns.map(({ column }) => column);
  return { plan, file: present(keys.pop()), keys };
}

/** The rows that a tombstone among `files` has taken out or, with `anti`, the others. Rows without a `file` are older than all. */
export function meetingTombstones(
  type: "semi" | "anti",
  rows: Filed,
  table: Table,
  files: readonly TableFile[],
  numberOf: Numbering,
  binding: Binding,
): Plan {
  const dead = tombstonesIn(table, files, numberOf, binding);
  const positions = keyPositions(table, present(files.find((file) => file.tombstones)?.tombstones));
  const equal = positions.map((at, part) => compare("=", present(rows.columns[at]).column, present(dead.keys[part])));
  return join(type, rows.plan, dead.plan, [...equal, ...(rows.file ? [compare("<", rows.file, dead.file)] : [])]);
}

/** `read` gives the rows of files without tombstones and, if it is given a numbering, each row's `file`. */
export function liveRows(
  table: Table,
  files: readonly TableFile[],
  read: (files: readonly TableFile[], numberOf: Numbering | undefined) => Filed,
  binding: Binding,
): Relation {
  const [first, last] = [files.findIndex((file) => file.tombstones), files.findLastIndex((file) => file.tombstones)];
  if (first < 0) return read(files, undefined);
  const numberOf = numberingOf(files);
  const surviving = (rows: Filed, killers: readonly TableFile[]): Relation => ({
    ...rows,
    plan: meetingTombstones("anti", rows, table, killers, numberOf, binding),
  });
  // Most rows are older than every tombstone, and need no comparing of files.
  const [oldest, newest] = [files.slice(0, first), files.slice(last + 1)];
  const between = files.slice(first, last).filter(({ tombstones }) => !tombstones);
  const parts = [
    ...(oldest.length > 0 ? [surviving({ ...read(oldest, undefined), file: undefined }, files)] : []),
    ...(between.length > 0 ? [surviving(read(between, numberOf), files.slice(numberOf(present(between[0]))))] : []),
    ...(newest.length > 0 ? [read(newest, undefined)] : []),
  ];
  return parts.length > 0 ? united(parts, binding) : read([], undefined);
}
