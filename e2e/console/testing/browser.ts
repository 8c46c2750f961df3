import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.ts";

export const laptop = { width: 1366, height: 800 };
const phone = { width: 390, height: 800 };

let launched: Promise<Browser> | undefined;
afterAll(async () => (await launched)?.close());

/** A new tab at a view such as `/jobs`, signed in unless `token` is unset. A script error, a dialog or a request to elsewhere fails the test. */
export async function openConsole({ server, token }: { server: string; token?: string }, view = "/") {
  launched ??= launchChromium();
  const context = await (await launched).newContext({ viewport: laptop, timezoneId: "UTC" });
  context.setDefaultTimeout(60_000);
  const [page, faults] = [await context.newPage(), []];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on(
    "request",
    (request) => /^http/.test(request.url()) && !request.url().startsWith(server) && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${server}/console${view}${token ? `#token=${token}` : ""}`);
  return page;
}

/** Tests that the view fits a phone. With SCREENSHOTS, it saves it there at both widths, the phone's in the dark theme. */
export async function look(page, name: string) {
  const save = (width: string) =>
    process.env.SCREENSHOTS &&
    page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${width}.png`), fullPage: true });
  await save("laptop");
  await page.setViewportSize(phone);
  await page.getByLabel("Use the dark theme").click();
  await expect.poll(() => page.evaluate("document.documentElement.scrollWidth"), { timeout: 10_000 }).toBe(phone.width);
  await save("phone");
  await page.getByLabel("Use the light theme").click();
  await page.setViewportSize(laptop);
}
