import { defaultVc } from "#lib/cluster/access.ts";
import { hasEnded, type JobPhase } from "#lib/cluster/job.ts";
import { Groups } from "#lib/collections/groups.ts";
import { present } from "#lib/errors/assert.ts";
import { reuseFolder } from "#lib/plan/reuse.ts";
import { lengthOf } from "#lib/store/layout.ts";
import { RecentChanges } from "./changes.ts";
import { Copies } from "./mirrors/copies.ts";
import type { Entry, Extent, Job, JobRecordRow, Rows, Settings } from "./rows.ts";
import { Journal, RowTable, Totals } from "./table.ts";

const usualCopies = 3;

export function rootOf(vc: string): string {
  return `root-${vc}`;
}

/** All of the cluster's metadata: tables of rows, and indexes that follow from them. */
export class State {
  /** Of the last record that was applied. */
  position = 0;
  time = 0;
  readonly journal = new Journal();

  /** The ids in each folder, by name. */
  readonly children = new Map<string, Map<string, string>>();
  readonly expiring = new Set<string>();
  /** Extents by the job that owns them, or under "" where a lease does. */
  readonly owned = new Groups();
  /** Extents that have bytes, and not just the usual number of sound replicas. */
  readonly irregular = new Set<string>();
  readonly usage = new Map<string, { replicas: number; bytes: number }>();
  /** Rises whenever a replica's file may have become garbage. */
  drops = 0;
  /** Jobs by `jobGroup`. */
  readonly jobGroups = new Groups();
  readonly jobsByKey = new Groups();
  /** Unfinished jobs by `openGroupOf`. */
  readonly openJobs = new Groups();
  /** Unfinished jobs that are past the queue, and so need a job manager. */
  readonly admitted = new Set<string>();
  /** Job records by `historyOf`, oldest first; those not yet filed by virtual cluster; and the rest by their stream. */
  readonly recordGroups = new Groups();
  readonly heldRecords = new Groups();
  readonly recordsByStream = new Groups();
  /** Entries by their kind and virtual cluster, oldest first. */
  readonly auditGroups = new Groups();
  /** Of jobs and of virtual clusters. */
  readonly changes = new RecentChanges();
  /** By virtual cluster: files, tables and trash, before replication. */
  readonly storedBytes = new Totals();
  readonly uncommittedBytes = new Totals();
  /** By virtual cluster, a position after which nothing that a mirror reads has changed. */
  readonly lastChanges = new Map<string, number>();
  readonly mirrorsByVc = new Groups();
  readonly shownCopies = new Copies();
  readonly stagedCopies = new Copies();
  /** The mirrors whose entries the current command has changed, or added to. */
  readonly touchedMirrors = new Set<string>();

  readonly tables: { readonly [Name in keyof Rows]: RowTable<Rows[Name]> } = {
    settings: new RowTable(this.journal),
    vcs: new RowTable(this.journal, ({ id }) => this.changes.note(rootOf(id), this.position)),
    entries: new RowTable(this.journal, (row, change) => this.indexEntry(row, change)),
    extents: new RowTable(this.journal, (row, change) => this.indexExtent(row, change)),
    trash: new RowTable(this.journal),
    retired: new RowTable(
      this.journal,
      ({ freed }, change) => freed && this.storedBytes.add(freed.vc, -change * freed.bytes),
    ),
    holds: new RowTable(this.journal),
    mirrors: new RowTable(this.journal, ({ id, vc }, change) => this.mirrorsByVc.update(vc, id, change)),
    mirrorSources: new RowTable(this.journal, ({ id }) => this.lastChanges.set(id, this.position)),
    catalogs: new RowTable(this.journal, ({ id }) => this.lastChanges.set(id, this.position)),
    compactions: new RowTable(this.journal),
    erasures: new RowTable(this.journal),
    jobs: new RowTable(this.journal, (row, change) => this.indexJob(row, change)),
    records: new RowTable(this.journal, (row, change) => this.indexRecord(row, change)),
    rowCounts: new RowTable(this.journal),
    keys: new RowTable(this.journal),
    tokens: new RowTable(this.journal),
    audit: new RowTable(this.journal, ({ id, vc, kind }, change) =>
      this.auditGroups.update(`${kind}/${vc ?? ""}`, id, change),
    ),
    grants: new RowTable(this.journal),
    appendKeys: new RowTable(this.journal),
    requests: new RowTable(this.journal),
  };

  private readonly sortedNames = new Map<string, string[]>();

