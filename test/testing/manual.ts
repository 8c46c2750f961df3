import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The first block of that language in a page under docs/. */
export function blockIn(page: string, language: string) {
  const text = readFileSync(join(import.meta.dirname, "../../docs", page), "utf8");
  return new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "ms").exec(text)[1];
}
