import { createReadStream, readFileSync } from "node:fs";
import type { OutputPart } from "#lib/plan/output.ts";
import type { Field } from "#lib/types/data-type.ts";

/** Null, or a value as PostgreSQL prints it. */
export type Cell = string | null;

export interface ResultSet {
  readonly fields: readonly Field[];
  readonly rowCount: number;
  /** The rows in batches, from the start each time. */
  rows(): AsyncIterable<Cell[][]>;
  /** The same in the `result` format, and its size. */
  lines(): AsyncIterable<Uint8Array>;
  readonly bytes: number;
}

const chunkBytes = 2 ** 18;

/** Whole lines, a chunk's worth at a time, without the last line's end. */
async function* linesOf(path: string): AsyncIterable<string> {
  let rest = "";
  for await (const chunk of createReadStream(path, { encoding: "utf8", highWaterMark: chunkBytes })) {
    const end = chunk.lastIndexOf("\n");
    if (end >= 0) yield rest + chunk.slice(0, end);
    rest = end >= 0 ? chunk.slice(end + 1) : rest + chunk;
  }
}

export function resultSet(fields: readonly Field[], parts: readonly OutputPart[]): ResultSet {
  return {
    fields,
    rowCount: parts.reduce((total, part) => total + part.rows, 0),
    bytes: parts.reduce((total, part) => total + (part.rows > 0 ? part.bytes : 0), 0),
    async *lines() {
      for (const { location, rows } of parts)
        if (rows > 0) yield* createReadStream(location, { highWaterMark: chunkBytes });
    },
    async *rows() {
      for (const { location, rows, bytes } of parts) {
        if (rows === 0) continue;
        // A stream takes longer to set up than a small result takes to read.
        const chunks = bytes <= chunkBytes ? [readFileSync(location, "utf8").trimEnd()] : linesOf(location);
        for await (const lines of chunks) yield JSON.parse(`[${lines.replaceAll("\n", ",")}]`);
      }
    },
  };
}

export function listedResult(field: Field, values: readonly string[]): ResultSet {
  const lines = Buffer.from(values.map((value) => `${JSON.stringify([value])}\n`).join(""));
  return {
    fields: [field],
    rowCount: values.length,
    bytes: lines.length,
    async *lines() {
      yield lines;
    },
    async *rows() {
      yield values.map((value) => [value]);
    },
  };
}
