// Runs a format's decoder, on whichever thread.
import type { DataType } from "../../types/data-type.ts";
import type { DecodedFormat } from "../format.ts";
import type { BlockFormat, Task } from "./block-format.ts";
import { Batch, Column } from "./column.ts";
import { addBatch, type Slab, sizeInSlab, slabBytes } from "./slab.ts";
import { blamed } from "./stored-file.ts";

export interface Decoding {
  readonly kind: DecodedFormat["kind"];
  readonly columns: readonly { readonly name: string; readonly type: DataType }[];
  readonly tasks: readonly Task[];
}

/** The tasks' rows. `endsTask` marks the last slab of each, which may be empty. */
export function* slabsOf(
  format: BlockFormat,
  { columns, tasks }: Decoding,
  newBuffer: () => ArrayBuffer,
): Generator<Slab & { endsTask?: boolean }> {
  const batch = new Batch(columns.map(({ name, type }) => new Column(type, name)));
  const kept = new Map<string, unknown>();
  let slab: Slab | undefined;
  function* flush({ fileIndex }: Task): Generator<Slab> {
    if (batch.rows === 0) return;
    for (const column of batch.columns) column.check();
    const size = sizeInSlab(batch);
    if (slab && slab.length + size > slab.buffer.byteLength) {
      yield slab;
      slab = undefined;
    }
    if (!slab) {
      const buffer = newBuffer();
      slab = { buffer: size > buffer.byteLength ? new ArrayBuffer(size + slabBytes) : buffer, length: 0 };
    }
    addBatch(slab, batch, fileIndex);
    batch.clear();
  }
  for (const task of tasks) {
    try {
      for (const _ of format.decode(task, batch, kept)) yield* flush(task);
      yield* flush(task);
    } catch (error) {
      throw blamed(error, task.name, format.title);
    }
    yield { ...(slab ?? { buffer: newBuffer(), length: 0 }), endsTask: true };
    slab = undefined;
  }
}
