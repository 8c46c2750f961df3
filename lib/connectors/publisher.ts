// A statement's writes to other systems: made ready unseen, recorded by its commit, and only then shown.
import { posix } from "node:path";
import pMap from "p-map";
import { rereadable } from "../client/upload.ts";
import { present } from "../errors/assert.ts";
import { remoteUnavailable } from "../errors/codes/connectors.ts";
import { cannotWrite, inputChanged } from "../errors/codes/store.ts";
import type { Bytes } from "../http/request.ts";
import { filesScannedBy, isMemberOf, type OutputParts } from "../plan/commit.ts";
import { checkUnchanged } from "../plan/folder-write.ts";
import type { JobPlan } from "../plan/job-plan.ts";
import type { OutputPart, PostgresTarget } from "../plan/output.ts";
import { type UserFiles, userFilesOf } from "../plan/user-files.ts";
import { isHidden } from "../volume/path.ts";
import type { Connectors } from "./connectors.ts";
import { isRemote, shownPath } from "./paths.ts";
import { isTableShare } from "./postgres/share.ts";
import type { Load } from "./postgres/write.ts";
import type { Publication } from "./publication.ts";

const atOnce = { uploads: 4, requests: 16 };
const maxLoads = 5;

export class Publisher {
  /** By their transactions. */
  private readonly open = new Map<string, Load>();

  constructor(
    private readonly connectors: Connectors,
    private readonly bytesOf: (part: OutputPart) => Bytes,
  ) {}

  /** If it fails, it leaves nothing. */
  async stage(plan: JobPlan, allParts: OutputParts, signal: AbortSignal | undefined): Promise<Publication> {
    const written = userFilesOf(plan.outputs, allParts, isRemote);
    const registrations = [...(plan.registrations ?? []), ...written.registrations];
    const publication: Publication = { version: 1, files: [], removals: [], loads: [], registrations };
    const paths = new Set<string>();
    for (const { path } of written.files)
      if (paths.size === paths.add(path).size) throw cannotWrite(shownPath(path), "two of the job's outputs go there");
    let failure: { error: unknown } | undefined;
    // None may still be under way when the others are discarded.
    const upload = async ({ path, parts }: UserFiles["files"][number]): Promise<void> => {
      const size = parts.reduce((sum, { bytes }) => sum + bytes, 0);
      try {
        const store = await this.connectors.storeAt(path, "write");
        if (!failure)
          publication.files.push({ path, handle: await store.stage(path, this.joined(parts), { size, signal }) });
      } catch (error) {
        failure ??= { error };
      }
    };
    try {
      await pMap(written.files, upload, { concurrency: atOnce.uploads });
      if (failure) throw failure.error;
      for (const [at, { target }] of plan.outputs.entries())
        if (target.kind === "postgres") publication.loads.push(await this.load(target, present(allParts[at]), signal));
      return { ...publication, removals: (await this.outdatedBy(written, signal)).filter((path) => !paths.has(path)) };
    } catch (error) {
      await this.discard(publication);
      throw error;
    }
  }

  /** It may be repeated, by any process. Rows whose transaction was lost are loaded again, once `record` has noted that. */
  async publish(given: Publication, record?: (changed: Publication) => Promise<unknown>): Promise<void> {
    const { connectors } = this;
    const each = <T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<unknown> =>
      pMap(items, work, { concurrency: atOnce.requests });
    const loads = [...given.loads];
    for (const [at, { target, parts }] of loads.entries()) {
      const { isCommitted } = await import("./postgres/write.ts");
      const connection = await connectors.named(target.connection, "postgres", "write");
      for (let tries = 1; ; tries++) {
        const { transaction } = present(loads[at]);
        await this.open.get(transaction)?.commit();
        if (await isCommitted(connection, transaction)) break;
        if (!record || tries === maxLoads) throw remoteUnavailable(connection.name, "commit", "no row was written");
        loads[at] = await this.load(target, parts, undefined);
        await record({ ...given, loads });
      }
    }
    await each(given.files, async ({ path, handle }) =>
      (await connectors.storeAt(path, "write")).publish(path, handle),
    );
    await each(given.removals, async (path) => (await connectors.storeAt(path, "write")).remove(path));
    for (const change of given.registrations) {
      const { Metastore } = await import("./hive/metastore.ts");
      await new Metastore(await connectors.named(change.connection, "hive", "write")).register(change);
    }
  }

  /** Never fails: what it cannot reach stays unseen. */
  async discard({ files }: Publication): Promise<void> {
    this.close();
    const discard = async ({ path, handle }: Publication["files"][number]): Promise<void> =>
      (await this.connectors.storeAt(path, "write")).discard(path, handle);
    await pMap(files, discard, { concurrency: atOnce.requests }).catch(() => undefined);
  }

  close(): void {
    for (const load of this.open.values()) load.rollBack();
  }

  private joined(parts: readonly OutputPart[]): Bytes {
    const { bytesOf } = this;
    return rereadable(async function* () {
      for (const part of parts) if (part.bytes > 0) yield* bytesOf(part);
    });
  }

  private async load(
    target: PostgresTarget,
    parts: readonly OutputPart[],
    signal: AbortSignal | undefined,
  ): Promise<Publication["loads"][number]> {
    const connection = await this.connectors.named(target.connection, "postgres", "write");
    const load = await (await import("./postgres/write.ts")).load(connection, target, this.joined(parts), signal);
    this.open.set(load.transaction, load);
    return { target, parts: [...parts], transaction: load.transaction };
  }

  private async outdatedBy({ fileSets, replaced }: UserFiles, signal: AbortSignal | undefined): Promise<string[]> {
    const outdated: string[] = [];
    for (const pattern of fileSets)
      for (const { kind, path } of await this.connectors.list(posix.dirname(pattern), signal))
        if (kind === "file" && isMemberOf(pattern, path)) outdated.push(path);
    for (const each of replaced) {
      const found: string[] = [];
      for await (const { kind, path } of this.connectors.walk(
        each.folder,
        ({ path }) => !isHidden(posix.basename(path)),
        signal,
      ))
        if (kind === "file") found.push(path);
      checkUnchanged({ ...each, folder: shownPath(each.folder) }, found);
      for (const path of found) outdated.push(path);
    }
    return outdated;
  }
}

/** A read tests only the bytes that it fetches, so a job that writes looks at all its inputs once more. */
export async function checkRemoteInputs(
  { stages }: JobPlan,
  connectors: Connectors,
  signal: AbortSignal | undefined,
): Promise<void> {
  const byFolder = new Map<string, Map<string, string>>();
  for (const file of stages.flatMap(filesScannedBy).filter((each) => isRemote(each.path) && !isTableShare(each))) {
    const folder = posix.dirname(file.path);
    byFolder.set(folder, (byFolder.get(folder) ?? new Map()).set(file.path, file.version));
  }
  const check = async ([folder, versions]: [string, Map<string, string>]): Promise<void> => {
    const entries = await (versions.size > atOnce.requests
      ? connectors.list(folder, signal)
      : Promise.all([...versions.keys()].map((path) => connectors.stat(path, signal))));
    for (const entry of entries)
      if (entry?.kind === "file" && versions.get(entry.path) === entry.version) versions.delete(entry.path);
    for (const path of versions.keys()) throw inputChanged(shownPath(path)).hinting("run the job again");
  };
  await pMap(byFolder, check, { concurrency: atOnce.uploads });
}
