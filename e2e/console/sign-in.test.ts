import { beforeAll, expect, test } from "vitest";
import { startCluster } from "#test/cluster/testing/cluster.ts";
import { newTenant } from "#test/testing/tenant.ts";
import { look, openConsole } from "./testing/browser.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster(["--workers", "1"]);
  return () => cluster.stop();
});

test("a token opens the view that was asked for, until its holder signs out", async () => {
  const { vc, token } = await newTenant(cluster, "writer");
  const page = await openConsole({ server: cluster.server }, "/jobs");
  await page.getByLabel("Token").fill("not-a-token");
  await page.keyboard.press("Enter");
  expect(await page.getByRole("alert").innerText()).toContain("UNAUTHENTICATED");
  await look(page, "sign-in");
  await page.getByLabel("Token").fill(` ${token} `);
  await page.keyboard.press("Enter");
  await page.getByText(`${vc} · writer`).waitFor();
  await page.reload();
  await page.getByRole("heading", { name: "Jobs", exact: true }).waitFor();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  expect(await page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")).not.toContain(token);
});
