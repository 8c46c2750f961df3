// The connections that a plan needs. A job that may not write where it means to fails here, before it runs.
import type { Connectors } from "#lib/connectors/connectors.ts";
import { isRemote, shownPath } from "#lib/connectors/paths.ts";
import { connectionOf, isTableShare } from "#lib/connectors/postgres/share.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { filesScannedBy } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { pathOfTarget } from "#lib/plan/output.ts";

export async function connectionsUsed(
  { stages, outputs, registrations = [] }: JobPlan,
  connectors: Connectors,
): Promise<JobPlan["connections"]> {
  const [read, written] = [new Set<string>(), new Set<string>()];
  for (const file of stages.flatMap(filesScannedBy))
    if (isRemote(file.path))
      read.add(isTableShare(file) ? connectionOf(file) : (await connectors.serving(file.path)).name);
  for (const { target } of outputs) {
    if (target.kind === "postgres") written.add((await connectors.named(target.connection, "postgres", "write")).name);
    for (const path of [pathOfTarget(target), ...Object.values(("folders" in target && target.folders) || {})].filter(
      isRemote,
    )) {
      if ("lifetimeMs" in target && target.lifetimeMs)
        throw cannotWrite(shownPath(path), "only files of the store expire");
      written.add((await connectors.serving(path, "write")).name);
      if (target.kind === "file" && (await connectors.stat(path))?.kind === "folder")
        throw cannotWrite(shownPath(path), "it is a folder");
    }
  }
  const partitioned = outputs.flatMap(({ target }) => (target.kind === "folder" && target.registered) || []);
  for (const { connection } of [...registrations, ...partitioned])
    written.add((await connectors.named(connection, "hive", "write")).name);
  return read.size + written.size > 0 ? { read: [...read], written: [...written] } : undefined;
}
