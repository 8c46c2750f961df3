// One attempt, inside the process that runs user code.
import { constants, copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import type { AttemptResult } from "#lib/plan/attempt.ts";
import type { JobCode } from "#lib/user-code/plan.ts";
import type { ByteRange, FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { VertexAttempt, type VertexSite } from "../../vertex.ts";
import { type HostOrder, report } from "../protocol.ts";
import { registerFunction } from "./functions.ts";
import { awaitDebugger } from "./inspection.ts";
import { runOperator } from "./operators.ts";
import { runOutputter } from "./outputter.ts";

/** Has the vertex's own process find a file's local copy, or fetch ranges of it. */
export type AskForFile = (file: FileVersion, ranges?: readonly ByteRange[]) => Promise<string | undefined>;

let kernels: { readonly terms: string; readonly pool: KernelPool } | undefined;
/** The process's first working folder, which is its own. */
const home = process.cwd();
let placed: string | undefined;

function kernelsFor({ kernels: terms }: HostOrder): KernelPool {
  if (kernels?.terms !== JSON.stringify(terms)) {
    kernels?.pool.close();
    kernels = {
      terms: JSON.stringify(terms),
      pool: new KernelPool(terms.budget, home, [terms.scratch, ...terms.folders]),
    };
  }
  return kernels.pool;
}

/** Copies, since the code may write to them. */
async function placeResources(
  { resources }: JobCode,
  files: readonly FileVersion[],
  volume: VolumeReader,
): Promise<void> {
  if (placed === JSON.stringify([resources, files])) return;
  const folder = join(home, "resources");
  mkdirSync(folder, { recursive: true });
  process.chdir(folder);
  for (const { name, text, path } of resources) {
    const file = files.find((each) => each.path === path);
    if (file) {
      const local = await volume.localPath(file);
      await volume.fetch(file, [{ start: 0, end: file.size }]);
      copyFileSync(local, join(folder, name), constants.COPYFILE_FICLONE);
      // Fails if it has changed meanwhile.
      await volume.localPath(file);
    } else writeFileSync(join(folder, name), present(text));
  }
  placed = JSON.stringify([resources, files]);
}

export async function runOrder(order: HostOrder, ask: AskForFile): Promise<AttemptResult> {
  const { stage, task, temporaryFolder, shuffleFolder, joinLimit } = order;
  const code = present(order.plan.code, "the job's code");
  const volume: VolumeReader = {
    cached: order.cached,
    stat: async () => undefined,
    list: async () => [],
    localPath: async (file) => present(await ask(file)),
    fetch: async (file, ranges) => void (order.cached && (await ask(file, ranges))),
    describe: (path) => order.shownNames[path] ?? path,
  };
  if (order.inspectPort !== undefined) await awaitDebugger(order.inspectPort);
  const pool = kernelsFor(order);
  await placeResources(code, stage.resources ?? [], volume);
  let parts = 0;
  const site: VertexSite = {
    ...{ workspace: { volume, kernels: pool, scratch: order.scratch }, temporaryFolder, shuffleFolder, joinLimit },
    findShuffle: (input, producer) => order.shuffles[input]?.[producer],
    partPath: (output) => `${order.partPaths[output]}-${parts++}`,
    userCode: {
      async prepare({ kernel }) {
        for (const user of stage.code?.functions ?? []) await registerFunction(user, code, kernel);
      },
      operate: (select, { name, operator }, io) => runOperator(select, name, operator, code, io),
      output: (rows, format, io) => runOutputter(rows, format, code, io),
    },
  };
  const plan = { ...order.plan, stages: Object.assign([], { [task.stage]: stage }) };
  const onProgress = order.tracksProgress ? (share: number): void => report({ kind: "progress", share }) : undefined;
  return new VertexAttempt(plan, task, site, { signal: new AbortController().signal, onProgress }).run();
}
