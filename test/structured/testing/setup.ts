import { join } from "node:path";
import { HoleyVolume } from "#lib/formats/testing/holey-volume.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { openEngine, query } from "../../testing/engine.ts";

/** An engine that reads as a cluster does, through a cache. Its holes hold garbage, and each job finds it empty. */
export async function setUp() {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  const volume = new HoleyVolume(new FolderVolume(root), join(root, ".cache"));
  const [workspace, run] = [engine.workspace.bind(engine), engine.run.bind(engine)];
  engine.workspace = (attempts) => ({ ...workspace(attempts), volume });
  engine.run = (job, options) => {
    volume.forget();
    return run(job, options);
  };
  const jobOf = (text: string, dialect) => parseJobs({ name: "script", text }, dialect)[0];
  return {
    root,
    engine,
    volume,
    sql: (text: string, layout = {}) => query(engine, text, layout),
    scope: (text: string, layout = {}) => engine.run(jobOf(text, "scope"), { layout }),
    compile: (text: string, layout = {}, dialect = "sql") => engine.compile(jobOf(text, dialect), { layout }),
  };
}

/** The whole numbers below 10 to that power, as `n`. */
export function numbers(power: number) {
  const places = Array.from({ length: power }, (_, place) => place);
  const digits = places.map((place) => `(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) d${place} (d)`);
  return `(SELECT ${places.map((place) => `d${place}.d * ${10 ** place}`).join(" + ")} AS n FROM ${digits.join(", ")}) numbers`;
}
