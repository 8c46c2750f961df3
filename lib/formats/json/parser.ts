// Takes JSON apart into the texts of its values, which the kernel parses. Numbers thus keep every digit.
import { isUtf8 } from "node:buffer";
import { type DataType, isNested } from "../../types/data-type.ts";
import { Cursor, Damage } from "../blocks/bytes.ts";
import type { Column } from "../blocks/column.ts";

const quote = 0x22;
const backslash = 0x5c;
const comma = 0x2c;
const colon = 0x3a;
const minus = 0x2d;
const point = 0x2e;
export const openBrace = 0x7b;
const closeBrace = 0x7d;
export const openBracket = 0x5b;
export const closeBracket = 0x5d;
/** Python writes the last three. */
const words = ["true", "false", "null", "NaN", "Infinity", "-Infinity"].map((word) => new Cursor(Buffer.from(word)));
const nullStart = 0x6e;
const maxDepth = 500;
const maxRememberedKeys = 1000;

const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= 48 && byte <= 57;

export class JsonInput extends Cursor {
  /** Of the string that was stepped over last. */
  private hasEscapes = false;
  /** How many have been stepped over. */
  lineBreaks = 0;

  expected(what: string): Damage {
    const found = this.bytes.toString("utf8", this.at, this.at + 20).replace(/[\r\n].*/s, "");
    return new Damage(`${what} is expected ${this.isDone ? "where the text ends" : `at ${JSON.stringify(found)}`}`);
  }

  /** The next byte that is no space, which is not taken, or -1. */
  peek(): number {
    const { bytes, end } = this;
    for (let { at } = this; at < end; at++) {
      const byte = bytes[at] as number;
      if (byte > 32 || (byte !== 32 && byte !== 10 && byte !== 13 && byte !== 9)) {
        this.at = at;
        return byte;
      }
      if (byte === 10) this.lineBreaks++;
    }
    this.at = end;
    return -1;
  }

