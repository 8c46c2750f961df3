import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { outcome } from "./testing/expressions.ts";

const query = useKernel();

describe.each(["sql", "scope"])("%s", (dialect) => {
  const path = new URL(`testdata/${dialect}.txt`, import.meta.url).pathname;

  test("expressions give the values in their file", async () => {
    const lines = [];
    for (const line of readFileSync(path, "utf8").split("\n")) {
      const [text] = line.split(" => ");
      lines.push(/^(?:#|$)/.test(line) ? line : `${text} => ${await outcome(query, dialect, text)}`);
    }
    await expect(lines.join("\n")).toMatchFileSnapshot(path);
  });
});
