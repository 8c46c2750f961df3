// Avro's container files: a header with the schema, and blocks of rows that each end with a marker.
import { present } from "../../errors/assert.ts";
import { notSupported } from "../../errors/codes/compile.ts";
import { schemaMismatch } from "../../errors/codes/data.ts";
import type { DataType, Field } from "../../types/data-type.ts";
import type { ByteRange } from "../../volume/volume.ts";
import type { Appender, BlockFormat, Scanner } from "../blocks/block-format.ts";
import { Cursor, Damage, maxBlockBytes, Output } from "../blocks/bytes.ts";
import { type Column, carriedType } from "../blocks/column.ts";
import { rowsOf } from "../blocks/packed.ts";
import { cutAtMarkers, FileCursor, parseAt, type StoredFile } from "../blocks/stored-file.ts";
import { carriedValue, heldColumn, hiveType, sourceAmong, withLeaves } from "../blocks/values.ts";
import { compressorOf, decompress } from "../codecs/codecs.ts";
import { library } from "../codecs/libraries.ts";
import { type CodecName, codecNames } from "../codecs/names.ts";
import { findColumn } from "../conversion.ts";
import type { AvroFormat } from "../format.ts";
import { columnsOf, parseSchema, schemaOf, typeOf } from "./schema.ts";
import { encoderOf, maxEmptyItems, readerOf, skip } from "./values.ts";

interface Work extends ByteRange {
  readonly schema: string;
  readonly codec: CodecName;
  readonly sync: string;
  /** Those of the file's columns that are read, in the batch's order. */
  readonly positions: readonly number[];
}

const magic = "Obj\x01";
const syncBytes = 16;
const blockBytes = 2 ** 18;
const avroCodecs: Partial<Record<CodecName, string>> = {
  none: "null",
  deflate: "deflate",
  bzip2: "bzip2",
  snappy: "snappy",
  zstd: "zstandard",
};

function readHeader(input: Cursor): { metadata: Map<string, string>; sync: Buffer; dataStart: number } {
  if (input.take(4).toString("latin1") !== magic) throw new Damage("it is not an Avro container file");
  const metadata = new Map<string, string>();
  const text = (): string => input.take(input.zigzag()).toString();
  for (let count = input.zigzag(); count !== 0; count = input.zigzag()) {
    if (count < 0) input.zigzag();
    for (let left = Math.abs(count); left > 0; left--) metadata.set(text(), text());
  }
  return { metadata, sync: input.take(syncBytes), dataStart: input.at };
}

async function open(file: StoredFile, { defaulted = [] }: AvroFormat): Promise<Scanner<Work>> {
  const { metadata, sync, dataStart } = await parseAt(file, 0, readHeader);
  const [schema = "", codecName = "null"] = [metadata.get("avro.schema"), metadata.get("avro.codec")];
  const codec = codecNames.find((name) => avroCodecs[name] === codecName);
  if (!codec) throw notSupported(`the codec ${JSON.stringify(codecName)} of ${file.name}`);
  const columns = columnsOf(parseSchema(schema)).map(({ name, schema }) => heldColumn(name, typeOf(schema)));
  return {
    columns,
    locate(field) {
      const column = findColumn(field, columns, file.name);
      if (!column && defaulted.includes(field.name))
        throw schemaMismatch(file.name, `there is no column "${field.name}", and only a default of null is supported`);
      return sourceAmong(columns, column, field, file.name);
    },
    async plan(split, sources) {
      const common = { schema, codec, sync: sync.toString("hex"), positions: sources.map(({ position }) => position) };
      const runs = await cutAtMarkers(file, split, { marker: sync, shift: syncBytes, dataStart });
      return runs.map((run) => ({ work: { ...common, ...run }, bytes: run.end - run.start }));
    },
  };
}

function decompressBlock(codec: CodecName, stored: Buffer): Buffer {
  if (codec !== "snappy") return decompress(codec, stored, maxBlockBytes);
  const plain = decompress(codec, stored.subarray(0, -4), maxBlockBytes);
  if (library("@node-rs/crc32").crc32(plain) !== stored.readUInt32BE(stored.length - 4))
    throw new Damage("a block's checksum is wrong");
  return plain;
}

function appender({ codec = "snappy", sync }: AvroFormat, fields: readonly Field[]): Appender {
  const rowOf = (leaf: (type: DataType) => DataType): Extract<DataType, { kind: "record" }> => ({
    kind: "record",
    fields: fields.map(({ name, type }) => ({ name, type: withLeaves(type, leaf) })),
  });
  const carried = rowOf((leaf) => carriedType(hiveType(leaf)));
  const [schema, marker] = [JSON.stringify(schemaOf(rowOf(hiveType))), Buffer.from(present(sync), "hex")];
  return {
    blockBytes: 2 ** 22,
    select: (values) =>
      fields.map(({ type }, at) => carriedValue(present(values[at]), type, present(carried.fields[at]).type)),
    header() {
      const out = new Output();
      out.append(Buffer.from(magic));
      out.zigzag(2);
      for (const text of ["avro.schema", schema, "avro.codec", present(avroCodecs[codec])]) {
        out.zigzag(Buffer.byteLength(text));
        out.append(Buffer.from(text));
      }
      out.zigzag(0);
      out.append(marker);
      return out.written;
    },
    async encode(chunks) {
      const [compress, encodeRow] = [await compressorOf(codec), encoderOf(carried)];
      const [out, block] = [new Output(2 ** 20), new Output(2 * blockBytes)];
      let count = 0;
      const endBlock = (): void => {
        const stored = compress(block.written);
        out.zigzag(count);
        out.zigzag(stored.length + (codec === "snappy" ? 4 : 0));
        out.append(stored);
        if (codec === "snappy") out.int32(library("@node-rs/crc32").crc32(block.written));
        out.append(marker);
        count = block.length = 0;
      };
      for (const rows of chunks.map(rowsOf)) {
        for (let row = 0; row < rows.count; row++) {
          encodeRow(block, rows, row);
          count++;
          if (block.length >= blockBytes) endBlock();
        }
      }
      if (count > 0) endBlock();
      return { bytes: out.written };
    },
  };
}

export const avro: BlockFormat<AvroFormat, Work> = {
  title: "Avro",
  open,
  *decode({ work, path }, batch) {
    const fields = columnsOf(parseSchema(work.schema)).map(({ schema }, position) => {
      const column = batch.columns[work.positions.indexOf(position)];
      return { schema, column, read: column && readerOf(schema) };
    });
    const readRow = (input: Cursor): void => {
      for (const { schema, column, read } of fields) {
        if (read) read(input, column as Column);
        else skip(input, schema);
      }
    };
    for (const file = new FileCursor(path, work.start, work.end); !file.isDone; ) {
      const [count, stored] = [file.zigzag(), file.take(file.zigzag())];
      if (file.take(syncBytes).toString("hex") !== work.sync)
        throw new Damage("a block does not end with the file's marker");
      const input = new Cursor(decompressBlock(work.codec, stored));
      if (count < 0 || count > input.left + maxEmptyItems) throw new Damage("a block cannot hold its rows");
      for (let row = 0; row < count; row++) {
        const start = input.at;
        readRow(input);
        if (batch.endRow(input.at - start)) yield;
      }
      if (!input.isDone) throw new Damage("a block has more bytes than its rows");
    }
  },
  appender,
};
