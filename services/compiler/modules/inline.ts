// The code between #TS and #ENDTS.
import { createHash } from "node:crypto";
import type { Source } from "#lib/errors/source.ts";
import type { Token } from "../syntax/lexer.ts";

/** Its name among a job's files, where the command has packaged it with its imports. */
export function inlineName({ text }: Pick<Token, "text">): string {
  return `#TS-${createHash("sha1").update(text).digest("hex")}`;
}

/** As a file in which it lies where it does in the script. */
export function inlineSource({ name, text }: Source, block: Pick<Token, "text" | "start">): Source {
  const lines = text.slice(0, block.start + "#TS".length).split(/\r\n|\r|\n/);
  return { name, text: "\n".repeat(lines.length - 1) + " ".repeat(lines.at(-1)?.length ?? 0) + block.text };
}
