// Writes one part of an output with the user's outputter.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { present } from "#lib/errors/assert.ts";
import { compressFile } from "#lib/formats/codecs/whole-files.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import type { UserWriteFormat } from "#lib/formats/format.ts";
import type { Rows } from "#lib/formats/write.ts";
import { type JobCode, wireSql } from "#lib/user-code/plan.ts";
import { Misfit } from "../values/sinks.ts";
import { drain, prepareCall } from "./calls.ts";
import { blame, enter, leave, shown, step } from "./modules.ts";
import { RowReader } from "./rows.ts";
import { Spool } from "./spool.ts";

const bufferedBytes = 2 ** 18;

class PieceWriter {
  private text = "";
  private buffers: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly descriptor: number) {}

  add(piece: unknown): void {
    step();
    if (typeof piece === "string") this.text += piece;
    else if (piece instanceof Uint8Array) this.buffers.push(this.takeText(), Buffer.from(piece));
    else throw new Misfit(piece, "a string or a Uint8Array");
    this.bytes += piece.length;
    if (this.bytes > bufferedBytes) this.flush();
  }

  flush(): void {
    writeFileSync(this.descriptor, Buffer.concat([...this.buffers, this.takeText()]));
    [this.buffers, this.bytes] = [[], 0];
  }

  private takeText(): Buffer {
    const bytes = Buffer.from(this.text);
    this.text = "";
    return bytes;
  }
}

export async function runOutputter(
  { values, select, part }: Rows,
  { call, columns: crossings, codec }: UserWriteFormat,
  code: JobCode,
  io: FileIo,
): Promise<number> {
  const location = part.localPath;
  const plain = codec ? io.temporaryPath() : location;
  const [spool, descriptor] = [new Spool(crossings, io), openSync(plain, "w")];
  const [reader, writer] = [new RowReader(spool, crossings, 0), new PieceWriter(descriptor)];
  let count: number;
  try {
    const wired = crossings.map(({ type }, at) => wireSql(present(values[at]).sql, type));
    await spool.fill(select(wired.join(", ")), { at: crossings.length, crossings: [] });
    const { value: outputter, options, timeoutSeconds } = await prepareCall(call, code, io.kernel);
    enter(timeoutSeconds);
    try {
      const rows = reader.between(0, spool.rows);
      await drain(outputter(call.arrays[0] ? [...rows] : rows, options), writer);
    } catch (thrown) {
      throw blame(thrown, call.name, reader.latest < 0 ? "" : `, at the row ${shown(reader.at(reader.latest))}`);
    }
    writer.flush();
    count = spool.rows;
  } finally {
    leave();
    closeSync(descriptor);
    spool.clear();
  }
  if (codec) await compressFile(codec, plain, location, io);
  return count;
}
