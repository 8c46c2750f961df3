import fc from "fast-check";
import { expect, test } from "vitest";
import { copiedRow } from "#lib/session/wire.ts";
import { types } from "#lib/types/data-type.ts";
import { copiedRows } from "./copy.ts";
import { binaryHeader, lineWriter } from "./copy-formats.ts";
import { Message } from "./messages.ts";

const fields = ["a", "b"].map((name) => ({ name, type: types.text, nullable: true }));
const csv = { format: "csv", delimiter: ",", nullText: "", quote: '"', escape: '"', header: false };
const layouts = [
  csv,
  { ...csv, escape: "\\", nullText: "N" },
  { ...csv, format: "text", delimiter: "\t", nullText: "\\N" },
];

async function copied(bytes: Buffer, layout, step = 2 ** 16) {
  let at = 0;
  const next = async () => {
    at += step;
    return new Message(at - step < bytes.length ? "d" : "c", bytes.subarray(at - step, at));
  };
  const parts = [];
  for await (const part of copiedRows(next, layout, fields)) parts.push(part);
  return Buffer.concat(parts).toString();
}

const awkward = fc.string({ unit: fc.constantFrom(...'N.,"\\\t\r\né😀 1') });

test("what is copied out is copied in again", () => {
  const rows = fc.array(fc.tuple(fc.option(awkward), fc.option(awkward)));
  const property = fc.asyncProperty(rows, fc.constantFrom(...layouts), async (all, layout) => {
    expect(await copied(Buffer.from(all.map(lineWriter(layout)).join("")), layout, 3)).toBe(
      all.map(copiedRow).join(""),
    );
  });
  return fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(layouts)("rows may cross batches, and end with CRLF or with nothing ($format)", async (layout) => {
  const rows = [['"\r\n\\'.repeat(250_000), "x"], ...Array.from({ length: 20_000 }, (_, at) => [`é${at}`, null])];
  const text = rows.map((row) => lineWriter(layout)(row).slice(0, -1)).join("\r\n");
  expect((await copied(Buffer.from(text), layout)) === rows.map(copiedRow).join("")).toBe(true);
});

test("damaged rows are refused by their number", async () => {
  await expect(copied(Buffer.from('a,b\n"c,d\n'), csv)).rejects.toThrow("row 2: it has a quote that is never closed");
  await expect(copied(Buffer.from("a,b\né,d\n", "latin1"), csv)).rejects.toThrow("row 2: it is not UTF-8");
  const noise = fc.uint8Array({ max: 3 }).map((bytes) => Buffer.concat([binaryHeader, Buffer.from([0, 2]), bytes]));
  const property = fc.asyncProperty(noise, (bytes) =>
    copied(bytes, { ...csv, format: "binary" })
      .then(
        (text) => expect(text).toMatch(/^0,/),
        (error) => expect(error.fault).toBe("user"),
      )
      .then(() => true),
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
