// The file commands that change nothing.
import { shownPath } from "#lib/connectors/paths.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { exitStatus } from "../../exit-status.ts";
import { jsonText } from "../../output/json.ts";
import { moment } from "../../output/printable.ts";
import { facts, printColumns, type ReportFlags, show } from "../../output/report.ts";
import { print } from "../../output/streams.ts";
import { openFiles } from "../../place.ts";
import { existing } from "./paths.ts";

const entriesAtOnce = 1000;

async function* batchesOf(entries: AsyncIterable<FileInfo>): AsyncIterable<FileInfo[]> {
  const batch: FileInfo[] = [];
  for await (const entry of entries) if (batch.push(entry) === entriesAtOnce) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

export async function ls(path: string | undefined, flags: ReportFlags & { recursive?: boolean }): Promise<void> {
  const files = await openFiles(flags);
  let separator = "[";
  for await (const batch of batchesOf(files.list(path ?? "/", { recursive: flags.recursive }))) {
    const isRead = await (flags.json
      ? print(separator + batch.map(jsonText).join(","))
      : printColumns(
          batch.map(({ kind, size, modified, path }) =>
            kind === "file"
              ? [size, moment(modified), shownPath(path)]
              : ["-", modified ? moment(modified) : "-", `${shownPath(path)}/`],
          ),
        ));
    if (!isRead) return;
    separator = ",";
  }
  if (flags.json) await print(separator === "[" ? "[]\n" : "]\n");
}

export async function stat(path: string, flags: ReportFlags): Promise<void> {
  const files = await openFiles(flags);
  const info = await existing(files, path);
  const { kind, size, modified, version, expires } = info;
  await show(flags, info, () =>
    facts({
      path: files.describe(info.path),
      kind,
      size: kind === "file" ? size : undefined,
      modified: moment(modified),
      expires: expires && moment(expires),
      version,
    }),
  );
}

export async function cat(paths: string[], flags: ReportFlags & { offset?: number; length?: number }): Promise<void> {
  if (flags.json) throw badUsage("cat writes a file's bytes as they are, so it has no JSON form");
  const { offset: start = 0, length } = flags;
  const files = await openFiles(flags);
  for (const path of paths) {
    const { bytes } = await files.read(path, { start, end: length === undefined ? undefined : start + length });
    for await (const chunk of bytes) if (!(await print(chunk))) return;
  }
}

export async function check(path: string | undefined, flags: ReportFlags & { deep?: boolean }): Promise<number> {
  const health = await (await openFiles(flags)).check(path ?? "/", { deep: flags.deep });
  const { healthy, files, bytes, extents, copies, underReplicated, unreadable, problems } = health;
  await show(flags, health, () => [
    ...facts({ state: healthy ? "healthy" : "unhealthy", files, bytes, extents, copies }),
    ...facts({ "under-replicated": underReplicated, unreadable }),
    ...problems.map(({ path, extent, replicas }) => [
      "problem",
      `${path}, extent ${extent}: ${replicas.map(({ node, state }) => `${node} ${state}`).join(", ")}`,
    ]),
  ]);
  return healthy ? exitStatus.ok : exitStatus.failed;
}
