// A plain folder's commit moves a record of its writes to other systems into place. Whoever finds one finishes them.
import { createReadStream, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Connectors } from "#lib/connectors/connectors.ts";
import { shownPath } from "#lib/connectors/paths.ts";
import { type Publication, publicationSchema } from "#lib/connectors/publication.ts";
import { checkRemoteInputs, Publisher } from "#lib/connectors/publisher.ts";
import { commitUnfinished } from "#lib/errors/codes/store.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { changesStore, type OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { ownedName } from "#lib/volume/owner.ts";
import type { FolderJob } from "#services/metadata/folder/folder-job.ts";
import { unpublishedFolder } from "./root.ts";

function publisherOf(connectors: Connectors): Publisher {
  return new Publisher(connectors, ({ location }) => createReadStream(location, { highWaterMark: 2 ** 20 }));
}

/** The record stays only where another try may help. */
async function finish(file: string, job: string, publish: () => Promise<void>, hasFiles: boolean): Promise<void> {
  try {
    await publish();
    rmSync(file, { force: true });
  } catch (thrown) {
    const error = toOrreryError(thrown);
    if (error.fault === "system" && hasFiles)
      throw commitUnfinished(job, error.message).hinting(`the next command tries again; to give up, delete ${file}`);
    rmSync(file, { force: true });
    throw hasFiles ? commitUnfinished(job, error.message) : error;
  }
}

const hasFiles = ({ files, registrations }: Publication): boolean => files.length + registrations.length > 0;

/** Returns the remote files that it has written. */
export async function commitWithRemotes(
  job: FolderJob,
  plan: JobPlan,
  parts: OutputParts,
  connectors: Connectors,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  const publisher = publisherOf(connectors);
  const publication = plan.connections?.written.length ? await publisher.stage(plan, parts, signal) : undefined;
  const path = `${unpublishedFolder}/${ownedName()}`;
  const save = (file: string, latest: Publication): void =>
    writeFileSync(file, JSON.stringify({ job: job.id, ...latest }));
  try {
    if (changesStore(plan)) await checkRemoteInputs(plan, connectors, signal);
    const records = publication ? [{ location: join(job.partFolder, "publication"), path }] : [];
    for (const { location } of records) save(location, publication as Publication);
    await job.commit(parts, signal, records);
  } catch (error) {
    if (publication && !job.mayBeCommitted) await publisher.discard(publication);
    publisher.close();
    throw error;
  }
  if (!publication) return [];
  const file = job.local(path);
  const publish = (): Promise<void> => publisher.publish(publication, async (changed) => save(file, changed));
  await finish(file, job.id, publish, hasFiles(publication)).finally(() => publisher.close());
  return publication.files.map((each) => shownPath(each.path)).sort();
}

/** Rows for PostgreSQL were committed or lost with their process, and need nothing more. */
export async function finishAbandoned(file: string, connectors: Connectors): Promise<void> {
  const stored = JSON.parse(readFileSync(file, "utf8"));
  const publication = { ...publicationSchema.parse(stored), loads: [] };
  await finish(file, stored.job, () => publisherOf(connectors).publish(publication), true);
}
