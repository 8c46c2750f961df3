import { badUsage } from "#lib/errors/codes/job.ts";
import { counted, size } from "#lib/text/amounts.ts";
import type { TrashEntry } from "#lib/volume/files.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { moment } from "../../output/printable.ts";
import { confirm, type ReportFlags, show } from "../../output/report.ts";
import { note } from "../../output/streams.ts";
import { openFiles } from "../../place.ts";

export async function rm(paths: string[], flags: ReportFlags & { recursive?: boolean }): Promise<void> {
  const files = await openFiles(flags);
  // This tells the client its virtual cluster, so that the message can name it.
  await files.stat("/");
  const removed: TrashEntry[] = [];
  for (const path of paths.map(normalizePath)) {
    note(`moving ${files.describe(path)} to the trash`);
    removed.push(await files.remove(path, { recursive: flags.recursive }));
  }
  await confirm(flags, removed);
}

export async function list(flags: ReportFlags): Promise<void> {
  const entries = await (await openFiles(flags)).listTrash();
  await show(flags, entries, () => [
    ["ID", "REMOVED", "KIND", "BYTES", "PATH"],
    ...entries.map(({ id, removed, kind, size, path }) => [id, moment(removed), kind, size, path]),
  ]);
}

export async function restore(entry: string, flags: ReportFlags & { to?: string }): Promise<void> {
  const info = await (await openFiles(flags)).restore(entry, { to: flags.to });
  await confirm(flags, info, `restored ${info.path}`);
}

export async function purge(path: string | undefined, flags: ReportFlags): Promise<void> {
  // An unset shell variable must not come to mean everything.
  if (path === "") throw badUsage("the path is empty");
  const files = await openFiles(flags);
  await files.stat("/");
  note(`deleting for good the trash from ${files.describe(normalizePath(path ?? "/"))}`);
  const purged = await files.purge(path ?? "/");
  const total = purged.reduce((sum, entry) => sum + entry.size, 0);
  await confirm(flags, purged, `deleted ${counted(purged.length, "entry", "entries")}, ${size(total)}`);
}
