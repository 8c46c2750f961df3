import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOfBlock, decodeBlocks, encodeBlocks } from "./blocks.ts";
import { joinPieces, slicePieces } from "./layout.ts";

const settings = { seed: 1, numRuns: 200 };

/** Runs that compress and runs that do not, up to a few blocks in all. */
const contents = fc
  .array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 300 }), fc.constantFrom(1, 300, 200_000)), {
    minLength: 1,
    maxLength: 5,
  })
  .map((runs) => runs.map(([pattern, length]) => Buffer.alloc(length, pattern)));

async function decoded(extent, encoded, chunkBytes, start = 0, end = Infinity) {
  const chunks = Array.from({ length: Math.ceil(encoded.length / chunkBytes) }, (_, at) =>
    encoded.subarray(at * chunkBytes, (at + 1) * chunkBytes),
  );
  const parts = [];
  for await (const block of decodeBlocks(extent, chunks)) parts.push(...bytesOfBlock(block, start, end));
  return Buffer.concat(parts);
}

test("any range comes back, however the blocks arrive", async () => {
  const property = fc.asyncProperty(
    contents,
    fc.constantFrom(19, 4096, 2 ** 20),
    fc.nat(),
    fc.nat(),
    async (chunks, chunkBytes, a, b) => {
      const whole = Buffer.concat(chunks);
      const [start, end] = [a % whole.length, b % (whole.length + 1)].sort((x, y) => x - y);
      const found = await decoded("e", encodeBlocks("e", 70, chunks), chunkBytes, 70 + start, 70 + end);
      expect(found.equals(whole.subarray(start, end))).toBe(true);
    },
  );
  await fc.assert(property, settings);
});

test("any flipped bit, and another extent's name, is noticed", async () => {
  const property = fc.asyncProperty(contents, fc.nat(), fc.boolean(), async (chunks, bit, inHeader) => {
    const encoded = encodeBlocks("e", 0, chunks);
    await expect(decoded("f", encoded, 4096)).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    encoded[(bit >> 3) % (inHeader ? 20 : encoded.length)] ^= 1 << (bit & 7);
    await expect(decoded("e", encoded, 4096)).rejects.toMatchObject({ code: "STORE_DAMAGED" });
  });
  await fc.assert(property, settings);
});

test("a block of format version 1 stays readable", async () => {
  const stored = Buffer.from(
    "050000000500000000000000000000005f09fe07706c61696e0a0000006400000005000000000001000190ef2d64046162fe0200860200",
    "hex",
  );
  expect(String(await decoded("e", stored, 7))).toBe(`plain${"ab".repeat(50)}`);
});

test("pieces are sliced, and joined where they continue one another", () => {
  const pieces = [
    { extent: "a", start: 5, length: 10 },
    { extent: "b", start: 0, length: 10 },
  ];
  const [head, tail] = [slicePieces(pieces, 0, 3), slicePieces(pieces, 3, 99)];
  expect([head, tail[0]]).toEqual([[{ extent: "a", start: 5, length: 3 }], { extent: "a", start: 8, length: 7 }]);
  expect([joinPieces(head, tail), joinPieces(head, head).length]).toEqual([pieces, 2]);
});
