// The one meaning of each change: for the commit, and for the compiler, whose later statements see the earlier ones.

import { hash } from "node:crypto";
import { present } from "../errors/assert.ts";
import { limitExceeded } from "../errors/codes/compile.ts";
import { commitConflict } from "../errors/codes/store.ts";
import type { FileVersion } from "../volume/volume.ts";
import type { CatalogChange, SeenFiles } from "./change.ts";
import { movedTo, positionAfter, positionOf } from "./counter.ts";
import { strandsTombstones } from "./keyed/key.ts";
import { checkClaim, logAfter, redefinedLog, restartedLog } from "./keyed/log.ts";
import { type CatalogEntry, defaultHome, type Home, isSameHome, isTemporary, type Place, schemaName } from "./names.ts";
import { type CatalogObject, objectKey } from "./object.ts";
import type { Pending } from "./pending.ts";
import { advanced } from "./progress.ts";
import {
  definitionOf,
  heldFiles,
  type Partition,
  partitionKey,
  type Table,
  type TableFile,
  type TableLog,
} from "./table.ts";
import type { Segment } from "./table-index.ts";
import type { TableWrite } from "./transaction.ts";
import type { TrashedRows } from "./trash.ts";

/** The catalog at one moment: tables by name, and the rest by `objectKey`. */
export interface CatalogSnapshot {
  readonly tables: ReadonlyMap<string, Table>;
  readonly objects: ReadonlyMap<string, CatalogObject>;
  /** Oldest first. */
  readonly trash: readonly TrashedRows[];
  /** The changes of open transactions, which are not in the rest. */
  readonly pending: readonly Pending[];
}

export function catalogOf(
  tables: readonly Table[] = [],
  objects: readonly CatalogObject[] = [],
  trash: readonly TrashedRows[] = [],
  pending: readonly Pending[] = [],
): CatalogSnapshot {
  return {
    trash,
    pending,
    tables: new Map(tables.map((table) => [table.name, table])),
    objects: new Map(objects.map((object) => [objectKey(object), object])),
  };
}

export function filesByPartition({ files }: Table): Map<string, TableFile[]> {
  const found = new Map<string, TableFile[]>();
  for (const file of files) {
    const key = partitionKey(file.partition ?? []);
    if (!found.get(key)?.push(file)) found.set(key, [file]);
  }
  return found;
}

export function filesOf(table: Table, partition: Partition | undefined): TableFile[] {
  return partition ? (filesByPartition(table).get(partitionKey(partition)) ?? []) : table.files;
}

export function seenFiles(files: readonly TableFile[]): SeenFiles {
  return { count: files.length, hash: hash("sha1", files.map(({ path }) => path).join(), "base64") };
}

function checkSeen(name: string, files: readonly TableFile[], seen: SeenFiles): void {
  if (seen.count !== files.length || (seen.hash && seen.hash !== seenFiles(files).hash))
    throw commitConflict(name, "changed");
}

function filesAfter({ name, files }: Table, write: TableWrite): TableFile[] {
  const { compactsFrom } = write;
  const at = compactsFrom === undefined ? files.length : files.findIndex(({ path }) => path === compactsFrom);
  if (at < 0) throw commitConflict(name, "changed");
  return [...files.slice(0, at), ...write.files, ...files.slice(at)];
}

const maxTablePartitions = 100_000;

/** Why files leave a table. Unset, they cannot be restored. */
type Cause = TrashedRows["cause"] | undefined | false;

type Change<Kind> = Extract<CatalogChange, { kind: Kind }>;

/** Changes a copy of a catalog in place. A change that no longer fits throws a conflict. */
export class CatalogEditor implements CatalogSnapshot {
  readonly tables: Map<string, Table>;
  readonly objects: Map<string, CatalogObject>;
  trash: TrashedRows[];
  readonly pending: readonly Pending[];
  /** The files that no table holds any more. */
  readonly retired: FileVersion[] = [];
  /** The tables that IF NOT EXISTS did not create. */
  private readonly forestalled = new Set<string>();
  /** For the lists that were copied here, and so may grow in place. */
  private readonly partitionKeys = new WeakMap<Partition[], Set<string>>();
  private readonly copiedFolders = new WeakSet<object>();

