// The Data, Jobs and Cluster pages, on one cluster.
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { startCluster } from "#test/cluster/testing/cluster.ts";
import { endlessQuery, newTenant, numbers } from "#test/testing/tenant.ts";
import { look, openConsole } from "./testing/browser.ts";
import { expectNoMarkup, hostile, quoted } from "./testing/hostile.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster(["--workers", "1"]);
  return () => cluster.stop();
});

const run = async (client, request) => client.jobs.wait((await client.jobs.submit(request)).id);
const link = (within, name) => within.getByRole("link", { name, exact: true });
const cell = (within, name) => within.getByRole("cell", { name, exact: true }).first();
const openTab = (page, name) => link(page.getByLabel("Views"), name).click();
const elementCount = (page) => page.locator("main *").count();

describe("data", () => {
  test("a file is uploaded, previewed, replaced only with consent, and downloaded", async () => {
    const tenant = await newTenant(cluster);
    const page = await openConsole(tenant, "/data");
    await page.getByText("This folder is empty").waitFor();
    const upload = async (text) => {
      const [chooser] = await Promise.all([
        page.waitForEvent("filechooser"),
        page.getByRole("button", { name: "Upload" }).click(),
      ]);
      await chooser.setFiles({ name: "sales.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
    };
    const [first, second] = ["shop,amount\nnorth,12\n", "shop,amount\nsouth,7\n"];
    await upload(first);
    await link(page, "sales.csv").waitFor();
    await upload(second);
    await page.getByRole("dialog", { name: "Replace /sales.csv?" }).waitFor();
    await page.keyboard.press("Escape");
    await page.getByText("Uploaded 0 files, and kept 1 old one.").waitFor();
    expect(await tenant.client.files.readText("/sales.csv")).toBe(first);
    await upload(second);
    await page.getByRole("button", { name: "Replace" }).click();
    await page.getByText("Uploaded 1 file.").waitFor();

    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["only some words"], "notes.md"));
      return transfer;
    });
    await page.dispatchEvent("main", "drop", { dataTransfer });
    await link(page, "notes.md").waitFor();
    await look(page, "folder");
    await link(page, "notes.md").click();
    await page.getByText("only some words").waitFor();
    await link(page.getByRole("heading"), "Files").click();

    await link(page, "sales.csv").click();
    await cell(page, "south").waitFor();
    await look(page, "preview");
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download" }).click(),
    ]);
    expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual(["sales.csv", second]);
    await openTab(page, "Schema");
    await page.getByRole("row", { name: /amount (bigint|integer)/ }).waitFor();
    await openTab(page, "Extents");
    await page.getByRole("row", { name: /20 B healthy (extent-node-\d ?){3}/ }).waitFor();
    await look(page, "extents");
  });

  test("hostile names and cells stay text, in files, tables, views, scripts and errors", async () => {
    const tenant = await newTenant(cluster);
    const [path, table] = [`/${hostile}/${hostile}.csv`, `${quoted(`s${hostile}`, '"')}.${quoted(hostile, '"')}`];
    await tenant.client.files.write(path, `${quoted(hostile, '"')}\n${quoted(`1${hostile}`, '"')}\n`);
    const script = `CREATE SCHEMA ${quoted(`s${hostile}`, '"')};
      CREATE TABLE ${table} AS SELECT * FROM ${quoted(path, "'")};
      CREATE VIEW ${quoted(`v${hostile}`, '"')} AS SELECT * FROM ${table};
      SELECT CAST(${quoted(hostile, '"')} AS int) FROM ${table}`;
    const job = await run(tenant.client, { name: hostile, script });
    expect([job.state, job.statements]).toEqual(["Failed", 3]);

    const page = await openConsole(tenant, "/data");
    const expectRows = async () => {
      await cell(page, `1${hostile}`).waitFor();
      await page.getByRole("button", { name: hostile, exact: true }).waitFor();
      await expectNoMarkup(page);
    };
    await link(page, hostile).click();
    await link(page, `${hostile}.csv`).click();
    await expectRows();
    await link(page, "Query it").click();
    await page.getByText(quoted(path, "'")).first().waitFor();

    await page.goBack();
    await link(page, "Tables and views").click();
    await link(page, `v${hostile}`).click();
    await expectRows();
    await page.goBack();
    await link(page, `master.s${hostile}.${hostile}`).click();
    await expectRows();
    await look(page, "hostile-table");
    await openTab(page, "Extents");
    await cell(page, "healthy").waitFor();
    await openTab(page, "Jobs");
    await link(page.getByLabel("Written by"), hostile).click();

    expect(await page.getByRole("alert").innerText()).toContain(`1${hostile}`);
    await page.getByLabel("Statement", { exact: true }).selectOption("2");
    await page.getByTitle(path, { exact: true }).waitFor();
    for (const tab of ["Graph", "Plan", "Script", "Data", "Logs"]) {
      await openTab(page, tab);
      await page.locator("main > .tabs ~ *", { hasText: "&a=b#+;--" }).last().waitFor();
      await expectNoMarkup(page);
      await look(page, `hostile-${tab}`);
    }
  });
});

