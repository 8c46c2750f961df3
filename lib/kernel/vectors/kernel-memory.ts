// Moves strings to and from the kernel many at a time. Asking it for each would cost more than most users' functions do.
import duckdb from "@duckdb/node-bindings";

/** A string is 16 bytes: its length, then itself if it fits, or else four of its bytes and its address. */
export const stringBytes = 16;
export const longestInline = 12;

/** Memory is mapped in pages of at least this size, so all of one can be read if it holds part of a string. */
const pageBytes = 4096;
const address = new Uint32Array(2);

export function viewOf({ buffer, byteOffset, length }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, length);
}

function copyOf(low: number, high: number, length: number): DataView {
  address[0] = low;
  address[1] = high;
  return viewOf(duckdb.get_data_from_pointer(address.buffer, 0, length));
}

/** For a few dozen bytes this is quicker than any call into the runtime. */
function move(source: DataView, from: number, target: DataView, to: number, length: number): void {
  let done = 0;
  for (; done + 4 <= length; done += 4) target.setInt32(to + done, source.getInt32(from + done, true), true);
  for (; done < length; done++) target.setUint8(to + done, source.getUint8(from + done));
}

/** Copies the strings end to end. `ends` gets where each one ends. */
export function gatherStrings(data: Uint8Array, nulls: Uint8Array | undefined, ends: Uint32Array): Uint8Array {
  const strings = viewOf(data);
  let total = 0;
  for (let row = 0; row < ends.length; row++) {
    if (!nulls?.[row]) total += strings.getUint32(stringBytes * row, true);
    ends[row] = total;
  }
  const bytes = Buffer.allocUnsafeSlow(total);
  const [target, pages] = [viewOf(bytes), new Map<number, DataView>()];
  let pageNumber = -1;
  let page = strings;
  for (let row = 0, at = 0; row < ends.length; at = ends[row++] as number) {
    const length = (ends[row] as number) - at;
    if (length <= longestInline) {
      move(strings, stringBytes * row + 4, target, at, length);
      continue;
    }
    const low = strings.getUint32(stringBytes * row + 8, true);
    const high = strings.getUint32(stringBytes * row + 12, true);
    const from = low & (pageBytes - 1);
    if (from + length > pageBytes) {
      const { buffer, byteOffset } = copyOf(low, high, length);
      bytes.set(new Uint8Array(buffer, byteOffset, length), at);
      continue;
    }
    const number = high * (2 ** 32 / pageBytes) + (low - from) / pageBytes;
    if (number !== pageNumber) {
      page = pages.get(number) ?? copyOf(low - from, high, pageBytes);
      pages.set(number, page);
      pageNumber = number;
    }
    move(page, from, target, at, length);
  }
  return bytes;
}

/** False, and perhaps after writing some of it, unless it is short and ASCII. */
function writeInline(text: string, data: Uint8Array, at: number): boolean {
  const { length } = text;
  if (length > longestInline) return false;
  let seen = 0;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    seen |= code;
    data[at + 4 + index] = code;
  }
  data[at] = length;
  return seen < 128;
}

function encodeEndToEnd(texts: readonly string[]): { bytes: Buffer; lengths: number[] } {
  const joined = texts.join("");
  const bytes = Buffer.from(joined);
  if (bytes.length === joined.length) return { bytes, lengths: texts.map(({ length }) => length) };
  const room = Buffer.allocUnsafe(3 * joined.length);
  let end = 0;
  const lengths = texts.map((text) => {
    const length = room.write(text, end);
    end += length;
    return length;
  });
  return { bytes: room.subarray(0, end), lengths };
}

/** Gives the kernel the longer strings as one, and points their rows into that. */
export function scatterStrings(vector: duckdb.Vector, texts: readonly string[]): void {
  const data = new Uint8Array(stringBytes * texts.length);
  const rows: number[] = [];
  for (let row = 0; row < texts.length; row++)
    if (!writeInline(texts[row] as string, data, stringBytes * row)) rows.push(row);
  const { bytes, lengths } = encodeEndToEnd(rows.map((row) => texts[row] as string));
  const [source, target] = [viewOf(bytes), viewOf(data)];
  for (let index = 0, at = 0; index < rows.length; index++) {
    const to = stringBytes * (rows[index] as number);
    const length = lengths[index] as number;
    target.setUint32(to, length, true);
    // It has at least as many bytes as `writeInline` left there.
    move(source, at, target, to + 4, length > longestInline ? 4 : length);
    if (length > longestInline) target.setUint32(to + 8, at, true);
    at += length;
  }
  adoptStrings(vector, new Uint32Array(data.buffer), bytes);
  duckdb.copy_data_to_vector(vector, 0, data.buffer, 0, data.length);
}

/** Has the vector keep a copy of `heap`, and turns the longer strings' offsets in that into addresses. */
export function adoptStrings(vector: duckdb.Vector, strings: Uint32Array, heap: Uint8Array): void {
  if (heap.length <= longestInline) return;
  duckdb.vector_assign_string_element_len(vector, 0, heap);
  const whole = viewOf(duckdb.vector_get_data(vector, stringBytes));
  const [low, high] = [whole.getUint32(8, true), whole.getUint32(12, true)];
  for (let at = 0; at < strings.length; at += 4) {
    if ((strings[at] as number) <= longestInline) continue;
    const sum = low + (strings[at + 2] as number);
    strings[at + 2] = sum;
    strings[at + 3] = sum >= 2 ** 32 ? high + 1 : high;
  }
}