  constructor(
    private readonly base: CatalogSnapshot,
    private readonly time = 0,
    /** Without the earlier steps of the same transaction. */
    private readonly committed = base,
  ) {
    this.trash = [...base.trash];
    this.pending = base.pending;
    this.tables = new Map(base.tables);
    this.objects = new Map(base.objects);
  }

  hasDatabase(name: string): boolean {
    return name === defaultHome.database || this.objects.has(objectKey({ kind: "database", name }));
  }

  hasSchema(home: Home): boolean {
    if (home.schema === defaultHome.schema || isTemporary(home)) return this.hasDatabase(home.database);
    const schema = this.objects.get(objectKey({ kind: "schema", name: schemaName(home) }));
    return schema !== undefined && isSameHome(schema.home, home);
  }

  /** Something that the schema holds. */
  memberOf(schema: CatalogObject): CatalogEntry | undefined {
    return [...this.tables.values(), ...this.objects.values()].find(
      (entry) => entry !== schema && isSameHome(entry.home, schema.home),
    );
  }

  hasPartition(table: Table, partition: Partition): boolean {
    return this.partitionsOf(table).keys.has(partitionKey(partition));
  }

  apply(change: CatalogChange): void {
    switch (change.kind) {
      case "create-table":
        this.createTable(change);
        break;
      case "drop-table":
        if (this.tables.has(change.name) || !change.ifExists) this.dropTable(this.existing(change), change.toTrash);
        break;
      case "rename-table": {
        const { home, ...table } = this.existing(change);
        this.checkTablePlace(change.to);
        if (this.tables.has(change.to.name)) throw commitConflict(change.to.name, "created");
        this.tables.delete(change.name);
        this.tables.set(change.to.name, { ...table, ...change.to });
        break;
      }
      case "alter-table": {
        const { name, id: tableId, revision = 0 } = change.table;
        const stored = this.existing({ name, tableId }, revision - 1);
        if (strandsTombstones(stored, change.table)) throw commitConflict(name, "changed");
        const { version, files, partitions, folders, analysis, segments, drawn, progress, log } = stored;
        this.tables.set(name, {
          ...change.table,
          version,
          files,
          ...(partitions && { partitions }),
          ...(folders && { folders }),
          ...(analysis && { analysis }),
          ...(drawn && { drawn }),
          ...(progress && { progress }),
          ...(log && { log }),
        });
        this.changeLog(name, (table) => redefinedLog(table, this.time));
        this.keepSegments(name, segments);
        break;
      }
      case "add-partition":
        if (!this.addPartition(this.existing(change), change.partition, change.folder) && !change.ifNotExists)
          throw commitConflict(change.name, "added the same partition to");
        break;
      case "drop-partition":
        this.dropPartition(change);
        break;
      case "truncate": {
        const { name, partition, seen, cause } = change;
        checkSeen(name, filesOf(this.existing(change), partition), seen);
        this.empty(name, partition && [partition], cause);
        break;
      }
      case "expect":
        checkSeen(change.name, this.existing(change).files, change.seen);
        break;
      case "draw":
        this.draw(change, change);
        break;
      case "restore":
        this.restore(change);
        break;
      case "purge": {
        const ids = new Set(change.entries);
        this.purge(({ id }) => ids.has(id));
        break;
      }
      case "create":
        this.create(change);
        break;
      case "drop":
        this.drop(change);
        break;
    }
  }