describe("jobs", () => {
  test("one is watched and cancelled, and the one that was queued behind it runs to its end", async () => {
    const tenant = await newTenant(cluster);
    await new OrreryClient(cluster).vcs.set(tenant.vc, { tokens: 1, storageQuota: "1Mi" });
    await tenant.client.files.write("/n.csv", numbers(5000));
    const page = await openConsole(tenant, "/jobs");
    await page.getByText("No job has run yet").waitFor();
    await tenant.client.jobs.submit({ name: "endless", script: endlessQuery });
    await link(page, "endless").click();
    await page.locator(".stage.running").waitFor();
    await look(page, "running");

    const script = "CREATE TABLE t AS SELECT n % 10 AS digit, count(*) FROM 'n.csv' GROUP BY 1";
    await tenant.client.jobs.submit({ name: "patient", script, partitions: 2 });
    const other = await openConsole(tenant, "/cluster");
    await other.getByRole("row", { name: /patient Queued .*runs 1 job at once/ }).waitFor();
    await other.getByRole("img", { name: /At most 1 in use/ }).waitFor();
    await other.getByText("of 1 MB").waitFor();
    expect(await other.getByRole("heading", { level: 2 }).allInnerTexts()).toEqual([tenant.vc]);
    await look(other, "cluster");
    await link(other, "patient").click();
    await other.getByText("It has no plan yet").waitFor();

    await page.getByRole("button", { name: "Cancel the job" }).click();
    await page.getByRole("heading", { name: "endless Cancelled" }).waitFor();
    await other.getByRole("heading", { name: "patient Succeeded" }).waitFor();
    await other.getByText(/^20 rows · [\d.]+ K?B$/).waitFor();
    await link(other, "t").click();
    await other.getByText("10 rows").waitFor();
  });

  test("a failed one is found by its error, and shows the line of its module", async () => {
    const tenant = await newTenant(cluster);
    await tenant.client.files.write("/n.csv", numbers(10));
    const faulty = '  if (n === 7) throw new Error("unlucky number");';
    const files = { "luck.ts": `export function luck(n: number): number {\n${faulty}\n  return n;\n}\n` };
    const script = "REFERENCE MODULE './luck.ts';\nCREATE TABLE t AS SELECT luck(n) FROM 'n.csv'";
    const { id } = await run(tenant.client, { name: "lucky.sql", script, files });
    await run(tenant.client, { name: "sound.sql", script: "SELECT 1" });

    const page = await openConsole(tenant, "/jobs");
    await link(page, "sound.sql").waitFor();
    await page.getByLabel("Search the jobs").fill("unlucky");
    await page.getByText("1 job", { exact: true }).waitFor();
    await link(page, "lucky.sql").press("Enter");
    await page.locator(".stage.failed").waitFor();
    expect(await page.getByRole("alert").innerText()).toContain(`orrery job debug ${id}`);
    await link(page, "Show line 2 of luck.ts").press("Enter");
    expect(await page.locator(".faulty").textContent()).toBe(faulty);
    await look(page, "failed");
    await page.getByRole("link", { name: /^Vertex 0 of stage/ }).click();
    await page.getByRole("row", { name: /failed .*unlucky number/ }).waitFor();
  });

  test("a skewed one names its key, and leads to the vertex that got it", async () => {
    const tenant = await newTenant(cluster);
    const rows = Array.from({ length: 40_000 }, (_, n) => `${n % 10 ? "anonymous" : `u${n}`},${n}`);
    await tenant.client.files.write("/visits.csv", `visitor,n\n${rows.join("\n")}\n`);
    const script = "CREATE TABLE t AS SELECT *, rank() OVER (PARTITION BY visitor ORDER BY n) FROM 'visits.csv'";
    const { id } = await run(tenant.client, { script, partitions: 4 });

    const page = await openConsole(tenant, `/jobs/${id}`);
    const finding = page.getByLabel("Findings").getByRole("listitem").filter({ hasText: "skew" });
    expect(await finding.innerText()).toMatch(/visitor.*anonymous/s);
    await link(finding, "Show the stage").click();
    await page.getByLabel("The chosen stage").getByText("hash by visitor").waitFor();
    await page.locator(".stage", { hasText: "window" }).press("Enter");
    await page.getByRole("row", { name: /^Rows out .* 3[67](\.\d)?K$/ }).waitFor();
    await look(page, "skewed");
    await link(page, "Attempts").click();
    await page.getByRole("row", { name: /window \d succeeded .* 3[67],\d{3}$/ }).waitFor();
    await look(page, "timeline");
  });

  // Running so many would take minutes, so the answers about one real job are multiplied on their way to the page.
  test("10,000 jobs and 10,000 attempts take a few hundred elements, and the last can be reached", async () => {
    const tenant = await newTenant(cluster);
    await tenant.client.files.write("/n.csv", numbers(10));
    const { id } = await run(tenant.client, { script: "CREATE TABLE t AS SELECT * FROM 'n.csv'" });
    const [record, { jobs }] = [await tenant.client.jobs.record(id), await tenant.client.jobs.search({})];
    const many = (make) => Array.from({ length: 10_000 }, (_, at) => make(at));
    const history = many((at) => ({ ...jobs[0], name: `job ${at}` }));
    const [trace] = record.statements;
    trace.attempts = many((at) => {
      const started = trace.started + 20_000 * Math.floor(at / 100);
      return { ...trace.attempts[0], attempt: at, vertex: at, worker: `w${at}`, started, ended: started + 10_000 - at };
    });

    const page = await openConsole(tenant, "/data");
    await page.route(/\/v1\/history/, (route) => {
      const [offset, limit] = ["offset", "limit"].map((name) =>
        Number(new URL(route.request().url()).searchParams.get(name)),
      );
      return route.fulfill({ json: { total: history.length, jobs: history.slice(offset, offset + limit) } });
    });
    await page.route(/\/record/, (route) => route.fulfill({ json: record }));
    await link(page, "Jobs").click();
    await link(page, "job 0").waitFor();
    await page.locator(".windowed").press("End");
    await link(page, "job 9999").waitFor();
    expect(await elementCount(page)).toBeLessThan(1000);
    await link(page, "job 9999").click();
    await openTab(page, "Timeline");
    await cell(page, "w0").waitFor();
    await page.locator(".windowed").press("End");
    await cell(page, "w9999").waitFor();
    expect(await elementCount(page)).toBeLessThan(1000);
    await look(page, "many-attempts");
  });
});

test("the operator sees every virtual cluster, and the nodes", async () => {
  const [one, two] = [await newTenant(cluster), await newTenant(cluster)];
  const page = await openConsole(cluster, "/cluster");
  for (const { vc } of [one, two]) await page.getByRole("heading", { name: vc }).waitFor();
  await link(page, "Nodes").click();
  await page.getByRole("row", { name: /extent-node-1 live/ }).waitFor();
  await look(page, "nodes");
  const load = await fetch(`${cluster.server}/v1/load`, { headers: { authorization: `Bearer ${one.token}` } });
  expect((await load.json()).vcs.map(({ name }) => name)).toEqual([one.vc]);
});
