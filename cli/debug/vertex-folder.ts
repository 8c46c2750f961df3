// A folder that holds one vertex with all that it reads.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { present } from "#lib/errors/assert.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import { failureSchema } from "#lib/errors/failure.ts";
import { jobPlanSchema } from "#lib/plan/job-plan.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";

export const manifestName = "vertex.json";
export const manifestVersion = 1;

const inputSchema = z.object({ name: z.string().check(z.regex(/^\w[\w.=-]*$/)), bytes: z.int() });
export type Input = z.infer<typeof inputSchema>;

const manifestSchema = z.object({
  version: z.literal(manifestVersion),
  job: z.string(),
  plan: jobPlanSchema,
  stage: z.int(),
  vertex: z.int(),
  /** How it failed in the job. */
  failure: failureSchema,
  /** By their paths in the job. `shown` is how its messages named them. */
  files: z.record(z.string(), z.extend(inputSchema, { shown: z.string() })),
  /** For each of the stage's inputs, the rows that other stages sent it. */
  shuffles: z.array(z.array(inputSchema)),
  /** Why it may not fail as it did. */
  caveats: z.array(z.string()),
});
export type Manifest = z.infer<typeof manifestSchema>;

export function inputsFolder(folder: string): string {
  return join(folder, "inputs");
}

export function readManifest(folder: string): Manifest | undefined {
  const path = join(folder, manifestName);
  if (!existsSync(path)) return undefined;
  let value: { version?: number };
  try {
    value = JSON.parse(readFileSync(path, "utf8")) ?? {};
  } catch {
    throw storeDamaged(path, "it is not JSON");
  }
  if (Number(value.version) > manifestVersion) throw storeTooNew(path, Number(value.version), manifestVersion);
  const parsed = manifestSchema.safeParse(value);
  if (!parsed.success) throw storeDamaged(path, `${parsed.error.issues[0]?.path.join(".")} is not as expected`);
  return parsed.data;
}

/** The plan has each input's size, so one that was edited would be read only in part. */
export function pathOfInput(folder: string, { name, bytes }: Input): string {
  const path = join(inputsFolder(folder), name);
  if (statSync(path, { throwIfNoEntry: false })?.size === bytes) return realpathSync.native(path);
  throw badUsage(`the input ${path} is missing, or has been edited`).hinting("download the vertex into a new folder");
}

export function volumeOf(folder: string, { files }: Manifest): VolumeReader {
  return {
    stat: async () => undefined,
    list: async () => [],
    localPath: async ({ path }) => pathOfInput(folder, present(files[path], `the copy of ${path}`)),
    fetch: async () => undefined,
    describe: (path) => files[path]?.shown ?? path,
  };
}
