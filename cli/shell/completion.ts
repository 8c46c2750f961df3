// What the tab key offers.

import { readdirSync } from "node:fs";
import { commands } from "./commands.ts";
import type { Shell } from "./shell.ts";

const patienceMs = 3000;

function localFiles(typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
  try {
    return readdirSync(folder || ".", { withFileTypes: true }).map(
      (entry) => folder + entry.name + (entry.isDirectory() ? "/" : ""),
    );
  } catch {
    return [];
  }
}

export class Completion {
  constructor(private readonly shell: Shell) {}

  /** The words that could finish `before`, and the part of it that they begin with. `statement` is all that is typed of it. */
  async complete(before: string, statement: string): Promise<[string[], string]> {
    const isPath = /^\s*\\ir?\s/.test(before);
    const word = (isPath ? /\S*$/ : /[\\:]?[\p{L}\p{N}_?]*$/u).exec(before)?.[0] ?? "";
    const offered = isPath ? localFiles(word) : await this.candidates(before, word, statement);
    const fitting = offered.filter(
      (each) => each.toLowerCase().startsWith(word.toLowerCase()) && !/\p{Cc}/u.test(each),
    );
    return [[...new Set(fitting.map((each) => word + each.slice(word.length)))].sort(), word];
  }

  private async candidates(before: string, word: string, statement: string): Promise<string[]> {
    const { engine, parameters, settings } = this.shell.session;
    if (word.startsWith("\\")) return Object.keys(commands).map((name) => `\\${name}`);
    if (word.startsWith(":")) return [...parameters.keys()].map((name) => `:${name}`);
    // A command's argument is completed as in a statement that takes the same.
    const [, command, argument] = /^\s*\\(c|df|d[tv]?)\s+(.*)/.exec(before) ?? [];
    const alike = command && `${{ c: "USE", df: "SELECT" }[command] ?? "TABLE"} ${argument}`;
    const [script, offset] = alike ? [alike, alike.length] : [statement, statement.lastIndexOf(before) + before.length];
    const request = { name: "<shell>", language: "sql", script, offset, settings, wants: "completions" } as const;
    const { completions } = await engine
      .assist(request, { signal: AbortSignal.timeout(patienceMs) })
      .catch(() => ({ completions: undefined }));
    const all = (completions?.suggestions ?? []).filter(({ kind }) => command !== "df" || kind === "function");
    const near =
      word === "" && all.some(({ kind }) => kind === "column") ? all.filter(({ kind }) => kind === "column") : all;
    return near.map(({ text, kind }) => (kind === "function" && !command ? `${text}(` : text));
  }
}
