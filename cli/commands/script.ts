import { readFile } from "node:fs/promises";
import { extname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { Source } from "#lib/errors/source.ts";
import { reasonOf } from "#lib/errors/system.ts";
import type { Dialect } from "#lib/types/forms.ts";

export interface Script {
  readonly source: Source;
  readonly dialect: Dialect;
}

const dialects = new Map<string, Dialect>([
  [".scope", "scope"],
  [".usql", "scope"],
  [".sql", "sql"],
]);

function decode(name: string, bytes: Uint8Array): Source {
  try {
    // The decoder drops a byte-order mark.
    return { name, text: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
  } catch {
    throw badUsage(`${name} is not UTF-8 text`).hinting("save it as UTF-8");
  }
}

export async function readSource(file: string): Promise<Source> {
  const bytes = await readFile(file).catch((error) => {
    throw badUsage(`cannot read ${resolve(file)}: ${reasonOf(error)}`);
  });
  return decode(file, bytes);
}

export async function readStandardInput(): Promise<Source> {
  return decode("<stdin>", await buffer(process.stdin));
}

export async function readScript(file: string): Promise<Script> {
  const dialect = dialects.get(extname(file).toLowerCase());
  if (!dialect) throw badUsage(`cannot tell the language of ${file}`).hinting("end its name in .scope, .usql or .sql");
  return { source: await readSource(file), dialect };
}

/** With the modules and resources that it names on this machine. */
export async function withItsFiles({ source, dialect }: Script): Promise<Source> {
  if (!/#TS|MODULE|RESOURCE/i.test(source.text)) return source;
  return (await import("#services/compiler/modules/local-files.ts")).withLocalFiles(source, dialect);
}
