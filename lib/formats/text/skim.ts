// Passes over the rows that hold nothing to parse, at the speed of a search for one byte.
import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { cancelled } from "../../errors/codes/evaluation.ts";
import type { TextSource } from "./rows.ts";

const blockBytes = 2 ** 18;
const blocksPerTurn = 16;
const [quote, carriageReturn, lineFeed] = [34, 13, 10];

/**
 * The start of a row before which, from `from`, every row is valid UTF-8, has no quote, is not blank and ends in LF.
 * The bytes up to `until` must have been fetched.
 */
export async function skimPlainRows(
  { path, syntax, signal }: TextSource,
  from: number,
  until: number,
): Promise<number> {
  if (syntax.padded || syntax.silent || (syntax.rowDelimiter ?? "\n") !== "\n") return from;
  const buffer = Buffer.allocUnsafe(Math.min(blockBytes, until - from));
  const descriptor = openSync(path, "r");
  try {
    for (let [offset, blocks] = [from, 1]; ; blocks++) {
      const block = buffer.subarray(
        0,
        readSync(descriptor, buffer, 0, Math.min(buffer.length, until - offset), offset),
      );
      const rows = block.subarray(0, block.lastIndexOf(lineFeed) + 1);
      const isPlain =
        rows.length > 0 &&
        !(syntax.quoting && rows.includes(quote)) &&
        !rows.includes(carriageReturn) &&
        rows[0] !== lineFeed &&
        !rows.includes("\n\n") &&
        isUtf8(rows);
      if (!isPlain) return offset;
      offset += rows.length;
      if (blocks % blocksPerTurn === 0) await setImmediate();
      if (signal?.aborted) throw cancelled();
    }
  } finally {
    closeSync(descriptor);
  }
}
