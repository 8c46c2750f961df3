import { expect, test } from "vitest";
import { mentioning } from "./mentions.ts";

const mentions = mentioning(["O'Neil@x.test", "7"], ["people"]);

test.each([
  [true, { script: { script: "INSERT INTO People VALUES ('o''neil@x.test')" } }],
  [true, { script: { script: "DELETE FROM people WHERE id = $1", arguments: [{ value: "7" }] } }],
  [true, { plan: { table: "people", files: [{ virtualValues: ["7"] }] } }],
  [true, { plan: { table: "people" }, events: [{ message: "saw 7", fromScript: true }] }],
  [false, { plan: { table: "people", sql: "LIMIT 7" }, events: [{ message: "attempt 7 was lost" }] }],
  [false, { script: { script: "SELECT 77, 'o''neil@y.test' FROM people" } }],
  [false, { script: { script: "SELECT 7 FROM people_counts" } }],
])("%s for %j", (expected, record) => {
  expect(mentions(record)).toBe(expected);
});