  write(write: TableWrite): void {
    // CREATE TABLE IF NOT EXISTS ... AS does nothing where another job has created the table first.
    if (this.forestalled.has(write.tableId)) {
      this.retire(heldFiles(write));
      return;
    }
    if (write.draw) {
      this.draw(write, write.draw);
      return;
    }
    const { name, replaced = [], replacesVersion, analysis } = write;
    const before = this.existing(write, write.revision ?? 0);
    if (write.advance) this.tables.set(name, { ...before, progress: advanced(name, before.progress, write.advance) });
    for (const partition of write.added ?? []) this.addPartition(before, partition);
    if (write.files.some(({ partition }) => partition && !this.hasPartition(before, partition)))
      throw commitConflict(name, "dropped a partition of");
    const cause = write.toTrash && "overwritten";
    if (replacesVersion !== undefined) {
      // The job's own earlier writes are no conflict.
      const earlier = this.base.tables.get(name);
      if (earlier?.id === before.id && earlier.version !== replacesVersion) throw commitConflict(name, "changed");
      this.empty(name, undefined, cause);
    } else if (replaced.length > 0) {
      const held = filesByPartition(before);
      for (const { partition, seen } of replaced) checkSeen(name, held.get(partitionKey(partition)) ?? [], seen);
      this.empty(
        name,
        replaced.map(({ partition }) => partition),
        cause,
      );
    }
    if (write.claim)
      checkClaim(
        write,
        [...this.committed.tables.values()].find(({ id }) => id === before.id),
      );
    const table = this.existing(write);
    if (analysis) this.tables.set(name, { ...table, analysis });
    else this.tables.set(name, { ...table, version: before.version + 1, files: filesAfter(table, write) });
    if (write.removed) this.removeFiles(name, write.removed);
    this.changeLog(name, (written) => logAfter(written, write, this.time));
    this.keepSegments(name, [...(table.segments ?? []), ...(write.segments ?? [])]);
  }

  /** Retires the files that only the feed held, if it no longer does. */
  changeLog(name: string, change: (table: Table) => TableLog | undefined): void {
    const table = this.tables.get(name) as Table;
    const log = change(table);
    if (log === table.log) return;
    const next = { ...table, log };
    this.tables.set(name, next);
    if (table.log?.feed) this.retire(heldFiles(table), next);
  }

  private removeFiles(name: string, paths: readonly string[]): void {
    const [table, goes] = [this.tables.get(name) as Table, new Set(paths)];
    const files = table.files.filter(({ path }) => !goes.has(path));
    if (files.length + goes.size !== table.files.length) throw commitConflict(name, "changed");
    const next = { ...table, files };
    this.retire(
      table.files.filter(({ path }) => goes.has(path)),
      next,
    );
    this.tables.set(name, next);
  }

  private draw(
    place: Pick<TableWrite, "name" | "tableId" | "revision">,
    { column, from, to, taker }: NonNullable<TableWrite["draw"]>,
  ): void {
    const table = this.existing(place, place.revision ?? 0);
    const { type, counter } = present(table.columns.find(({ id }) => id === column));
    const [counted, drawn] = [{ type, counter: present(counter) }, table.drawn?.[column]];
    const { last, isCalled } = positionOf(counted.counter, drawn);
    if (last !== from.last || isCalled !== from.isCalled)
      throw commitConflict(table.name, "changed", table.sequence ? "sequence" : "table");
    if (to === 0) return;
    const next = typeof to === "number" ? present(positionAfter(counted, from, BigInt(to))) : to;
    this.tables.set(table.name, { ...table, drawn: { ...table.drawn, [column]: movedTo(drawn, next, taker) } });
  }

  purge(goes: (entry: TrashedRows) => boolean): void {
    for (const { table } of this.trash.filter(goes)) this.retire(heldFiles(table));
    this.trash = this.trash.filter((entry) => !goes(entry));
  }

  /** Gives the table those that index one of its files by one of its indexes, and retires the rest. */
  private keepSegments(name: string, all: readonly Segment[] = []): void {
    if (all.length === 0) return;
    const table = this.tables.get(name) as Table;
    const held = new Set([...table.files.map(({ path }) => path), ...(table.indexes ?? []).map(({ id }) => id)]);
    const stays = ({ index, of }: Segment): boolean => held.has(index) && (!!table.external || held.has(of.path));
    this.retire(all.filter((segment) => !stays(segment)));
    this.tables.set(name, { ...table, segments: all.filter(stays) });
  }

  private discard(table: Table, cause: Cause, partition?: Partition): void {
    const { time, trash } = this;
    const { log, ...rows } = table;
    if (log?.feed) this.retire(heldFiles(table), rows);
    if (!cause || isTemporary(table.home) || table.view || table.sequence) this.retire(heldFiles(rows));
    else if (cause === "dropped" || table.files.length > 0) {
      const count = Number(trash.at(-1)?.id.split("-")[1] ?? 0) + 1;
      trash.push({ id: `${time.toString(36)}-${count}`, time, cause, table: rows, ...(partition && { partition }) });
    }
  }

