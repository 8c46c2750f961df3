// Batches end to end in one buffer, which can pass between threads, and from which the kernel's vectors are filled.
import duckdb from "@duckdb/node-bindings";
import { adoptStrings } from "../../kernel/vectors/kernel-memory.ts";
import { widthOf } from "../../kernel/vectors/pack.ts";
import type { DataType } from "../../types/data-type.ts";
import { type Batch, type Column, childTypesOf } from "./column.ts";

export const slabBytes = 2 ** 20;

/** `length` bytes of the buffer are used. */
export interface Slab {
  readonly buffer: ArrayBuffer;
  length: number;
}

/** A batch begins with its rows and its file, and a column with its rows and the bytes of its validity and its heap. */
const headBytes = 16;

const aligned = (bytes: number): number => (bytes + 7) & ~7;
const validityBytes = (count: number): number => 8 * Math.ceil(count / 64);

function sizeOfColumn({ count, width, heap, children }: Column): number {
  const own = headBytes + validityBytes(count) + aligned(count * width) + aligned(heap.length);
  return children.reduce((size, child) => size + sizeOfColumn(child), own);
}

export function sizeInSlab({ columns }: Batch): number {
  return columns.reduce((size, column) => size + sizeOfColumn(column), headBytes);
}

export function addBatch(slab: Slab, { rows, columns }: Batch, fileIndex: number): void {
  const [bytes, words] = [new Uint8Array(slab.buffer), new Int32Array(slab.buffer)];
  const head = (...values: number[]): void => {
    words.set(values, slab.length / 4);
    slab.length += headBytes;
  };
  const put = (source: Uint8Array, length: number): void => {
    if (length > 0) bytes.set(source.subarray(0, length), slab.length);
    slab.length += aligned(length);
  };
  const add = (column: Column): void => {
    const { count, heap } = column;
    const mask = column.hasNulls ? validityBytes(count) : 0;
    head(count, mask, heap.length);
    put(column.validity, mask);
    put(column.bytes, count * column.width);
    put(heap.bytes, heap.length);
    column.children.forEach(add);
  };
  head(rows, fileIndex);
  columns.forEach(add);
}

interface Layout {
  readonly width: number;
  readonly isList: boolean;
  readonly children: readonly Layout[];
}

function layoutOf(type: DataType): Layout {
  const isList = type.kind === "array" || type.kind === "map";
  return { width: widthOf(type), isList, children: childTypesOf(type).map(layoutOf) };
}

/** Hands the kernel one batch after another. The chunk's last column gets the index of the file. */
export class SlabReader {
  private readonly layouts: readonly Layout[];
  private slab: Slab = { buffer: new ArrayBuffer(0), length: 0 };
  private words = new Int32Array(0);
  private at = 0;
  private readonly fileIndexes = new Int32Array(duckdb.vector_size());

  constructor(
    types: readonly DataType[],
    private readonly slabs: Iterator<Slab>,
  ) {
    this.layouts = types.map(layoutOf);
  }

  fill(chunk: duckdb.DataChunk): void {
    while (this.at === this.slab.length) {
      const next = this.slabs.next();
      if (next.done) {
        duckdb.data_chunk_set_size(chunk, 0);
        return;
      }
      [this.slab, this.words, this.at] = [next.value, new Int32Array(next.value.buffer), 0];
    }
    const [rows, fileIndex] = [this.word(0), this.word(1)];
    this.at += headBytes;
    const { layouts, fileIndexes } = this;
    for (const [position, layout] of layouts.entries())
      this.copy(layout, duckdb.data_chunk_get_vector(chunk, position));
    if (fileIndexes[0] !== fileIndex) fileIndexes.fill(fileIndex);
    duckdb.copy_data_to_vector(duckdb.data_chunk_get_vector(chunk, layouts.length), 0, fileIndexes.buffer, 0, 4 * rows);
    duckdb.data_chunk_set_size(chunk, rows);
  }

  private word(position: number): number {
    return this.words[this.at / 4 + position] as number;
  }

  private copy({ width, isList, children }: Layout, vector: duckdb.Vector): void {
    const { buffer } = this.slab;
    const [count, mask, heap] = [this.word(0), this.word(1), this.word(2)];
    const data = this.at + headBytes + mask;
    const heapAt = data + aligned(count * width);
    if (heap > 0) adoptStrings(vector, new Uint32Array(buffer, data, 4 * count), new Uint8Array(buffer, heapAt, heap));
    if (count * width > 0) duckdb.copy_data_to_vector(vector, 0, buffer, data, count * width);
    if (mask > 0) {
      duckdb.vector_ensure_validity_writable(vector);
      duckdb.copy_data_to_vector_validity(vector, 0, buffer, data - mask, mask);
    }
    this.at = heapAt + aligned(heap);
    if (isList) {
      duckdb.list_vector_reserve(vector, this.word(0));
      duckdb.list_vector_set_size(vector, this.word(0));
    }
    for (const [position, child] of children.entries())
      this.copy(
        child,
        isList ? duckdb.list_vector_get_child(vector) : duckdb.struct_vector_get_child(vector, position),
      );
  }
}
