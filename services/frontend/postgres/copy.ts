// COPY FROM STDIN and TO STDOUT.
import { isUtf8 } from "node:buffer";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { badRow } from "#lib/errors/codes/data.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { type CopyLayout, copiedRow } from "#lib/session/wire.ts";
import type { Field } from "#lib/types/data-type.ts";
import { binaryEnd, binaryHeader, lineWriter, rowReader } from "./copy-formats.ts";
import { int16, type Message, message } from "./messages.ts";
import { binaryCells, type Rows, textCells } from "./rows.ts";

const batchBytes = 2 ** 20;
const maxRowBytes = 2 ** 26;

const badCopyData = (row: number, problem: string): Error => badRow(`STDIN, row ${row}`, `it ${problem}`);

/** `G` asks for rows, and `H` announces them. */
export function copyResponse(type: "G" | "H", { format }: CopyLayout, fields: readonly Field[]): Buffer {
  const code = Number(format === "binary");
  return message(type, Buffer.from([code]), int16(fields.length), ...fields.map(() => int16(code)));
}

async function* dataOf(next: () => Promise<Message | undefined>): AsyncIterable<Buffer> {
  for (let sent = await next(); sent?.type !== "c"; sent = await next()) {
    if (!sent) throw cancelled();
    if (sent.type === "f") throw cancelled().hinting(`the client gave up its COPY: ${sent.text()}`);
    if (sent.type === "d") yield sent.rest();
    else if (!/[SH]/.test(sent.type)) throw badRequest(`the message "${sent.type}" came during a COPY`);
  }
}

/** What the client sends, in `copiedRowsFormat`. */
export async function* copiedRows(
  next: () => Promise<Message | undefined>,
  layout: CopyLayout,
  fields: readonly Field[],
): AsyncGenerator<Buffer> {
  const read = rowReader(layout, fields);
  let [chunks, length, wanted, count, hasEnded]: [Buffer[], number, number, number, boolean] = [
    [],
    0,
    batchBytes,
    0,
    false,
  ];
  const convert = (): Buffer => {
    const [bytes, rows]: [Buffer, string[]] = [Buffer.concat(chunks), []];
    const used = read(bytes, (cells) => {
      if (cells.length !== fields.length)
        throw badCopyData(count + rows.length + 1, `has ${cells.length} field(s), not ${fields.length}`);
      rows.push(copiedRow(cells));
    });
    hasEnded = used === "end";
    chunks = used === "end" ? [] : [bytes.subarray(used)];
    length = chunks[0]?.length ?? 0;
    if (length > maxRowBytes) throw limitExceeded("the size of a row in a COPY", maxRowBytes);
    // So that a long row is not read again for each batch.
    wanted = Math.max(batchBytes, 2 * length);
    const isText = (text: Buffer): boolean => isUtf8(text) && !text.includes(0);
    const converted = Buffer.from(rows.join(""), "latin1");
    if (!isText(converted))
      throw badCopyData(count + rows.findIndex((row) => !isText(Buffer.from(row, "latin1"))) + 1, "is not UTF-8 text");
    count += rows.length;
    return converted;
  };
  for await (const chunk of dataOf(next)) {
    if (hasEnded) continue;
    chunks.push(chunk);
    length += chunk.length;
    if (length >= wanted) yield convert();
  }
  if (!hasEnded) yield convert();
  if (length > 0 && layout.format !== "binary") {
    chunks.push(Buffer.from("\n"));
    yield convert();
  }
  if (length > 0)
    throw badCopyData(count + 1, layout.format === "csv" ? "has a quote that is never closed" : "is cut short");
}

/** Clients expect a message for each row. */
export async function* copyMessages(rows: Rows, layout: CopyLayout): AsyncIterable<Buffer> {
  const { fields } = rows;
  const isBinary = layout.format === "binary";
  const lineOf = lineWriter(layout);
  const data = (...parts: Buffer[]): Buffer => message("d", ...parts);
  const opening = isBinary ? [binaryHeader] : [];
  yield copyResponse("H", layout, fields);
  if (layout.header) yield data(Buffer.from(lineOf(fields.map(({ name }) => name))));
  while (rows.left > 0) {
    const batch = textCells((await rows.nextLines(Infinity)).lines, fields);
    if (isBinary)
      yield Buffer.concat(batch.map((cells) => data(...opening.splice(0), ...binaryCells(cells, fields, [1]))));
    else yield framed(batch.map(lineOf));
  }
  if (isBinary) yield data(...opening, binaryEnd);
  yield message("c");
}

function framed(lines: readonly string[]): Buffer {
  const out = Buffer.allocUnsafe(lines.reduce((sum, line) => sum + 5 + 3 * line.length, 0));
  let at = 0;
  for (const line of lines) {
    const length = out.write(line, at + 5);
    out.write("d", at);
    at = out.writeInt32BE(length + 4, at + 1) + length;
  }
  return out.subarray(0, at);
}
