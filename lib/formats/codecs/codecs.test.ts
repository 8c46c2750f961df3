import { deflateSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { types } from "../../types/data-type.ts";
import { Damage } from "../blocks/bytes.ts";
import { field, scanOf, useFolder } from "../testing/folder.ts";
import { compressorOf, decompress } from "./codecs.ts";
import { decompressHadoop, hadoopCompressorOf } from "./hadoop.ts";
import { library } from "./libraries.ts";

const folder = useFolder();
const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const lines = Buffer.from('{"a":1}\n'.repeat(40));
/** Eight literals, a copy of 312 bytes from 8 back, and the end. */
const lzo = Buffer.concat([hex("19"), lines.subarray(0, 8), hex("20 00 18 1c00 110000")]);
const lengths = hex("00000140 00000011");

async function countIn(name: string, bytes: Buffer) {
  const scan = scanOf({ kind: "json" }, [field("a", types.int32)], [await folder.put(name, bytes)]);
  return (await folder.read(scan, 2)).length;
}

test.each([
  ["a.lzo_deflate", Buffer.concat([lengths, lzo]), 40],
  [
    "a.lzo",
    Buffer.concat([
      hex("894c5a4f000d0a1a0a 1040 20a0 0940 01 05 03000000"),
      Buffer.alloc(17),
      lengths,
      lzo,
      hex("00000000"),
    ]),
    40,
  ],
  [
    "a.lz4",
    Buffer.concat(
      [lines, lines].map((bytes) => library("lz4-napi").compressFrameSync(bytes, { contentChecksum: true })),
    ),
    80,
  ],
  ["a.deflate", Buffer.concat([deflateSync(lines), deflateSync(lines)]), 80],
])("%s is read whole, and refused when it is cut short", async (name, bytes, rows) => {
  expect(await countIn(`/${name}`, bytes)).toBe(rows);
  expect(await folder.failure(countIn(`/cut-${name}`, bytes.subarray(0, -2)))).toContain("DAMAGED_FILE");
});

test.each(["gzip", "deflate", "bzip2", "snappy", "zstd", "lz4", "lzo"])(
  "damaged %s data gives bytes or says so",
  async (codec) => {
    const whole =
      codec === "lzo" ? Buffer.concat([lengths, lzo]) : Buffer.from((await hadoopCompressorOf(codec))(lines));
    expect(decompressHadoop(codec, whole)).toEqual(lines);
    for (let end = 1; end < whole.length; end++)
      expect(() => decompressHadoop(codec, whole.subarray(0, end))).toThrow(Damage);
    const property = fc.property(fc.nat(whole.length - 1), fc.nat(255), (at, byte) => {
      try {
        decompressHadoop(codec, Buffer.from(whole).fill(byte, at, at + 1), 1000);
      } catch (error) {
        if (!(error instanceof Damage)) throw error;
      }
    });
    fc.assert(property, { seed: 6, numRuns: 100 });
  },
);

test.each(["gzip", "deflate", "bzip2", "snappy", "zstd", "lz4"])(
  "%s does not unpack more than a block may hold",
  async (codec) => {
    const packed = (await compressorOf(codec))(Buffer.alloc(100_000));
    const bomb = codec === "zstd" ? Buffer.concat(Array(1000).fill(packed)) : packed;
    expect(() => decompress(codec, bomb, 1000)).toThrow(Damage);
  },
);
