// What the cluster's metadata holds. Rows never change in place, so a snapshot can be written while commits go on.
// Times are those of the log's records, in milliseconds since 1970.

import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Pending } from "#lib/catalog/pending.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { TrashedRows } from "#lib/catalog/trash.ts";
import type { Grant, TokenInfo } from "#lib/cluster/access.ts";
import type { JobCommit, JobInfo, JobRequest } from "#lib/cluster/job.ts";
import type { VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { KeptTrace, RecordBody } from "#lib/history/packed.ts";
import type { Touched } from "#lib/history/record.ts";
import type { IndexLine } from "#lib/history/search.ts";
import type { Piece } from "#lib/store/layout.ts";
import type { Appended, TrashEntry } from "#lib/volume/files.ts";

/** A folder, or a stream: a file, a table's file or a checkpoint. A stream's `version` is made from its id. */
export interface Entry {
  readonly id: string;
  readonly vc: string;
  /** Unset at a root, and where it lies in no folder. */
  readonly parent?: string | undefined;
  /** Without a parent: the path that it had, or the table that it belongs to. */
  readonly name: string;
  readonly modified: number;
  readonly pieces?: readonly Piece[] | undefined;
  readonly expires?: number | undefined;
  /** It holds job records, which count against no quota. */
  readonly isExempt?: true;
}

export interface Extent {
  readonly id: string;
  readonly vc: string;
  /** The generation of the replica on each node. One that leaves this never comes back, so its file can go. */
  readonly replicas: Readonly<Record<string, number>>;
  /** What every replica has synced, as far as the log knows. */
  readonly length: number;
  /** How many pieces of streams lie in it. */
  readonly uses: number;
  /** Its length can still grow. */
  readonly open?: true | undefined;
  /** The job that may commit it, or the end of its writer's lease. Without an owner or a use, it goes. */
  readonly owner?: string | number | undefined;
  readonly affinity?: string | undefined;
  /** Nodes whose replica is damaged or missing. Each stays until it is replaced, for the blocks that it has. */
  readonly unsound?: readonly string[] | undefined;
  readonly copy?: { readonly node: string; readonly generation: number; readonly until: number } | undefined;
}

export interface Job extends JobInfo {
  readonly request: JobRequest;
  /** The id of the token that submitted it. */
  readonly submitter: string;
  readonly mayWrite: boolean;
  /** It has pods of its own. */
  readonly dedicated?: boolean;
  readonly claimed?: number;
  /** The position of its first claim. What was retired later may be among its inputs. */
  readonly pin?: number;
  readonly checkpoint?: string | undefined;
  readonly events: JobCommit["events"];
  readonly results: JobCommit["results"];
  /** These two pass to its record when it ends. */
  readonly traces?: readonly KeptTrace[] | undefined;
  readonly touched?: Touched | undefined;
  /** It got one as it ended, which may have gone since. */
  readonly hasRecord?: true;
}

/** Of an ended job. It is either `held` or `filed`. */
export interface JobRecordRow {
  readonly id: string;
  readonly vc: string;
  readonly interactive?: boolean | undefined;
  readonly line: IndexLine;
  /** Those of its large traces. */
  readonly streams: readonly string[];
  readonly held?: RecordBody | undefined;
  readonly filed?: { readonly stream: string; readonly start: number; readonly end: number };
}

export interface SnapshotPlace {
  readonly position: number;
  readonly blob: string;
  readonly length: number;
}

export interface Settings {
  readonly id: "settings";
  /** Rises whenever a lookup's answer may change. */
  readonly revision: number;
  readonly recoveries: number;
  readonly collectionHeld: boolean;
  readonly draining: readonly string[];
  /** The latest, then the one before it. */
  readonly snapshots: readonly SnapshotPlace[];
}

export interface Rows {
  settings: Settings;
  vcs: {
    readonly id: string;
    readonly created: number;
    readonly settings?: VcSettings;
    readonly closed?: boolean | undefined;
  };
  entries: Entry;
  extents: Extent;
  trash: TrashEntry & { readonly vc: string };
  /** Entries that go once no reader can need them. */
  retired: {
    readonly id: string;
    readonly position: number;
    readonly until: number;
    readonly freed?: { readonly vc: string; readonly bytes: number };
  };
  /** Backups under way. What their virtual cluster retires after the position `pin` stays. */
  holds: {
    readonly id: string;
    readonly vc: string;
    readonly holder: string;
    readonly pin: number;
    readonly until: number;
  };
  /** By virtual cluster. */
  catalogs: {
    readonly id: string;
    readonly revision: number;
    readonly tables: readonly Table[];
    readonly objects?: readonly CatalogObject[];
    readonly trash?: readonly TrashedRows[];
    readonly pending?: readonly Pending[];
  };
  jobs: Job;
  records: JobRecordRow;
  /** The last is the one that signs. A key is its salt together with the cluster's secret. */
  keys: { readonly id: string; readonly salt: string; readonly until?: number };
  tokens: TokenInfo;
  /** By the virtual cluster that has received them. */
  grants: { readonly id: string; readonly grants: readonly (Grant & { readonly from: string })[] };
  /** Oldest first, like the next. */
  appendKeys: { readonly id: string; readonly time: number; readonly digest: string; readonly appended: Appended };
  requests: { readonly id: string; readonly time: number; readonly result: unknown };
}
