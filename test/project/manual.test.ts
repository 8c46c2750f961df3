import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { openEngine } from "../testing/engine.ts";

const checkout = join(import.meta.dirname, "../..");
const pages = ["README.md", ...readdirSync(join(checkout, "docs")).map((name) => `docs/${name}`)];
const textOf = (page: string) => readFileSync(join(checkout, page), "utf8");

const examples = pages.flatMap((page) =>
  [...textOf(page).matchAll(/^```(u?sql)\n(.*?)^```/gms)].map(([, language, text]) => ({ page, language, text })),
);

test.each(examples)("an example in $page runs", async ({ page, language, text }) => {
  const engine = await openEngine(
    temporaryFolder({
      "sales.csv": "shop,amount\nnorth,12.50\n",
      "raw/zones.tbl": "1|north|\n",
      "rides/2027/01/02/a.csv": "rider,km\nann,1.5\n",
    }),
  );
  for (const job of parseJobs({ name: page, text }, language === "sql" ? "sql" : "scope")) {
    expect((await engine.run(job)).state).toBe("Succeeded");
  }
});

test.each(pages)("the links of %s lead to files", (page) => {
  const targets = [...textOf(page).matchAll(/\]\(([\w./-]+)(?:#[\w-]+)?\)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(checkout, dirname(page), target)))).toEqual([]);
});