  private restore({ entry: id, to, tableId, inPlace }: Change<"restore">): void {
    const entry = this.trash.find((each) => each.id === id);
    if (!entry) throw commitConflict(to.name, "restored or purged");
    this.trash.splice(this.trash.indexOf(entry), 1);
    const {
      partition,
      table: { home, ...old },
    } = entry;
    const place = { name: to.name, tableId };
    if (!inPlace) {
      this.checkTablePlace(to);
      if (this.tables.has(to.name)) throw commitConflict(to.name, "created");
      this.tables.set(to.name, { ...old, ...to, id: tableId });
      this.changeLog(to.name, (restored) => restartedLog(restored, undefined, this.time));
    } else if (partition) {
      this.addPartition(this.existing(place, old.revision ?? 0), partition, old.folders?.[partitionKey(partition)]);
      this.empty(to.name, [partition], "overwritten");
      const table = this.existing(place);
      this.tables.set(to.name, { ...table, files: [...table.files, ...old.files] });
      this.keepSegments(to.name, [...(table.segments ?? []), ...(old.segments ?? [])]);
    } else {
      const table = this.existing(place);
      this.discard(table, "overwritten");
      const isAlike = table.revision === old.revision;
      const revision = isAlike ? table.revision : (table.revision ?? 0) + 1;
      // A counter never goes back.
      const ahead = old.columns.flatMap(({ id, counter }) => {
        const [then, now] = [old.drawn?.[id], table.drawn?.[id]];
        const gain = then && now ? (BigInt(now.last) - BigInt(then.last)) * BigInt(counter?.step ?? 1) : 1n;
        return now && (gain > 0n || (gain === 0n && now.isCalled)) ? [[id, now]] : [];
      });
      const drawn = ahead.length > 0 && { drawn: { ...old.drawn, ...Object.fromEntries(ahead) } };
      this.tables.set(to.name, { ...old, ...to, version: table.version + 1, revision, ...drawn });
      this.changeLog(to.name, (restored) => restartedLog(restored, table.log, this.time));
    }
  }

  /** False if it is there already. */
  private addPartition(table: Table, partition: Partition, folder?: string): boolean {
    const [{ list, keys }, key] = [this.partitionsOf(table), partitionKey(partition)];
    if (keys.has(key)) return false;
    if (list.push(partition) > maxTablePartitions)
      throw limitExceeded("the number of a table's partitions", maxTablePartitions);
    keys.add(key);
    if (folder !== undefined) this.foldersOf(table)[key] = folder;
    return true;
  }

  private foldersOf({ name }: Table): Record<string, string> {
    const table = this.tables.get(name) as Table;
    if (table.folders && this.copiedFolders.has(table.folders)) return table.folders;
    const folders = { ...table.folders };
    this.copiedFolders.add(folders);
    this.tables.set(name, { ...table, folders });
    return folders;
  }

  private existing({ name, tableId }: Pick<TableWrite, "name" | "tableId">, revision?: number): Table {
    const table = this.tables.get(name);
    if (table?.id !== tableId) throw commitConflict(name, table ? "replaced" : "dropped");
    if (revision !== undefined && revision !== (table.revision ?? 0)) throw commitConflict(name, "altered");
    return table;
  }

  /** But for those that `holder` still has. */
  private retire(files: readonly FileVersion[], holder?: Table): void {
    const held = new Set(holder && heldFiles(holder).map(({ path }) => path));
    for (const file of files) if (!held.has(file.path)) this.retired.push(file);
  }

  private checkHome(home: Home | undefined): void {
    if (home && !this.hasSchema(home)) throw commitConflict(schemaName(home), "dropped", "schema");
  }

  private checkTablePlace({ name, home }: Place): void {
    this.checkHome(home);
    if (this.objects.has(objectKey({ kind: "view", name }))) throw commitConflict(name, "created", "view");
  }

