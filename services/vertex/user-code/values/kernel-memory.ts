// Moves strings to and from the kernel many at a time. Asking it for each would cost more than most users' functions do.
import duckdb from "@duckdb/node-bindings";

/** A string is 16 bytes: its length, then itself if it fits, or else four of its bytes and its address. */
export const stringLayout = { bytes: 16, words: 4, longestInline: 12 };

/** Memory is mapped in pages of at least this size, so all of one can be read if it holds part of a string. */
const pageBytes = 4096;
const address = new Uint32Array(2);

function copyOf(low: number, high: number, length: number): Uint8Array {
  address[0] = low;
  address[1] = high;
  return duckdb.get_data_from_pointer(address.buffer, 0, length);
}

/** Copies the strings end to end. `ends` gets where each one ends. */
export function gatherStrings(data: Uint8Array, nulls: Uint8Array | undefined, ends: Uint32Array): Uint8Array {
  const words = new Uint32Array(data.buffer, data.byteOffset, ends.length * stringLayout.words);
  let total = 0;
  for (let row = 0; row < ends.length; row++) {
    if (!nulls?.[row]) total += words[4 * row] as number;
    ends[row] = total;
  }
  const bytes = Buffer.allocUnsafeSlow(total);
  const pages = new Map<number, Uint8Array>();
  let [pageNumber, page] = [-1, data];
  for (let row = 0, at = 0; row < ends.length; row++) {
    const length = (ends[row] as number) - at;
    let source = data;
    let from = stringLayout.bytes * row + 4;
    if (length > stringLayout.longestInline) {
      const low = words[4 * row + 2] as number;
      const high = words[4 * row + 3] as number;
      from = low % pageBytes;
      if (from + length > pageBytes) {
        source = copyOf(low, high, length);
        from = 0;
      } else {
        const number = high * (2 ** 32 / pageBytes) + (low - from) / pageBytes;
        if (number !== pageNumber) {
          page = pages.get(number) ?? copyOf(low - from, high, pageBytes);
          pages.set(number, page);
          pageNumber = number;
        }
        source = page;
      }
    }
    if (length > 100) bytes.set(source.subarray(from, from + length), at);
    else for (let index = 0; index < length; index++) bytes[at + index] = source[from + index] as number;
    at += length;
  }
  return bytes;
}

/** Gives the kernel all the strings as one, and points each row into that. */
export function scatterStrings(vector: duckdb.Vector, bytes: Uint8Array, lengths: readonly number[]): void {
  duckdb.vector_assign_string_element_len(vector, 0, bytes);
  const [, , low = 0, high = 0] = new Uint32Array(
    Uint8Array.from(duckdb.vector_get_data(vector, stringLayout.bytes)).buffer,
  );
  const data = new Uint8Array(stringLayout.bytes * lengths.length);
  const words = new Uint32Array(data.buffer);
  for (let row = 0, at = 0; row < lengths.length; row++) {
    const length = lengths[row] as number;
    const isInline = length <= stringLayout.longestInline;
    words[4 * row] = length;
    for (let index = 0, to = stringLayout.bytes * row + 4; index < (isInline ? length : 4); index++) {
      data[to + index] = bytes[at + index] as number;
    }
    if (!isInline) {
      words[4 * row + 2] = low + at;
      words[4 * row + 3] = high + Number(low + at >= 2 ** 32);
    }
    at += length;
  }
  duckdb.copy_data_to_vector(vector, 0, data.buffer, 0, data.length);
}
