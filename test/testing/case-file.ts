// A test is a few lines of text:
//
//   == KIND [key=value]...: title
//   a script, or a file's content
//   ----
//   what it gives
//
// UPDATE=1 rewrites what it gives; the diff is what gets reviewed.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

export const updating = process.env.UPDATE === "1";

export function caseFiles(folder: string) {
  const names = readdirSync(folder).filter((name) => name.endsWith(".txt"));
  return names.map((name) => ({ name, path: join(folder, name) }));
}

function parseCase(block: string) {
  const [, header = "", body = ""] = /^(.*)\n([\s\S]*)$/.exec(block) ?? [];
  const [, kind, settings = "", title = ""] = /^== (\w+)([^:]*): (.*)$/.exec(header) ?? [];
  if (!kind) throw new Error(`not a case: ${header}`);
  const [input = "", expected] = body.split(/^----\n/m);
  const options = Object.fromEntries([...settings.matchAll(/(\S+?)=(\S*)/g)].map(([, key, value]) => [key, value]));
  return { header, kind, options, title, input: input.trimEnd(), expected: expected?.trimEnd() || undefined };
}

export function parseCases(text: string) {
  return text.split(/^(?=== )/m).map(parseCase);
}

/** `run` gives a case's output, or undefined for one that only sets something up. */
export async function checkCases(path: string, run, { update = updating } = {}) {
  const blocks: string[] = [];
  for (const item of parseCases(readFileSync(path, "utf8"))) {
    const actual = (await run(item))?.trimEnd() || undefined;
    if (!update) expect.soft(actual, item.header).toBe(item.expected);
    blocks.push(`${item.header}\n${item.input}\n${actual === undefined ? "" : `----\n${actual}\n`}`);
  }
  if (update) writeFileSync(path, blocks.join("\n"));
}
