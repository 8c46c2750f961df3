// What an erasure needs of a plain folder or a virtual cluster, beyond running jobs.
import type { SavedCatalog } from "#lib/backup/catalog.ts";
import type { TrashedRows } from "#lib/catalog/trash.ts";
import type { PurgeOutcome, PurgeRequest } from "#lib/cluster/erasure.ts";
import type { Files } from "#lib/volume/files.ts";
import { type PlaceFlags, placeOf } from "../place.ts";

export type Catalog = SavedCatalog & { readonly trash: readonly TrashedRows[] };

export interface Site {
  readonly kind: "folder" | "cluster";
  readonly files: Files;
  readonly usualGraceMs: number;
  /** From the end of the grace period until the last byte is deleted. */
  readonly sweepMs: number;
  /** For the list of subjects, in case the command is killed. */
  readonly listLifetimeMs: number | undefined;
  catalog(): Promise<Catalog>;
  /** Throws if writing the file again would leave its bytes behind. */
  checkReplaceable(path: string): void;
  /** Entries of the trash of files that this user cannot see. */
  hiddenTrash(): Promise<number>;
  /** The ids of the ended jobs whose records pass the test. */
  findRecords(test: (record: unknown) => boolean, signal?: AbortSignal): Promise<string[]>;
  purge(request: PurgeRequest, signal?: AbortSignal): Promise<PurgeOutcome>;
}

export async function openSite(flags: PlaceFlags): Promise<Site> {
  const place = placeOf(flags);
  if (place.kind === "folder") return (await import("./folder-site.ts")).folderSite(place.root);
  return (await import("./cluster-site.ts")).clusterSite(place);
}
