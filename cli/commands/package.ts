import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { badUsage } from "#lib/errors/codes/job.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf } from "#lib/errors/system.ts";
import { packageLocalFile } from "#services/compiler/modules/local-files.ts";
import { note, print } from "../output/streams.ts";

export async function packageModule(file: string, { output }: { readonly output?: string }): Promise<void> {
  if (output !== undefined && resolve(output) === resolve(file))
    throw badUsage(`the package would replace ${file} itself`);
  const text = await packageLocalFile(file);
  if (output === undefined) return void (await print(text));
  await writeFile(output, text).catch((error) => Promise.reject(cannotWrite(resolve(output), reasonOf(error))));
  note(`wrote ${output}`);
}