  private createTable({ table, ifNotExists }: Change<"create-table">): void {
    const { name } = table;
    this.checkTablePlace(table);
    if (!this.tables.has(name)) {
      this.tables.set(name, { ...table, version: 0, files: [] });
      this.changeLog(name, (created) => redefinedLog(created, this.time));
    } else if (ifNotExists) this.forestalled.add(table.id);
    else throw commitConflict(name, "created");
  }

  private dropTable(table: Table, toTrash: boolean | undefined): void {
    this.tables.delete(table.name);
    // An external table lists no files, so the user's own are never retired.
    this.discard(table, toTrash && "dropped");
  }

  private partitionsOf({ name }: Table): { list: Partition[]; keys: Set<string> } {
    const table = this.tables.get(name) as Table;
    const known = table.partitions && this.partitionKeys.get(table.partitions);
    if (table.partitions && known) return { list: table.partitions, keys: known };
    const list = [...(table.partitions ?? [])];
    const keys = new Set(list.map(partitionKey));
    this.partitionKeys.set(list, keys);
    this.tables.set(name, { ...table, partitions: list });
    return { list, keys };
  }

  private dropPartition(change: Change<"drop-partition">): void {
    const { list, keys } = this.partitionsOf(this.existing(change));
    const { partition } = change;
    if (keys.delete(partitionKey(partition))) {
      list.splice(
        list.findIndex((other) => other.every((value, index) => value === partition[index])),
        1,
      );
      this.empty(change.name, [partition], change.toTrash && "dropped");
      const table = this.existing(change);
      if (table.folders) delete this.foldersOf(table)[partitionKey(partition)];
    } else if (!change.ifExists) throw commitConflict(change.name, "dropped the same partition of");
  }

  /** All of the table, or these partitions. */
  private empty(name: string, partitions: readonly Partition[] | undefined, cause: Cause): void {
    const table = this.tables.get(name) as Table;
    const { version } = table;
    if (!partitions) {
      this.discard({ ...table, ...(table.partitions && { partitions: [...table.partitions] }) }, cause);
      const { log, ...rest } = table;
      this.tables.set(name, { ...rest, version: version + 1, files: [], segments: undefined });
      this.changeLog(name, (emptied) => restartedLog(emptied, log, this.time));
      return;
    }
    const held = filesByPartition(table);
    const segmentsOf = (files: readonly TableFile[]): Segment[] | undefined => {
      const paths = new Set(files.map(({ path }) => path));
      return table.segments?.filter(({ of }) => paths.has(of.path));
    };
    for (const partition of partitions) {
      const key = partitionKey(partition);
      const [files, folder] = [held.get(key) ?? [], table.folders?.[key]];
      const own = {
        version,
        files,
        segments: segmentsOf(files),
        partitions: [partition],
        ...(table.drawn && { drawn: table.drawn }),
        ...(folder && { folders: { [key]: folder } }),
      };
      this.discard({ ...definitionOf(table), ...own }, cause, partition);
      held.delete(key);
    }
    const files = table.files.filter((file) => held.has(partitionKey(file.partition ?? [])));
    this.tables.set(name, {
      ...table,
      version: version + 1,
      files,
      segments: table.external ? table.segments : segmentsOf(files),
    });
  }

  private create({ object, ifPresent }: Change<"create">): void {
    const { kind, name, home } = object;
    this.checkHome(home && kind === "schema" ? { ...home, schema: defaultHome.schema } : home);
    if (kind === "view" && this.tables.has(name)) throw commitConflict(name, "created");
    if (!this.objects.has(objectKey(object)) || ifPresent === "replace") this.objects.set(objectKey(object), object);
    else if (ifPresent === "fail") throw commitConflict(name, "created", kind);
  }

  private drop({ object: { kind, name, id }, ifExists, toTrash }: Change<"drop">): void {
    const object = this.objects.get(objectKey({ kind, name }));
    if (!object && ifExists) return;
    if (object?.id !== id) throw commitConflict(name, object ? "replaced" : "dropped", kind);
    if (kind === "schema" && this.memberOf(object)) throw commitConflict(name, "added to", kind);
    this.objects.delete(objectKey(object));
    if (kind !== "database") return;
    for (const table of this.tables.values()) if (table.home?.database === name) this.dropTable(table, toTrash);
    for (const [key, { home }] of this.objects) if (home?.database === name) this.objects.delete(key);
  }
}
