import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { printHeading, printTiming, race } from "../race.ts";
import { type LocalCluster, program, runNode } from "./local-cluster.ts";

const smallFiles = { perGigabyte: 2000, bytes: 10_000 };
const chunkBytes = 1e6;

/** Whole commands, between two clusters on this machine. */
export async function raceMirror(
  near: LocalCluster,
  far: LocalCluster,
  gigabytes: number,
  rounds: number,
): Promise<void> {
  const { files } = near.client;
  const noise = function* (): Iterable<Buffer> {
    for (let written = 0; written < gigabytes * 1e9; written += chunkBytes) yield randomBytes(chunkBytes);
  };
  await files.write("/data/large/noise", noise());
  const names = Array.from({ length: Math.ceil(gigabytes * smallFiles.perGigabyte) }, (_, at) => `/data/small/${at}`);
  await pMap(names, (name) => files.write(name, randomBytes(smallFiles.bytes)), { concurrency: 32 });

  const env = { ...near.env, ORRERY_TO_TOKEN: far.file.token };
  const mirror = (folder: string, name: string): Promise<string> =>
    runNode(
      [program, "mirror", name, "--to", far.file.server, "--folder", folder, "--into", `/${name}`, "--once"],
      env,
    );
  const fetched = join(near.folder, "fetched");
  let copies = 0;
  const getAndPut = async (path: string): Promise<void> => {
    await near.orrery("fs", "get", "-r", path, fetched);
    await far.orrery("fs", "put", "-r", fetched, `/put-${copies++}`);
  };
  const tidy = (): void => rmSync(fetched, { recursive: true, force: true });

  printHeading("A mirror, against fs get and fs put", "Peer");
  for (const [title, folder] of [
    [`first copy of ${gigabytes} GB`, "/data/large"],
    [`first copy of ${names.length} small files`, "/data/small"],
  ] as const)
    printTiming(
      await race(
        title,
        rounds,
        () => mirror(folder, `first-${copies++}`),
        () => getAndPut(folder),
        tidy,
      ),
    );

  await mirror("/data", "all");
  await files.write("/new/part", randomBytes(chunkBytes));
  const appended = async (path: string, copy: () => Promise<unknown>): Promise<void> => {
    await files.append(path, randomBytes(chunkBytes));
    await copy();
  };
  const step = (): Promise<void> => appended("/data/large/noise", () => mirror("/data", "all"));
  const copyPart = (): Promise<void> => appended("/unmirrored", () => getAndPut("/new"));
  printTiming(await race("appending 1 MB : copying just 1 MB", rounds, step, copyPart, tidy));
  printTiming(
    await race(
      "no change : fs stat",
      rounds,
      () => mirror("/data", "all"),
      () => near.orrery("fs", "stat", "/data"),
    ),
  );
}
