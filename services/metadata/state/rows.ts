// What the cluster's metadata holds. Rows never change in place, so a snapshot can be written while commits go on.
// Times are those of the log's records, in milliseconds since 1970.

import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Pending } from "#lib/catalog/pending.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { TrashedRows } from "#lib/catalog/trash.ts";
import type { Grant, TokenInfo } from "#lib/cluster/access.ts";
import type { AuditEntry } from "#lib/cluster/audit.ts";
import type { ErasureNotice } from "#lib/cluster/erasure.ts";
import type { JobCommit, JobInfo, JobPhase, JobRequest } from "#lib/cluster/job.ts";
import type { VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { Publication } from "#lib/connectors/publication.ts";
import type { KeptTrace, RecordBody } from "#lib/history/packed.ts";
import type { Touched } from "#lib/history/record.ts";
import type { IndexLine } from "#lib/history/search.ts";
import type { MirrorInfo, OutgoingMirror } from "#lib/mirror/api.ts";
import type { RowCounts } from "#lib/plan/row-counts.ts";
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
  /** Set while a mirror writes it. */
  readonly copy?:
    | {
        readonly mirror: string;
        /** A stream's at the source. Its expiry holds here only once the mirror has stopped. */
        readonly version?: string;
        readonly expires?: number | undefined;
        /** Set where it is not shown yet, and holds that version's bytes from this offset on. */
        readonly stagedAt?: number;
      }
    | undefined;
}

/** In the virtual cluster that it writes. */
export interface Mirror extends Omit<MirrorInfo, "lagMs"> {
  readonly id: string;
  readonly vc: string;
  /** The `identity` of what it reads. */
  readonly source: string;
  readonly mark: string;
  /** Of the source's contents that it shows. */
  readonly digest?: string;
  /** The ids of the source's latest erasures, for which it has purged. */
  readonly erasures?: readonly string[] | undefined;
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
  /** Set from a commit until its writes to other systems are in place. Then the job ends as `next` says, if it does. */
  readonly publishing?: { readonly publication: Publication; readonly next: JobPhase } | undefined;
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
  /** Where an erasure's last old file was destroyed. Caches and snapshots from before then must go. */
  readonly lastErased?: number;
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
  /** By `VC/TABLE-ID`, the job that last set out to compact it. */
  compactions: { readonly id: string; readonly job: string };
  mirrors: Mirror;
  /** By the virtual cluster that mirrors read. */
  mirrorSources: {
    readonly id: string;
    readonly identity: string;
    readonly outgoing: readonly (OutgoingMirror & { readonly token: string })[];
    readonly erasures?: ErasureNotice[];
  };
  /** Those whose old files are not all gone. What was retired up to `position` goes at `deadline`, even if it is being read. */
  erasures: {
    readonly id: string;
    readonly name: string;
    readonly vc: string;
    readonly position: number;
    readonly deadline: number;
    /** Streams that hold the bytes of deleted job records. The upkeep files the others in them again. */
    readonly recordStreams?: readonly string[];
    readonly isListOnly?: boolean;
    readonly isLastRound?: boolean;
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
  /** By virtual cluster and script. The one that ran longest ago comes first. */
  rowCounts: { readonly id: string; readonly counts: RowCounts };
  /** The last is the one that signs. A key is its salt together with the cluster's secret. */
  keys: { readonly id: string; readonly salt: string; readonly until?: number };
  tokens: TokenInfo;
  /** Oldest first. */
  audit: AuditEntry;
  /** By the virtual cluster that has received them. */
  grants: { readonly id: string; readonly grants: readonly (Grant & { readonly from: string })[] };
  /** Oldest first, like the next. */
  appendKeys: { readonly id: string; readonly time: number; readonly digest: string; readonly appended: Appended };
  requests: { readonly id: string; readonly time: number; readonly result: unknown };
}
