// Runs an extractor, processor, applier, reducer or combiner over its spooled input.
import { rmSync, statSync } from "node:fs";
import { present } from "#lib/errors/assert.ts";
import { codecOfPath } from "#lib/formats/codecs/names.ts";
import { decompressLocal } from "#lib/formats/codecs/whole-files.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import { types } from "#lib/types/data-type.ts";
import type { JobCode, Operator } from "#lib/user-code/plan.ts";
import { drain, type PreparedCall, prepareCall } from "./calls.ts";
import { FileContent } from "./file-content.ts";
import { blame, enter, leave, shown } from "./modules.ts";
import { type Row, RowReader } from "./rows.ts";
import { Spool } from "./spool.ts";
import { TableWriter } from "./table-writer.ts";

export async function runOperator(
  select: string,
  table: string,
  operator: Operator,
  code: JobCode,
  io: FileIo,
): Promise<void> {
  const { sides, carried, keys, role, order, hashOrder } = operator;
  const kept = [...sides.flat(), ...carried];
  const spool = new Spool(
    role === "combine" ? [...kept, { name: "side", type: types.boolean, nullable: false }] : kept,
    io,
  );
  try {
    const grouping = { at: kept.length, crossings: keys };
    if (!(hashOrder && (await spool.fill(select + hashOrder, { ...grouping, isHashed: true })))) {
      spool.clear();
      await spool.fill(select + order, grouping);
    }
    const call = await prepareCall(operator.call, code, io.kernel);
    await new OperatorRun(operator, call, spool, await TableWriter.open(io.kernel, table, operator), io).run();
  } finally {
    spool.clear();
  }
}

class OperatorRun {
  private readonly readers: RowReader[];
  private readonly firstCarried: number;
  private file: FileContent | undefined;

  constructor(
    private readonly operator: Operator,
    private readonly call: PreparedCall,
    private readonly spool: Spool,
    private readonly writer: TableWriter,
    private readonly io: FileIo,
  ) {
    const { sides } = operator;
    this.readers = sides.map((side, at) => new RowReader(spool, side, sides.slice(0, at).flat().length));
    this.firstCarried = sides.flat().length;
  }

  async run(): Promise<void> {
    const { operator, spool, writer } = this;
    let from = 0;
    enter(this.call.timeoutSeconds);
    try {
      for (const to of operator.rowByRow ? eachRowEnd(spool.rows) : spool.groupEnds()) {
        const before = writer.rows;
        for (let at = 0; at < operator.carried.length; at++)
          writer.carried[at] = this.valueAt(from, this.firstCarried + at);
        const pending = operator.role === "extract" ? this.extract(from) : drain(this.invoke(from, to), writer);
        if (pending) await pending;
        if (operator.outer && writer.rows === before) writer.addNulls();
        from = to;
      }
    } catch (thrown) {
      throw blame(thrown, operator.call.name, this.circumstance(from));
    } finally {
      leave();
    }
    writer.finish();
  }

  private invoke(from: number, to: number): unknown {
    const { value: code, options } = this.call;
    const { role, carried } = this.operator;
    if (role === "apply") return code(present(this.readers[0]).at(from), options);
    if (role !== "combine") return code(this.rowsOf(0, from, to), options);
    let middle = from;
    while (middle < to && !this.valueAt(middle, this.firstCarried + carried.length)) middle++;
    return code(this.rowsOf(0, from, middle), this.rowsOf(1, middle, to), options);
  }

  private rowsOf(side: number, from: number, to: number): Iterable<Row> {
    const rows = (this.readers[side] as RowReader).between(from, to);
    return this.operator.call.arrays[side] ? [...rows] : rows;
  }

  private async extract(row: number): Promise<void> {
    const { local, path, shown, start, end } = present(this.readers[0]).at(row) as Record<
      "local" | "path" | "shown",
      string
    > &
      Record<"start" | "end", number>;
    const { content = "chunks", produced } = this.operator;
    const codec = codecOfPath(path);
    leave();
    const plain = codec ? await decompressLocal(codec, local, shown, this.io) : local;
    enter(this.call.timeoutSeconds);
    this.file = new FileContent(plain, shown, start, codec ? statSync(plain).size : end);
    const context = { path, start, columns: produced.map(({ name }) => name) };
    await drain(this.call.value(this.file.as(content), this.call.options, context), this.writer);
    if (codec) rmSync(plain);
  }

  private valueAt(row: number, position: number): unknown {
    const batch = this.spool.batchAt(row);
    return batch.column(position)[row - batch.first];
  }

  private circumstance(from: number): string {
    if (this.file) return `, in ${this.file.place}`;
    const read = this.readers.filter(({ latest }) => latest >= from).map((reader) => shown(reader.at(reader.latest)));
    return read.length > 0 ? `, at the row ${read.join(" and ")}` : ", before it had read a row";
  }
}

function* eachRowEnd(rows: number): Iterable<number> {
  for (let end = 1; end <= rows; end++) yield end;
}
