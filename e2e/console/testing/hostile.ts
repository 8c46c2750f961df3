import { expect } from "vitest";

/** Markup, both kinds of quote, and what an address would decode. It can be a file's name. */
export const hostile = `<img src=x onerror=alert(1)>'"%41&a=b#+;--`;

export async function expectNoMarkup(page) {
  expect(await page.locator("main :is(img, script, iframe)").count()).toBe(0);
}

export const quoted = (text: string, mark: string) => mark + text.replaceAll(mark, mark + mark) + mark;
