import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { outcome } from "./testing/expressions.ts";

const query = useKernel();

// C#'s lambdas have arrows of their own.
describe.each([
  ["sql", "sql", " => "],
  ["scope", "scope", " => "],
  ["csharp", "scope", " ⇒ "],
  ["csharp-rules", "scope", " ⇒ "],
])("%s", (file, dialect, arrow) => {
  const path = new URL(`testdata/${file}.txt`, import.meta.url).pathname;

  test("expressions give the values in their file", async () => {
    const lines = [];
    for (const line of readFileSync(path, "utf8").split("\n")) {
      const [text] = line.split(arrow);
      lines.push(/^(?:#|$)/.test(line) ? line : `${text}${arrow}${await outcome(query, dialect, text)}`);
    }
    await expect(lines.join("\n")).toMatchFileSnapshot(path);
  });
});
