import fc from "fast-check";
import { expect, test } from "vitest";
import { leastDecodedRows, slabsOf } from "./slabs.ts";

test("slabs tile a file, and end where its row groups do", () => {
  const groups = fc.array(fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 3_000_000 })), { maxLength: 60 });
  const property = fc.property(groups, (rowGroups) => {
    let rows = 0;
    const ends = rowGroups.map((count) => {
      rows += count;
      return rows;
    });
    const slabs = slabsOf({ rows, rowGroups, columns: [] });
    expect([...slabs.map(({ from }) => from), rows < leastDecodedRows ? 0 : rows]).toEqual([
      0,
      ...slabs.map(({ to }) => to),
    ]);
    for (const { from, to } of slabs)
      expect([ends.includes(to), from < to, to - from < 2 ** 23 + 3_000_000]).toEqual([true, true, true]);
  });
  fc.assert(property, { seed: 1 });
});
