// A table with a primary key is log-structured. A change adds tombstones and new rows after its files, and rewrites none.
import { type DataType, isBpchar } from "../../types/data-type.ts";
import { isTemporary } from "../names.ts";
import type { Table, TableDefinition } from "../table.ts";

/** Equal values of these are stored alike, and so hash alike. */
const plainKinds = /^(?:boolean|u?int\d+|decimal|text|bytes|uuid|date|timestamp|timestamptz)$/;

const isPlain = (type: DataType | undefined): boolean => !!type && plainKinds.test(type.kind) && !isBpchar(type);

export function primaryKeyOf({ constraints }: TableDefinition): readonly number[] | undefined {
  return constraints?.find(({ kind, timing }) => kind === "primary key" && !timing)?.columns;
}

/** The ids of the key's columns, where the table is log-structured. A partition that is restored would pass its tombstones. */
export function logKeyOf(table: TableDefinition): readonly number[] | undefined {
  const key = table.partitionedBy || table.divided || isTemporary(table.home) ? undefined : primaryKeyOf(table);
  return key?.every((id) => isPlain(table.columns.find((column) => column.id === id)?.type)) ? key : undefined;
}

/** Whether its files could not be read under this definition. */
export function strandsTombstones({ files }: Table, next: TableDefinition): boolean {
  return files.some(({ tombstones }) => tombstones && tombstones.join() !== primaryKeyOf(next)?.join());
}
