import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { OrreryClient } from "#lib/client/client.ts";
import { log } from "#lib/telemetry/log.ts";

const target = "/samples";
const draft = "/samples.partial";

/** Only into a virtual cluster that is still unused, so that they do not come back once they are removed. */
export async function loadSamples({ files, catalog }: OrreryClient, folder: string): Promise<void> {
  for await (const { path } of files.list("/")) if (path !== draft) return;
  if ((await catalog.list()).length + (await files.listTrash()).length > 0) return;
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const place = join(draft, relative(folder, path));
    if (entry.isFile() && !(await files.stat(place))) await files.write(place, readFileSync(path));
  }
  await files.move(draft, target);
  log.info(`put the sample data in ${target}`);
}
