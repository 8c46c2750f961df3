import duckdb from "@duckdb/node-bindings";

/** A vector of the kernel. Its buffers can only be copied from their start, so that is done once. */
export class Vector {
  private copy: Uint8Array | undefined;
  private mask: Uint8Array | null | undefined;
  private readonly children: Vector[] = [];

  constructor(
    private readonly handle: duckdb.Vector,
    readonly size: number,
  ) {}

  static of(chunk: duckdb.DataChunk, column: number): Vector {
    return new Vector(duckdb.data_chunk_get_vector(chunk, column), duckdb.data_chunk_get_size(chunk));
  }

  /** Null if no row is. */
  get validity(): Uint8Array | null {
    if (this.mask === undefined) this.mask = duckdb.vector_get_validity(this.handle, 8 * Math.ceil(this.size / 64));
    return this.mask;
  }

  get items(): Vector {
    this.children[0] ??= new Vector(
      duckdb.list_vector_get_child(this.handle),
      duckdb.list_vector_get_size(this.handle),
    );
    return this.children[0];
  }

  field(position: number): Vector {
    this.children[position] ??= new Vector(duckdb.struct_vector_get_child(this.handle, position), this.size);
    return this.children[position];
  }

  rows(width: number, from: number, count: number): Uint8Array {
    this.copy ??= duckdb.vector_get_data(this.handle, width * this.size);
    return this.copy.subarray(width * from, width * (from + count));
  }
}
