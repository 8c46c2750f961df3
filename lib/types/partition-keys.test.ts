import { expect, test } from "vitest";
import { decimal, types } from "./data-type.ts";
import { kernelType } from "./forms.ts";
import { bucketSql, hashVersion, rangeKeySql } from "./partition-keys.ts";
import { useKernel } from "./testing/kernel.ts";

const query = useKernel();

async function places(keys) {
  const typed = keys.map(([text, type]) => ({
    sql: `CAST(${text === null ? "NULL" : `'${text}'`} AS ${kernelType(type)})`,
    type,
  }));
  const items = [...typed.map((key) => [key]), typed.slice(0, 2)].map(
    (some) => `${bucketSql(some, 1_000_003)} || ' ' || hex(${rangeKeySql(some)})`,
  );
  return (await query(`SELECT ${items.join(", ")}`))[0];
}

test("stored rows are where this version put them: if a new kernel fails this, raise the version", async () => {
  const found = await places([
    ["-1", types.int64],
    ["a text of more than twelve bytes, é", types.text],
    [null, types.int32],
    ["18446744073709551615", types.uint64],
    ["-1.5", types.float64],
    ["-1.50", decimal(9, 2)],
    ["true", types.boolean],
    ["ab", types.bytes],
    ["2024-02-29", types.date],
    ["10:00:01", types.time],
    ["2024-02-29 10:00:01", types.timestamp],
    ["2024-02-29 10:00:01+00", types.timestamptz],
    ["80000000-0000-0000-0000-000000000001", types.uuid],
  ]);
  expect([hashVersion, ...found]).toMatchInlineSnapshot(`
    [
      1,
      "667830 017FFFFFFFFFFFFFFF0100",
      "595965 01622175667975217067216E707366217569626F217578666D776621637A7566742D21C4AA000100",
      "973671 020100",
      "667830 01FFFFFFFFFFFFFFFF0100",
      "686168 014007FFFFFFFFFFFF0100",
      "528174 017FFFFFFFFFFFFFFFFFFFFFFFFFFFFF6A0100",
      "611781 01010100",
      "702401 016162000100",
      "651580 0180004D460100",
      "750591 018000000861D3AA400100",
      "818585 01800612825297EA400100",
      "818585 01800612825297EA400100",
      "611781 01800000000000000000000000000000010100",
      "632436 017FFFFFFFFFFFFFFF01622175667975217067216E707366217569626F217578666D776621637A7566742D21C4AA000100",
    ]
  `);
});

test.each([
  [
    ["-1", types.int8],
    ["-1", types.int64],
  ],
  [
    ["200", types.uint8],
    ["200", types.int32],
  ],
  [
    ["-0.0", types.float32],
    ["0", types.float64],
  ],
  [
    ["-nan", types.float32],
    ["nan", types.float64],
  ],
  [
    ["-1.5", decimal(4, 2)],
    ["-1.5", decimal(30, 2)],
  ],
])("%j lies with %j", async (a, b) => {
  const [first, second] = await places([a, b]);
  expect(first).toBe(second);
});
