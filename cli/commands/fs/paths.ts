import { posix } from "node:path";
import { isRemote, pathOf } from "#lib/connectors/paths.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";

export async function existing(files: Files, path: string): Promise<FileInfo> {
  const info = await files.stat(path);
  if (!info) throw notFound(`file or folder ${files.describe(pathOf(path))}`);
  return info;
}

export function sourcesAndTarget(paths: readonly string[]): { sources: string[]; target: string } {
  const target = paths.at(-1);
  if (target === undefined || paths.length < 2) throw badUsage("give a source and a target");
  if (paths.includes("")) throw badUsage("a path is empty");
  return { sources: paths.slice(0, -1), target };
}

/** Where each source goes, given their names: into a target that is a folder or ends in a slash, or else to it. */
export function destinations(names: readonly string[], target: string, isFolder: boolean): string[] {
  if (!isFolder && !target.endsWith("/")) {
    if (names.length > 1) throw badUsage(`${target} is not a folder`).hinting("end it in / to make it one");
    return [target];
  }
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.size === seen.add(name).size) throw badUsage(`two sources would both become ${posix.join(target, name)}`);
  }
  return names.map((name) => (target.includes("://") ? `${target}/${name}` : posix.join(target, name)));
}

/** As with `cp`, `folder/.` stands for what is in the folder. */
export function nameOf(source: string): string {
  const name = posix.basename(source);
  return name === ".." ? "." : name;
}

export function replacing(files: Files, path: string): string {
  return `replacing ${files.describe(path)}${isRemote(path) ? "" : "; the old file goes to the trash"}`;
}

/** Those of `paths` that are files now. All lie at or under one of `tops`. */
export async function filesAmong(files: Files, tops: readonly string[], paths: ReadonlySet<string>): Promise<string[]> {
  const found: string[] = [];
  for (const top of tops) {
    if (!(await files.stat(top))) continue;
    for await (const { kind, path } of files.list(top, { recursive: true }))
      if (kind === "file" && paths.has(path)) found.push(path);
  }
  return found;
}
