// Turns a result's lines, each a JSON array of texts and nulls, into the protocol's rows.
import { internalError } from "#lib/errors/codes/evaluation.ts";
import type { Field } from "#lib/types/data-type.ts";
import { postgresTypeOf, typeModifierOf } from "#lib/types/postgres-types.ts";
import { toBinary } from "./binary.ts";
import { int16, int32, message, sized } from "./messages.ts";

const [newline, quote, backslash] = [10, 34, 92];

/** No format is text, and one stands for all columns. */
export function isBinary(formats: readonly number[], column: number): boolean {
  return formats[formats.length === 1 ? 0 : column] === 1;
}

export function rowDescription(fields: readonly Field[], formats: readonly number[]): Buffer {
  const described = fields.flatMap(({ name, type }, at) => [
    ...[name, int32(0), int16(0), int32(postgresTypeOf(type).oid)],
    ...[int16(-1), int32(typeModifierOf(type)), int16(Number(isBinary(formats, at)))],
  ]);
  return message("T", int16(fields.length), ...described);
}

/** Clients expect a boolean as `t` or `f`. */
function textRows(lines: Buffer, isBoolean: Uint8Array, rows: number): Buffer {
  const columns = isBoolean.length;
  const out = Buffer.allocUnsafe(lines.length + rows * (7 + 4 * columns));
  const view = new DataView(out.buffer, out.byteOffset, out.length);
  let [from, to] = [0, 0];
  while (from < lines.length) {
    const row = to;
    out[to] = 68;
    view.setInt16(to + 5, columns);
    to += 7;
    for (let column = 0; column < columns; column++) {
      if (lines[++from] !== quote) {
        view.setInt32(to, -1);
        from += 4;
        to += 4;
        continue;
      }
      const [opening, start] = [from++, to + 4];
      let end = start;
      let byte = lines[from++] as number;
      for (; byte !== quote && byte !== backslash; byte = lines[from++] as number) out[end++] = byte;
      if (byte === backslash) {
        for (from++; lines[from] !== quote; ) from += lines[from] === backslash ? 2 : 1;
        end = start + out.write(JSON.parse(lines.toString("utf8", opening, ++from)), start);
      }
      if (isBoolean[column]) end = start + 1;
      view.setInt32(to, end - start);
      to = end;
    }
    view.setInt32(row + 1, to - row - 1);
    while (lines[from++] !== newline);
  }
  return out.subarray(0, to);
}

type Cell = string | null;

export function textCells(lines: Buffer, fields: readonly Field[]): Cell[][] {
  const rows: Cell[][] = JSON.parse(`[${lines.toString("utf8", 0, lines.length - 1).replaceAll("\n", ",")}]`);
  return rows.map((row) => fields.map(({ type }, at) => (type.kind === "boolean" ? row[at]?.[0] : row[at]) ?? null));
}

/** Their count, and each with its length. */
export function binaryCells(cells: readonly Cell[], fields: readonly Field[], formats: readonly number[]): Buffer[] {
  const values = fields.map(({ type }, at) => {
    const cell = cells[at] ?? null;
    return cell === null ? null : isBinary(formats, at) ? toBinary(cell, type) : Buffer.from(cell);
  });
  return [int16(fields.length), ...values.map(sized)];
}

export type RowSource = Pick<Rows, "fields" | "left" | "next" | "close">;

/** Some of a cursor's rows. Closing it leaves the cursor open. */
export function fetched(cursor: RowSource, count: number): RowSource {
  const part: RowSource = {
    fields: cursor.fields,
    left: Math.min(count, cursor.left),
    async next(most, formats) {
      const batch = await cursor.next(Math.min(most, part.left), formats);
      part.left -= batch.count;
      return batch;
    },
    close: async () => undefined,
  };
  return part;
}

export class Rows {
  private readonly source: AsyncIterator<Uint8Array>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(
    readonly fields: readonly Field[],
    /** How many have not been given yet. */
    public left: number,
    lines: AsyncIterable<Uint8Array>,
  ) {
    this.source = lines[Symbol.asyncIterator]();
  }

  /** At least one of those that are left. */
  async nextLines(most: number): Promise<{ count: number; lines: Buffer }> {
    const chunks: Uint8Array[] = [this.rest];
    while (!chunks.at(-1)?.includes(newline)) {
      const { done, value } = await this.source.next();
      if (done) throw internalError("a result ends early");
      chunks.push(value);
    }
    const all = chunks.length === 1 ? this.rest : Buffer.concat(chunks);
    let [count, end] = [0, 0];
    for (let at = all.indexOf(newline); at >= 0 && count < most; at = all.indexOf(newline, end)) {
      end = at + 1;
      count++;
    }
    this.rest = all.subarray(end);
    this.left -= count;
    // Only its end lets the workers drop the rows.
    if (this.left === 0) await this.source.next();
    return { count, lines: all.subarray(0, end) };
  }

  async next(most: number, formats: readonly number[]): Promise<{ count: number; messages: Buffer }> {
    const [{ fields }, { count, lines }] = [this, await this.nextLines(most)];
    if (formats.includes(1)) {
      const messages = textCells(lines, fields).map((cells) => message("D", ...binaryCells(cells, fields, formats)));
      return { count, messages: Buffer.concat(messages) };
    }
    return {
      count,
      messages: textRows(
        lines,
        Uint8Array.from(fields, ({ type }) => Number(type.kind === "boolean")),
        count,
      ),
    };
  }

  async close(): Promise<void> {
    await this.source.return?.();
  }
}