  constructor() {
    this.tables.settings.set({
      id: "settings",
      revision: 0,
      recoveries: 0,
      collectionHeld: false,
      draining: [],
      snapshots: [],
    });
    this.addVc(defaultVc);
  }

  get settings(): Settings {
    return present(this.tables.settings.get("settings"));
  }

  adjust(changes: Partial<Settings>): void {
    this.tables.settings.set({ ...this.settings, ...changes });
  }

  /** Notes that a lookup may now have another answer. */
  revise(): void {
    this.adjust({ revision: this.settings.revision + 1 });
  }

  addVc(name: string): void {
    this.tables.vcs.set({ id: name, created: this.time });
    this.tables.entries.set({ id: rootOf(name), vc: name, name: "", modified: this.time });
  }

  namesIn(folder: string): readonly string[] {
    const names = this.sortedNames.get(folder) ?? [...(this.children.get(folder)?.keys() ?? [])].sort();
    // Sorting again for each page of a large folder would take quadratic time.
    if (names.length > 1000) this.sortedNames.set(folder, names);
    return names;
  }

  unfinishedJobs(): Job[] {
    return [...this.jobGroups.get(unfinished)].map((id) => present(this.tables.jobs.get(id)));
  }

  private indexCopy(entry: Entry, change: 1 | -1): void {
    const { vc, parent = "", name, copy } = entry;
    (copy?.stagedAt === undefined ? this.shownCopies : this.stagedCopies).update(entry, change);
    // Queries keep their shared results there, also where a mirror writes the root.
    const isCache = parent === rootOf(vc) && `/${name}` === reuseFolder;
    const mirror = (copy ?? this.tables.entries.get(parent)?.copy)?.mirror;
    if (mirror !== undefined && !isCache) this.touchedMirrors.add(mirror);
  }

  private indexEntry(entry: Entry, change: 1 | -1): void {
    const { id, vc, parent, name, expires, pieces, isExempt } = entry;
    if (entry.copy || this.tables.mirrors.size > 0) this.indexCopy(entry, change);
    if (pieces && !isExempt) this.storedBytes.add(vc, change * lengthOf(pieces));
    if (parent === undefined) return;
    this.lastChanges.set(vc, this.position);
    const siblings = this.children.get(parent) ?? new Map<string, string>();
    if (change > 0) siblings.set(name, id);
    else siblings.delete(name);
    if (siblings.size > 0) this.children.set(parent, siblings);
    else this.children.delete(parent);
    this.sortedNames.delete(parent);
    if (expires !== undefined) this.expiring[change > 0 ? "add" : "delete"](id);
  }

  private indexExtent({ id, vc, owner, uses, replicas, length, unsound, copy }: Extent, change: 1 | -1): void {
    if (uses === 0) this.uncommittedBytes.add(vc, change * length);
    if (owner !== undefined) this.owned.update(typeof owner === "string" ? owner : "", id, change);
    let count = 0;
    for (const node in replicas) {
      const usage = this.usage.get(node) ?? { replicas: 0, bytes: 0 };
      usage.replicas += change;
      usage.bytes += change * length;
      if (usage.replicas > 0) this.usage.set(node, usage);
      else this.usage.delete(node);
      count++;
    }
    if (length > 0 && (count !== usualCopies || unsound || copy)) this.irregular[change > 0 ? "add" : "delete"](id);
  }

  private indexRecord({ id, vc, interactive, filed }: JobRecordRow, change: 1 | -1): void {
    // A record that is only replaced keeps its place in the order.
    if (change > 0 || !this.tables.records.get(id)) this.recordGroups.update(historyOf(vc, interactive), id, change);
    if (filed) this.recordsByStream.update(filed.stream, id, change);
    else this.heldRecords.update(vc, id, change);
  }

  private indexJob({ id, vc, key, state, request }: Job, change: 1 | -1): void {
    this.jobGroups.update(hasEnded(state) ? historyOf(vc, request.interactive) : unfinished, id, change);
    if (key !== undefined) this.jobsByKey.update(`${vc}/${key}`, id, change);
    this.changes.note(id, this.position);
    if (hasEnded(state)) return;
    this.openJobs.update(openGroupOf(vc, state), id, change);
    if (state === "Running") this.admitted[change > 0 ? "add" : "delete"](id);
  }
}

export function openGroupOf(vc: string, phase: JobPhase): string {
  return `${phase}/${vc}`;
}

export const unfinished = "unfinished";

/** Queries are remembered apart from submitted jobs, so that they cannot crowd them out. */
export function historyOf(vc: string, interactive: boolean | undefined): string {
  return `${interactive ? "queries" : "jobs"}/${vc}`;
}
