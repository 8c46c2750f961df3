// The chart's dashboards and alerts as files. e2e/kubernetes/monitoring.test.ts runs their queries.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { dashboards } from "../../charts/orrery/monitoring/source/dashboards.ts";
import { dashboardJson } from "../../charts/orrery/monitoring/source/grafana.ts";

const checkout = join(import.meta.dirname, "../..");
const folder = join(checkout, "charts/orrery/monitoring");
const alerts = parse(readFileSync(join(folder, "alerts.yaml"), "utf8"));
const manual = readFileSync(join(checkout, "docs/monitoring.md"), "utf8");
const matches = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();

test.each(Object.entries(dashboards))("dashboards/%s.json is what its source describes", (name, dashboard) => {
  const [path, json] = [join(folder, "dashboards", `${name}.json`), JSON.stringify(dashboardJson(name, dashboard))];
  if (process.env.UPDATE) {
    writeFileSync(path, json);
    execFileSync(join(checkout, "node_modules/.bin/biome"), ["format", "--write", path], { cwd: checkout });
  }
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual(JSON.parse(json));
});

test("the manual says what to do about every alert", () => {
  expect(matches(manual, /^\| `(Orrery\w+)` +\|.+\|.+\|$/gm)).toEqual(alerts.map(({ alert }) => alert).sort());
});

test("the manual lists the metrics that the services declare, and the queries use no others", () => {
  const sources = ["lib", "services"].flatMap((top) =>
    readdirSync(join(checkout, top), { recursive: true })
      .filter((path) => /(?<!\.test)\.ts$/.test(path))
      .map((path) => readFileSync(join(checkout, top, path), "utf8")),
  );
  const measuring = sources.filter((text) => /prom-client|\/metrics\.ts"/.test(text));
  const declared = matches(measuring.join(), /"(orrery_\w+)"/g);
  expect(matches(manual, /^\| `(orrery_\w+)/gm)).toEqual(declared);
  const used = matches(JSON.stringify([dashboards, alerts]), /(orrery_\w+?)(?:_bucket|_count)?\{/g);
  expect(declared).toEqual(expect.arrayContaining(used));
});
