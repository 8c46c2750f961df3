// Whole vectors of text, to and from JavaScript's strings.
import { isAscii } from "node:buffer";
import duckdb from "@duckdb/node-bindings";
import { present } from "../../errors/assert.ts";
import { scatterStrings } from "./kernel-memory.ts";
import type { Packed } from "./pack.ts";

const longestJoinedText = 2 ** 26;
/** Up to this, a call for each string costs more than copying it. */
const longestScattered = 4096;

export function asBuffer({ bytes = new Uint8Array() }: Packed): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** A null is empty. */
export function textsOf(packed: Packed): string[] {
  const [bytes, ends, values] = [asBuffer(packed), present(packed.bounds), new Array<string>(packed.count)];
  const whole = bytes.length <= longestJoinedText && isAscii(bytes) ? bytes.toString("latin1") : undefined;
  for (let row = 0, start = 0; row < values.length; row++) {
    const end = ends[row] as number;
    values[row] = whole === undefined ? bytes.toString("utf8", start, end) : whole.slice(start, end);
    start = end;
  }
  return values;
}

export function writeTexts(vector: duckdb.Vector, texts: readonly string[]): void {
  if (texts.every(({ length }) => length <= longestScattered)) scatterStrings(vector, texts);
  else
    for (const [row, text] of texts.entries()) duckdb.vector_assign_string_element_len(vector, row, Buffer.from(text));
}

export function writeNulls(vector: duckdb.Vector, count: number, nullRows: readonly number[]): void {
  const validity = new Uint8Array(8 * Math.ceil(count / 64)).fill(255);
  for (const row of nullRows) validity[row >>> 3] = (validity[row >>> 3] as number) & ~(1 << (row & 7));
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, validity.buffer, 0, validity.length);
}
