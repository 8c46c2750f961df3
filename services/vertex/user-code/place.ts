import { SourceMap } from "node:module";
import type { Place } from "#lib/errors/source.ts";
import { readPackage } from "#lib/user-code/package.ts";
import type { JobCode } from "#lib/user-code/plan.ts";
import { moduleScheme } from "./protocol.ts";

/** The innermost frame that lies in a file of the user's own, and not in a library. */
export function placeInCode(stack: string, { modules }: JobCode): Place | undefined {
  const maps = new Map<string, SourceMap>();
  for (const [, digest = "", line, column] of stack.matchAll(new RegExp(`${moduleScheme}(\\w+):(\\d+):(\\d+)`, "g"))) {
    if (!Object.hasOwn(modules, digest)) continue;
    const map = maps.get(digest) ?? new SourceMap(JSON.parse(readPackage(modules[digest] ?? "", "a module").sourceMap));
    maps.set(digest, map);
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry)) continue;
    const { originalSource: file, originalLine, originalColumn } = entry;
    const { sources, sourcesContent } = map.payload;
    const lineText = sourcesContent[sources.indexOf(file)]?.split(/\r\n|\r|\n/)[originalLine];
    if (lineText === undefined) continue;
    return {
      file,
      line: originalLine + 1,
      column: [...lineText.slice(0, originalColumn)].length + 1,
      width: 1,
      lineText,
    };
  }
  return undefined;
}
