import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../volume/testing/folders.ts";
import { skimPlainRows } from "./skim.ts";

test.each(["\n", "\r\n"])(
  "skimming rows that end in %j stops at a row's start, before the first odd one",
  async (end) => {
    const [path, row, rows] = [join(temporaryFolder(), "a"), `${"é,".repeat(30)}${end}`, 40_000];
    const [plain, width] = [Buffer.from(row.repeat(rows)), Buffer.byteLength(row)];
    const skim = (bytes) => {
      writeFileSync(path, bytes);
      return skimPlainRows({ path, syntax: { quoting: true } }, 0, bytes.length);
    };
    expect(await skim(plain)).toEqual({ end: plain.length, lineBreak: end });

    const odd = fc.constantFrom(`a"b${end}`, end, `a\rb${end}`, end === "\n" ? "a\r\n" : "a\n", `\xff${end}`);
    const property = fc.asyncProperty(fc.integer({ min: 1, max: rows }), odd, async (before, text) => {
      const at = before * width;
      const skimmed = await skim(
        Buffer.concat([plain.subarray(0, at), Buffer.from(text, "latin1"), plain.subarray(at)]),
      );
      expect([skimmed.end % width, skimmed.end <= at, at - skimmed.end <= 2 ** 19]).toEqual([0, true, true]);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  },
);
