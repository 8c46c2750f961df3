// The decoded copies of a plain folder's managed tables.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { isTemporary } from "#lib/catalog/names.ts";
import type { TableWrite } from "#lib/catalog/transaction.ts";
import { present } from "#lib/errors/assert.ts";
import { systemCode } from "#lib/errors/system.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { DecodedCopies } from "#lib/formats/parquet/decoded/copies.ts";
import { Shelf } from "#lib/formats/parquet/decoded/shelf.ts";
import { leastDecodedRows } from "#lib/formats/parquet/decoded/slabs.ts";
import { loadFooters } from "#lib/formats/parquet/footers.ts";
import type { KernelPool } from "#lib/kernel/pool.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { immutableVersion } from "#lib/volume/folder-volume.ts";
import { storeFolderName } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { FolderStore } from "#services/metadata/folder/folder-store.ts";

const shelfIn = (root: string): string => join(root, storeFolderName, "decoded");
const contentOf = ({ path, size }: FileVersion): string => `${size} ${path}`;

export function folderCopies({ volume }: FolderStore, kernels: () => KernelPool): DecodedCopies | undefined {
  if (process.env.ORRERY_DECODED_COPIES === "off") return undefined;
  const root = realpathSync.native(volume.root);
  return new DecodedCopies({
    folder: shelfIn(root),
    kernels,
    contentOf: (file) => (file.version === immutableVersion ? contentOf(file) : undefined),
    open: ({ path }) => ({ path: join(root, path), holds: () => true, release: () => undefined }),
  });
}

/** A dropped table's files stay in the trash, but their copies go at once. */
export async function sweepCopies(copies: DecodedCopies, store: FolderStore): Promise<void> {
  await sweepShelf(store, copies.shelf).catch((error) => (systemCode(error) ? undefined : Promise.reject(error)));
}

/** Also where this process makes no copies. */
export function sweepShelf(store: FolderStore, shelf = new Shelf(shelfIn(store.volume.root))): Promise<void> {
  return shelf.keepOnly(async () =>
    [...(await store.latest()).state.tables.values()].flatMap(({ files }) =>
      files.filter(({ rows }) => rows >= leastDecodedRows).map(contentOf),
    ),
  );
}

/** A command that only queries ends before it could decode anything, so loading and ANALYZE do that for it. */
export async function decodeLoaded(
  { outputs }: JobPlan,
  writes: readonly TableWrite[],
  { store, workspace, signal }: { store: FolderStore; workspace: Workspace; signal: AbortSignal | undefined },
): Promise<void> {
  // What one change rewrites, the next is likely to.
  if (outputs.some(({ target }) => target.kind === "removal" || target.kind === "count")) return;
  const { tables } = (await store.latest()).state;
  const files = writes
    .filter(({ name }) => !isTemporary(tables.get(name)?.home))
    .flatMap(({ name, files, analysis }) => (analysis ? (tables.get(name)?.files ?? []) : files))
    .filter(({ rows }) => rows >= leastDecodedRows);
  // The job has committed, so nothing here may fail it.
  const footers = await loadFooters(workspace, files, signal).catch(() => []);
  for (const [at, footer] of footers.entries())
    await workspace.decoded?.decodeWhole(present(files[at]), footer, signal);
}
