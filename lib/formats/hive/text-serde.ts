// Hive's values as text: LazySimpleSerDe and ColumnarSerDe. Each level of nesting has a delimiter of its own.
import { present } from "../../errors/assert.ts";
import { notSupported } from "../../errors/codes/compile.ts";
import { badField, shown } from "../../errors/codes/data.ts";
import { type DataType, isNested } from "../../types/data-type.ts";
import { printText } from "../../types/print-text.ts";
import { type Cursor, Damage, type Output } from "../blocks/bytes.ts";
import { type Column, childTypesOf } from "../blocks/column.ts";
import type { Encoder } from "../blocks/packed.ts";
import { eachLeaf } from "../blocks/values.ts";

export interface TextLayout {
  readonly delimiters: readonly string[];
  readonly nullText: string;
}

/** Of the bytes `start` up to `end`. */
export type CellReader = (input: Cursor, column: Column, start: number, end: number) => void;

const deepestLevel = 7;

export function delimiterAt({ delimiters }: TextLayout, level: number): number {
  if (level > deepestLevel) throw notSupported(`values nested more than ${deepestLevel} deep in Hive's text`);
  return delimiters[level]?.charCodeAt(0) ?? level + 1;
}

/** Where the delimiter next is, or else `end`. */
export function endOfPart(bytes: Buffer, delimiter: number, start: number, end: number): number {
  let at = start;
  while (at < end && bytes[at] !== delimiter) at++;
  return at;
}

function isMarker(bytes: Buffer, start: number, end: number, marker: Buffer): boolean {
  if (end - start !== marker.length) return false;
  for (let at = start; at < end; at++) if (bytes[at] !== marker[at - start]) return false;
  return true;
}

/** Gives the kernel the texts of the values, to parse. */
export function textReader(type: DataType, layout: TextLayout, level = 1): CellReader {
  const marker = Buffer.from(layout.nullText);
  const mayBeEmpty = isNested(type) || type.kind === "text" || type.kind === "bytes";
  const readNested = isNested(type) ? nestedReader(type, layout, level) : undefined;
  return (input, column, start, end) => {
    if (isMarker(input.bytes, start, end, marker) || (start === end && !mayBeEmpty)) column.addNull();
    else if (readNested) readNested(input, column, start, end);
    else column.addString(input, start, end - start);
  };
}

function nestedReader(type: DataType, layout: TextLayout, level: number): CellReader {
  const delimiter = delimiterAt(layout, level);
  if (type.kind === "record") {
    const readers = type.fields.map((field) => textReader(field.type, layout, level + 1));
    return (input, column, start, end) => {
      column.extend(1);
      for (const [position, read] of readers.entries()) {
        const stop = endOfPart(input.bytes, delimiter, start, end);
        if (start > end) column.child(position).addNull();
        else read(input, column.child(position), start, stop);
        start = stop + 1;
      }
      if (start <= end) throw new Damage(`a record in the column "${column.name}" has too many fields`);
    };
  }
  const readItem =
    type.kind === "array"
      ? textReader(type.element, layout, level + 1)
      : nestedReader(present(childTypesOf(type)[0]), layout, level + 1);
  return (input, column, start, end) => {
    const first = column.child(0).count;
    for (let at = start; start < end && at <= end; ) {
      const stop = endOfPart(input.bytes, delimiter, at, end);
      readItem(input, column.child(0), at, stop);
      at = stop + 1;
    }
    column.addList(first);
  };
}

/** SQL that prints each part of a value as Hive reads it. */
export function printedParts(sql: string, type: DataType): string {
  return eachLeaf(sql, type, (part, own) => {
    if (own.kind === "bytes") return `to_base64(${part})`;
    return own.kind === "timestamptz"
      ? printText(`CAST(${part} AS TIMESTAMP)`, { kind: "timestamp" }, "sql")
      : printText(part, own, "sql");
  });
}

/** Also writes nulls. The delimiters from `firstLevel` up to the value's own level cannot be in it. */
export function textEncoder(type: DataType, name: string, layout: TextLayout, firstLevel: number, level = 1): Encoder {
  const marker = Buffer.from(layout.nullText);
  const refuse = (problem: string): Error =>
    badField("a row", name, `Hive's text cannot hold a value that ${problem}`).hinting(
      "write it with the binary SerDe",
    );
  const encode = isNested(type) ? nestedEncoder(type, name, layout, firstLevel, level, refuse) : undefined;
  const isDelimiter = new Uint8Array(256);
  for (let outer = firstLevel; outer < level; outer++) isDelimiter[delimiterAt(layout, outer)] = 1;
  const check = ({ bytes, length }: Output, start: number): void => {
    for (let at = start; at < length; at++)
      if (isDelimiter[bytes[at] as number])
        throw refuse(`has the delimiter ${shown(bytes.toString("latin1", at, at + 1))}`);
  };
  return (out, values, row) => {
    const start = out.length;
    if (values.isNull(row)) {
      out.append(marker);
      return;
    }
    if (encode) encode(out, values, row);
    else out.copy(values.view, values.stringStart(row), values.stringLength(row));
    if (!encode && firstLevel < level) check(out, start);
    if (isMarker(out.bytes, start, out.length, marker)) throw refuse(`is spelled like null, ${shown(layout.nullText)}`);
  };
}

function nestedEncoder(
  type: DataType,
  name: string,
  layout: TextLayout,
  firstLevel: number,
  level: number,
  refuse: (problem: string) => Error,
): Encoder {
  const delimiter = delimiterAt(layout, level);
  if (type.kind === "record") {
    const encoders = type.fields.map((field) => textEncoder(field.type, name, layout, firstLevel, level + 1));
    return (out, values, row) => {
      for (const [position, encode] of encoders.entries()) {
        if (position > 0) out.byte(delimiter);
        encode(out, values.child(position), row);
      }
    };
  }
  const encode = textEncoder(present(childTypesOf(type)[0]), name, layout, firstLevel, level + 1);
  return (out, values, row) => {
    const [start, first, length] = [out.length, values.listStart(row), values.listLength(row)];
    for (let item = first; item < first + length; item++) {
      if (item > first) out.byte(delimiter);
      encode(out, values.child(0), item);
    }
    if (length > 0 && out.length === start) throw refuse("is a list of one empty item");
  };
}
