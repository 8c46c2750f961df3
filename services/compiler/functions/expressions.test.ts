import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { outcome } from "./testing/expressions.ts";

const query = useKernel();

// C#'s lambdas and SQL's named arguments have arrows of their own.
describe.each([
  ["sql", "sql", " => "],
  ["sql-values", "sql", " ⇒ "],
  ["sql-numbers", "sql", " ⇒ "],
  ["scope", "scope", " => "],
  ["csharp", "scope", " ⇒ "],
  ["csharp-rules", "scope", " ⇒ "],
])("%s", (file, dialect, arrow) => {
  const path = new URL(`testdata/${file}.txt`, import.meta.url).pathname;

  test("expressions give the values in their file", async () => {
    const lines = [];
    let zone = "UTC";
    for (const line of readFileSync(path, "utf8").split("\n")) {
      const [text] = line.split(arrow);
      zone = /^# In the zone (.*)/.exec(line)?.[1] ?? zone;
      lines.push(/^(?:#|$)/.test(line) ? line : `${text}${arrow}${await outcome(query, dialect, text, zone)}`);
    }
    await expect(lines.join("\n")).toMatchFileSnapshot(path);
  });
});

// The kernel's time doubles with each lambda inside another, so these end only if they do not nest.
test.each([
  ["statements", `new[] {1}.Sum(n => { ${"if (n < 0) return 0; n++; ".repeat(40)} return n; })`, "41"],
  ["?.", `"a"${"?.ToUpper()".repeat(40)}`, "A"],
  ["methods", `new[] {1}${".Except(new[] {2}).Zip(new[] {1}, (a, b) => a * b)".repeat(20)}`, "{1}"],
  ["lambdas", `${"new[] {1}.Sum(n => ".repeat(40)}n${")".repeat(40)}`, expect.stringMatching(/^!LIMIT_EXCEEDED/)],
])("a long run of %s is computed or refused", async (_, text, expected) => {
  expect(await outcome(query, "scope", text)).toEqual(expected);
});
