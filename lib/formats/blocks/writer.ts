// Writes any block format from the kernel's rows.
import { open } from "node:fs/promises";
import type { DuckDBDataChunk } from "@duckdb/node-api";
import { type Packed, pack } from "../../kernel/vectors/pack.ts";
import { Vector } from "../../kernel/vectors/vector.ts";
import type { Field } from "../../types/data-type.ts";
import type { FileIo } from "../file-io.ts";
import type { DecodedFormat } from "../format.ts";
import type { Rows } from "../write.ts";
import type { Appender, Chunk } from "./block-format.ts";
import { loadAppender } from "./block-formats.ts";
import { inThread } from "./threads.ts";

type Encoded = Awaited<ReturnType<Appender["encode"]>>;

/** Less is encoded sooner than a thread starts. */
const threadedBytes = 2 ** 20;

function sizeOf({ count, bytes, bounds, children = [] }: Packed): number {
  return children.reduce(
    (size, child) => size + sizeOf(child),
    count + (bytes?.length ?? 0) + (bounds?.byteLength ?? 0),
  );
}

/** Each is a copy of its own, so a thread can be given it. */
function buffersOf({ nulls, bytes, bounds, children = [] }: Packed): ArrayBuffer[] {
  const own = [nulls, bytes, bounds].flatMap((array) => (array?.length ? [array.buffer as ArrayBuffer] : []));
  return [...own, ...children.flatMap(buffersOf)];
}

export async function writeBlocks(rows: Rows, format: DecodedFormat, io: FileIo): Promise<number> {
  const fields = rows.values.map(({ name, type }): Field => ({ name, type, nullable: true }));
  const appender = await loadAppender(format, fields);
  const selected = appender.select(rows.values.map(({ sql }) => sql));
  const file = await open(rows.part.localPath, "w");
  const [encoding, summaries]: [Promise<Encoded>[], unknown[]] = [[], []];
  let [chunks, size, count]: [Chunk[], number, number] = [[], 0, 0];

  const endBlock = async (mayRun: number): Promise<void> => {
    if (chunks.length > 0) {
      const isSmall = size < threadedBytes && mayRun === 0;
      const encoded = isSmall
        ? appender.encode(chunks)
        : inThread<Encoded>(
            { kind: "encode", format, fields, chunks },
            [...new Set(chunks.flat().flatMap(buffersOf))],
            io.signal,
          );
      encoded.catch(() => undefined);
      encoding.push(encoded);
      [chunks, size] = [[], 0];
    }
    for (const encoded of encoding.splice(0, Math.max(0, encoding.length - mayRun))) {
      const { bytes, summary } = await encoded;
      summaries.push(summary);
      await file.writeFile(bytes);
    }
  };
  const take = ({ chunk, rowCount }: DuckDBDataChunk): Promise<void> | undefined => {
    const packed = selected.map(({ type }, column) => pack(Vector.of(chunk, column), type, 0, rowCount));
    chunks.push(packed);
    count += rowCount;
    for (const column of packed) size += sizeOf(column);
    return size >= Math.min(appender.blockBytes, io.kernel.rowGroupBytes) ? endBlock(io.kernel.threads) : undefined;
  };
  try {
    if (rows.part.header) await file.writeFile(appender.header());
    await io.kernel.stream(rows.select(selected.map(({ sql }) => sql).join(", ")), take);
    await endBlock(0);
    if (appender.footer) await file.writeFile(await appender.footer(summaries));
  } finally {
    await file.close();
  }
  return count;
}
