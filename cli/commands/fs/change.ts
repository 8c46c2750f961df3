import { posix } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists } from "#lib/errors/codes/cluster.ts";
import { counted } from "#lib/text/amounts.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { moment } from "../../output/printable.ts";
import { confirm, type ReportFlags } from "../../output/report.ts";
import { note } from "../../output/streams.ts";
import { openFiles } from "../../place.ts";
import { destinations, replacing, sourcesAndTarget } from "./paths.ts";

interface OverwriteFlags extends ReportFlags {
  readonly overwrite?: boolean;
}

async function announceTarget(files: Files, path: string, { overwrite }: OverwriteFlags): Promise<void> {
  const old = await files.stat(path);
  if (old?.kind !== "file") return;
  if (!overwrite) throw alreadyExists(files.describe(old.path)).hinting("add --overwrite to replace it");
  note(replacing(files, old.path));
}

export async function append(path: string, flags: ReportFlags & { offset?: number; key?: string }): Promise<void> {
  const appended = await (await openFiles(flags)).append(path, process.stdin, { offset: flags.offset, key: flags.key });
  const what = `${counted(appended.length, "byte")} at offset ${appended.offset}`;
  await confirm(flags, appended, appended.repeated ? `already there: ${what}` : `appended ${what}`);
}

export async function concat(paths: string[], flags: OverwriteFlags): Promise<void> {
  const { sources, target } = sourcesAndTarget(paths);
  const files = await openFiles(flags);
  await announceTarget(files, target, flags);
  const info = await files.concatenate(sources, target, { overwrite: flags.overwrite });
  await confirm(flags, info, `wrote ${files.describe(info.path)}, ${counted(info.size, "byte")}`);
}

export async function mv(paths: string[], flags: OverwriteFlags): Promise<void> {
  const { sources, target } = sourcesAndTarget(paths);
  const files = await openFiles(flags);
  const froms = sources.map(normalizePath);
  const names = froms.map((from) => posix.basename(from));
  const moved: FileInfo[] = [];
  for (const [at, to] of destinations(names, target, (await files.stat(target))?.kind === "folder").entries()) {
    const from = present(froms[at]);
    if (normalizePath(to) !== from) await announceTarget(files, to, flags);
    const info = await files.move(from, to, { overwrite: flags.overwrite });
    moved.push(info);
    if (!flags.json) note(`moved ${files.describe(from)} to ${files.describe(info.path)}`);
  }
  await confirm(flags, moved);
}

export async function mkdir(path: string, flags: ReportFlags): Promise<void> {
  await confirm(flags, await (await openFiles(flags)).makeFolder(path));
}

export async function expire(path: string, time: number | "never", flags: ReportFlags): Promise<void> {
  const files = await openFiles(flags);
  const info = await files.expire(path, time === "never" ? null : time);
  await confirm(flags, info, `${info.path} ${info.expires ? `expires at ${moment(info.expires)}` : "does not expire"}`);
}
