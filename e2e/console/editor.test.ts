import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { startCluster } from "#test/cluster/testing/cluster.ts";
import { newTenant } from "#test/testing/tenant.ts";
import { look, openConsole } from "./testing/browser.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster(["--workers", "1"]);
  return () => cluster.stop();
});

async function startUi() {
  const args = [cluster.program, "ui", "--port", "0", "--root", temporaryFolder()];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(async () => {
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([0, null]);
  });
  const link = new URL((await once(createInterface(child.stdout), "line"))[0]);
  return { server: link.origin, token: link.hash.replace("#token=", "") };
}

const places = {
  "a cluster": async () => ({ server: cluster.server, token: (await newTenant(cluster, "writer")).token }),
  "a folder": startUi,
};

async function write(page, script: string) {
  await page.getByRole("textbox", { name: "Script" }).focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(script);
}

async function run(page, script: string) {
  await write(page, script);
  await page.keyboard.press("Control+Enter");
}

const patiently = { timeout: 60_000 };
const cellsOf = (page) => page.getByRole("table", { name: "Rows" }).locator("td").allTextContents();

describe.each(Object.entries(places))("over %s", (place, open) => {
  const lookAt = (page, name: string) => (place === "a cluster" ? look(page, name) : undefined);

  test("a query is written with the compiler's help, run, drawn and cancelled", async () => {
    const page = await openConsole(await open());
    await page.getByText("Nothing has run yet").waitFor();
    await lookAt(page, "editor-empty");
    await run(
      page,
      "CREATE TABLE orders AS SELECT n AS id, 'shop ' || n % 7 AS shop, n * 7919 % 1000 / 10.0 AS amount\nFROM generate_series(1, 100000) n",
    );
    await page.getByText(/^Done in/).waitFor();

    await write(page, "SELECT shop, sum(amuont) AS total\nFROM orders GROUP BY shop");
    await page.locator(".cm-lintRange-error", { hasText: "amuont" }).hover();
    await page.getByText('did you mean "amount"').waitFor();
    await page.keyboard.press("Control+Enter");
    await page.getByRole("alert").getByText("UNKNOWN_NAME").waitFor();
    await lookAt(page, "editor-error");

    await write(page, "SELECT id, shop, amount FROM orders ORDER BY id, ");
    await page.keyboard.type("amo");
    await page.getByRole("option", { name: /^amount/ }).click();
    expect(await page.getByRole("textbox", { name: "Script" }).innerText()).toMatch(/id, amount$/);
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByText("100,000 rows").waitFor();
    await lookAt(page, "editor-rows");
    await page.locator(".grid").press("End");
    await expect.poll(async () => (await cellsOf(page)).at(-3), patiently).toBe("100000");
    expect((await cellsOf(page)).length).toBeLessThan(300);
    await page.getByRole("button", { name: "id", exact: true }).dblclick();
    await expect.poll(async () => (await cellsOf(page)).at(-3), patiently).toBe("1");

    await page.getByRole("button", { name: "Parameters" }).click();
    await page.getByLabel("a name=value").fill("least=99");
    await run(
      page,
      "SELECT shop, sum(amount) AS total, count(*) AS orders\nFROM orders WHERE id < :least -- the first days\nGROUP BY shop ORDER BY shop",
    );
    await page.getByText("7 rows").waitFor();
    await page.getByRole("button", { name: "Chart" }).click();
    await expect
      .poll(() => page.getByRole("img", { name: "total by shop" }).locator("rect").count(), patiently)
      .toBe(7);
    await lookAt(page, "editor-chart");

    await run(page, "SELECT count(*) FROM generate_series(:least, 10000000000000) n WHERE n % 7 = 8");
    await page.getByRole("button", { name: "Cancel" }).click();
    await page.getByRole("alert").getByText("CANCELLED").waitFor();
  });

  test("hostile names and cells stay text, on the page and in a spreadsheet", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const script = `SELECT cell AS "${markup}", -1 AS "=1+1" FROM (VALUES ('${markup}'), ('=cmd()'), (' @a;-2'), (''), (NULL)) t (cell)`;
    const page = await openConsole(await open(), `/editor?${new URLSearchParams({ script })}`);
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByRole("button", { name: markup }).waitFor();
    expect((await cellsOf(page)).filter((cell) => cell !== "-1")).toEqual([markup, "=cmd()", " @a;-2", "", "null"]);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download CSV" }).click(),
    ]);
    const path = join(temporaryFolder(), "rows.csv");
    await download.saveAs(path);
    const lines = [`\uFEFF${markup},'=1+1`, `${markup},-1`, "'=cmd(),-1", `"' @a;'-2",-1`, '"",-1', ",-1", ""];
    expect(readFileSync(path, "utf8").split("\r\n")).toEqual(lines);
    await run(page, `SELECT "${markup}"`);
    await page.getByRole("alert").getByText(`there is no column "${markup}"`).waitFor();
    expect(await page.locator("main img:not(.cm-widgetBuffer)").count()).toBe(0);
  });

  test("a SCOPE script names the files that it wrote", async () => {
    const page = await openConsole(await open());
    await page.getByLabel("Language").selectOption("scope");
    await run(
      page,
      '@a = SELECT * FROM (VALUES (1, "x")) AS t (n, s);\nOUTPUT @a TO "/out/a.csv" USING Outputters.Csv();',
    );
    await page.getByRole("link", { name: "/out/a.csv" }).waitFor();
    await lookAt(page, "editor-scope");
  });
});

test("orrery ui answers no other token", async () => {
  const { server, token } = await startUi();
  const statusOf = async (given: string) =>
    (await fetch(`${server}/v1/files/list?path=/`, { headers: { authorization: `Bearer ${given}` } })).status;
  expect([await statusOf(token), await statusOf(`${token}x`), await statusOf("x".repeat(token.length))]).toEqual([
    200, 401, 401,
  ]);
});
