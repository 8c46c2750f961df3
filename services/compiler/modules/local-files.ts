// Gathers the modules and resources that a script names on the user's own machine.
import { readFile } from "node:fs/promises";
import { dirname, join, posix, resolve } from "node:path";
import { badModule } from "#lib/errors/codes/user-code.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import { reasonOf } from "#lib/errors/system.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { type Token, tokenize } from "../syntax/lexer.ts";
import { scopeLexRules } from "../syntax/scope/tokens.ts";
import { sqlLexRules } from "../syntax/sql/tokens.ts";
import { bundleModule } from "./bundle.ts";
import { inlineName, inlineSource } from "./inline.ts";

async function readText(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error) => {
    throw badModule(`cannot read ${resolve(path)}: ${reasonOf(error)}`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw badModule(`${resolve(path)} is not UTF-8 text`).hinting("a resource of another kind must be in the store");
  }
}

export async function packageLocalFile(path: string): Promise<string> {
  return bundleModule({ name: path, text: await readText(path) }, { folder: resolve(dirname(path)) });
}

/** By tokens, so that a script which does not parse still gets its own error. */
export async function withLocalFiles(source: Source, dialect: Dialect): Promise<Source> {
  const folder = dirname(source.name);
  const files = new Map<string, string>();
  let within: string | undefined;
  const attach = async (token: Token, previous: string): Promise<void> => {
    const { kind, text } = token;
    const word = kind === "word" && dialect === "sql" ? text.toUpperCase() : text;
    if (kind === "code") {
      files.set(inlineName(token), await bundleModule(inlineSource(source, token), { folder: resolve(folder) }));
    } else if (kind === "symbol" && text === ";") within = undefined;
    else if (kind === "word" && word === "MODULE" && /^(?:REFERENCE|CREATE|REPLACE|EXPORT)$/i.test(previous))
      within = word;
    else if (kind === "word" && word === "RESOURCE" && dialect === "scope" && previous !== ",") within = word;
    else if (kind === "string" && within === "MODULE" && !/^AS$/i.test(previous) && !text.startsWith("/")) {
      files.set(posix.normalize(text), await packageLocalFile(join(folder, text)));
    } else if (
      kind === "string" &&
      (within === "RESOURCE" || /^(?:VIEW|IMPORT)$/.test(previous)) &&
      /^\.\.?\//.test(text)
    ) {
      files.set(posix.normalize(text), await readText(join(folder, text)));
    }
  };
  const tokens = tokenize(source.text, dialect === "sql" ? sqlLexRules : scopeLexRules);
  for (const [at, token] of tokens.entries()) {
    await attach(token, tokens[at - 1]?.text ?? "").catch((error) => {
      if (error instanceof OrreryError) error.place ??= placeOf(source, token);
      throw error;
    });
  }
  return files.size > 0 ? { ...source, files: Object.fromEntries(files) } : source;
}