  takes(byte: number): boolean {
    if (this.bytes[this.at] !== byte && this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  expect(byte: number): void {
    if (!this.takes(byte)) throw this.expected(String.fromCharCode(byte));
  }

  /** Whether another item follows. */
  goesOn(closer: number): boolean {
    if (this.takes(comma)) return true;
    if (this.takes(closer)) return false;
    throw this.expected(`a comma or ${String.fromCharCode(closer)}`);
  }

  /** Whether the next bytes are these, which are then taken. */
  takesAll({ view: known, end: length }: Cursor): boolean {
    const { view, at } = this;
    if (length > this.end - at) return false;
    let index = 0;
    for (; index + 4 <= length; index += 4)
      if (view.getInt32(at + index, true) !== known.getInt32(index, true)) return false;
    for (; index < length; index++) if (view.getUint8(at + index) !== known.getUint8(index)) return false;
    this.at += length;
    return true;
  }

  skipString(): void {
    if (this.peek() !== quote) throw this.expected("a string");
    const { bytes, end } = this;
    this.hasEscapes = false;
    for (let at = this.at + 1; at < end; at++) {
      const byte = bytes[at] as number;
      if (byte > backslash || (byte > quote && byte !== backslash)) continue;
      if (byte === quote) {
        this.at = at + 1;
        return;
      }
      if (byte === 10) break;
      if (byte === backslash && bytes[at + 1] !== 10) {
        this.hasEscapes = true;
        at++;
      }
    }
    throw new Damage("a string does not end on its line");
  }

  /** The string from `start`, which has just been stepped over. */
  stringFrom(start: number): string {
    const bytes = this.bytes.subarray(start, this.at);
    if (!isUtf8(bytes)) throw new Damage("a string is not UTF-8");
    let text: string;
    try {
      text = JSON.parse(bytes.toString().replaceAll("\t", "\\t"));
    } catch {
      throw new Damage("a string has a wrong escape or a control character");
    }
    if (/\p{Surrogate}/u.test(text)) throw new Damage("a string has half of a surrogate pair");
    return text;
  }

  readJsonString(column: Column): void {
    const start = this.at;
    this.skipString();
    if (!this.hasEscapes) column.addString(this, start + 1, this.at - start - 2);
    else {
      const text = new Cursor(Buffer.from(this.stringFrom(start)));
      column.addString(text, 0, text.end);
    }
  }

  private skipDigits(): void {
    const { bytes, end } = this;
    let { at } = this;
    while (at < end && isDigit(bytes[at])) at++;
    if (at === this.at) throw this.expected("a digit");
    this.at = at;
  }

  private skipNumber(): void {
    const { bytes } = this;
    if (bytes[this.at] === minus) this.at++;
    this.skipDigits();
    if (bytes[this.at] === point) {
      this.at++;
      this.skipDigits();
    }
    if (((bytes[this.at] as number) | 32) !== 0x65) return;
    this.at += isDigit(bytes[this.at + 1]) ? 1 : bytes[this.at + 1] === minus || bytes[this.at + 1] === 0x2b ? 2 : 0;
    this.skipDigits();
  }

  skipValue(depth = 0): void {
    const first = this.peek();
    if (first === quote) this.skipString();
    else if (isDigit(first) || (first === minus && isDigit(this.bytes[this.at + 1]))) this.skipNumber();
    else if (first === openBrace || first === openBracket) {
      if (depth > maxDepth) throw new Damage(`a value is nested more than ${maxDepth} deep`);
      const closer = first === openBrace ? closeBrace : closeBracket;
      this.at++;
      for (let more = !this.takes(closer); more; more = this.goesOn(closer)) {
        if (first === openBrace) {
          this.skipString();
          this.expect(colon);
        }
        this.skipValue(depth + 1);
      }
    } else if (!words.some((word) => this.takesAll(word))) throw this.expected("a value");
  }

  /** As it is written. */
  readRaw(column: Column): void {
    const start = this.at;
    this.skipValue();
    column.addString(this, start, this.at - start);
  }
}

type Reader = (input: JsonInput, column: Column) => void;

/** Reads an object's members into the columns of their names. A name may differ in case, if no field has it exactly. */
export function membersReader(
  fields: readonly { name: string; type: DataType }[],
  allNames = fields.map(({ name }) => name),
): (input: JsonInput, columns: readonly Column[]) => void {
  const readers = fields.map(({ type }) => readerOf(type));
  const exact = new Map([
    ...allNames.map((name) => [name, -1] as const),
    ...fields.map(({ name }, at) => [name, at] as const),
  ]);
  const folded = new Map(allNames.map((name) => [name.toLowerCase(), exact.get(name)]));
  /** Most objects have the keys of the one before. */
  const lastKeys: { bytes: Cursor; position: number }[] = [];
  const seenIn = new Float64Array(fields.length);
  let objects = 0;
  const positionOf = (input: JsonInput, index: number): number => {
    input.peek();
    const last = lastKeys[index];
    if (last && input.takesAll(last.bytes)) return last.position;
    const start = input.at;
    input.skipString();
    const key = input.stringFrom(start);
    const position = exact.get(key) ?? folded.get(key.toLowerCase()) ?? -1;
    if (index < maxRememberedKeys)
      lastKeys[index] = { bytes: new Cursor(input.bytes.subarray(start, input.at)), position };
    return position;
  };
  return (input, columns) => {
    if (!input.takes(openBrace)) throw input.expected("an object");
    objects++;
    for (let index = 0, more = !input.takes(closeBrace); more; index++, more = input.goesOn(closeBrace)) {
      const position = positionOf(input, index);
      input.expect(colon);
      if (position < 0) {
        input.skipValue();
        continue;
      }
      if (seenIn[position] === objects) throw new Damage(`an object has the key "${fields[position]?.name}" twice`);
      seenIn[position] = objects;
      (readers[position] as Reader)(input, columns[position] as Column);
    }
    for (let position = 0; position < readers.length; position++)
      if (seenIn[position] !== objects) (columns[position] as Column).addNull();
  };
}

function readerOf(type: DataType): Reader {
  const readNested = isNested(type) ? nestedReader(type) : undefined;
  const isJson = type.kind.startsWith("json");
  return (input, column) => {
    const first = input.peek();
    if (first === nullStart) {
      input.skipValue();
      column.addNull();
    } else if (readNested) readNested(input, column);
    else if (first === quote && !isJson) input.readJsonString(column);
    else input.readRaw(column);
  };
}

function nestedReader(type: DataType): Reader {
  if (type.kind === "record") {
    const read = membersReader(type.fields);
    return (input, column) => {
      column.extend(1);
      read(input, column.children);
    };
  }
  const read = readerOf(type.kind === "map" ? type.value : type.kind === "array" ? type.element : type);
  const [opener, closer] = type.kind === "map" ? [openBrace, closeBrace] : [openBracket, closeBracket];
  return (input, column) => {
    if (!input.takes(opener))
      throw input.expected(`${type.kind === "map" ? "an object" : "an array"} for the column "${column.name}"`);
    const items = column.child(0);
    const start = items.count;
    for (let more = !input.takes(closer); more; more = input.goesOn(closer)) {
      if (type.kind === "map") {
        items.extend(1);
        input.peek();
        input.readJsonString(items.child(0));
        input.expect(colon);
      }
      read(input, type.kind === "map" ? items.child(1) : items);
    }
    column.addList(start);
  };
}
