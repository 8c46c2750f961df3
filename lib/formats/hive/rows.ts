// What SequenceFile and RCFile share about the columns of Hive's rows, which go by position.
import { present } from "../../errors/assert.ts";
import { type DataType, type Field, types } from "../../types/data-type.ts";
import type { Appender, Source } from "../blocks/block-format.ts";
import { carriedType } from "../blocks/column.ts";
import { carriedValue, heldColumn, hiveType, sourceAmong, spelledSource, withLeaves } from "../blocks/values.ts";
import type { HeldColumn } from "../conversion.ts";
import type { OwnRows } from "./header.ts";
import { printedParts } from "./text-serde.ts";

export const binaryTypeOf = ({ type }: { type: DataType }): DataType => withLeaves(type, hiveType);

export function ownColumns({ fields }: OwnRows): HeldColumn[] {
  return fields.map(({ name, type }) => ({ name, type, kernelName: type.kind }));
}

export function numberedColumns(count: number): HeldColumn[] {
  return Array.from({ length: count }, (_, position) => heldColumn(`column${position + 1}`, types.text));
}

/** Binary values have the types that the file states, if it is Orrery's own, and else those that are declared. */
export function hiveSource(
  field: Field,
  position: number,
  serde: string,
  own: OwnRows | undefined,
  fileName: string,
): Source | undefined {
  if (own && position >= own.fields.length) return undefined;
  if (serde === "text") return spelledSource(field, position);
  const column = heldColumn(field.name, binaryTypeOf(own?.fields[position] ?? field));
  return { ...present(sourceAmong([column], column, field, fileName)), position };
}

export function hiveSelect(fields: readonly Field[], serde: string): Appender["select"] {
  return (values) =>
    fields.map(({ type }, position) => {
      const sql = present(values[position]);
      if (serde === "text") return { sql: printedParts(sql, type), type: withLeaves(type, () => types.text) };
      return carriedValue(
        sql,
        type,
        withLeaves(type, (leaf) => carriedType(hiveType(leaf))),
      );
    });
}
