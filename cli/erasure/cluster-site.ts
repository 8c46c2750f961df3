// On a cluster the metadata service purges, and its upkeep sees the grace period out.
import pMap from "p-map";
import { type ClientOptions, Connection } from "#lib/client/connection.ts";
import { RemoteFiles } from "#lib/client/files.ts";
import { usualGraceMs } from "#lib/cluster/erasure.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { forbidden, notFound } from "#lib/errors/codes/cluster.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { Site } from "./site.ts";

const recordsAtOnce = 8;

async function findRecords(
  connection: Connection,
  test: (record: unknown) => boolean,
  signal?: AbortSignal,
): Promise<string[]> {
  const readers = new Map<string, () => Promise<unknown>>();
  // The start of a script may outlast its record.
  for (const job of await connection.call("listJobs", { limit: 10_000 }, { signal }))
    if (hasEnded(job.state))
      readers.set(job.id, async () => [job, await connection.call("jobLog", { id: job.id }, { signal })]);
  for (let offset = 0, total = 1; offset < total; offset += 1000) {
    const page = await connection.call("searchJobs", { offset, limit: 1000 }, { signal });
    total = page.total;
    for (const { id, state } of page.jobs)
      if (hasEnded(state)) readers.set(id, () => connection.call("jobRecord", { id }, { signal }));
  }
  const unlessExpired = (error: OrreryError): unknown =>
    error.code === notFound.code ? undefined : Promise.reject(error);
  const found = await pMap(readers, async ([id, read]) => (test(await read().catch(unlessExpired)) ? [id] : []), {
    concurrency: recordsAtOnce,
  });
  return found.flat();
}

export async function clusterSite(options: ClientOptions): Promise<Site> {
  const connection = new Connection(options);
  const { role, vc } = await connection.call("identify", {});
  // A writer could upload the subjects, and then not purge them.
  if (role !== "admin" && role !== "operator") throw forbidden("erase: that takes the role admin");
  connection.vc ??= vc;
  return {
    kind: "cluster",
    files: new RemoteFiles(connection),
    usualGraceMs,
    sweepMs: 5 * 60_000,
    listLifetimeMs: 86_400_000,
    async catalog() {
      const { tables = [], objects = [], trash = [] } = await connection.call("showCatalog", {});
      return { tables: tables.filter(({ owner }) => !owner), objects, trash };
    },
    checkReplaceable: () => undefined,
    hiddenTrash: async () => 0,
    findRecords: (test, signal) => findRecords(connection, test, signal),
    purge: (request) => connection.call("purgeErased", request),
  };
}
