// The one meaning of each change: for the commit, and for the compiler, whose later statements see the earlier ones.
import { commitConflict } from "../errors/codes/store.ts";
import type { CatalogChange, SeenFiles } from "./change.ts";
import { type CatalogEntry, defaultHome, type Home, isSameHome, type Place, schemaName } from "./names.ts";
import { type CatalogObject, objectKey } from "./object.ts";
import { type Partition, partitionKey, type Table, type TableFile } from "./table.ts";
import type { TableWrite } from "./transaction.ts";

/** The catalog at one moment: tables by name, and the rest by `objectKey`. */
export interface CatalogSnapshot {
  readonly tables: ReadonlyMap<string, Table>;
  readonly objects: ReadonlyMap<string, CatalogObject>;
}

export function catalogOf(tables: readonly Table[] = [], objects: readonly CatalogObject[] = []): CatalogSnapshot {
  return {
    tables: new Map(tables.map((table) => [table.name, table])),
    objects: new Map(objects.map((object) => [objectKey(object), object])),
  };
}

function isIn(partition: Partition | undefined): (file: TableFile) => boolean {
  const key = partition && partitionKey(partition);
  return (file) => key === undefined || key === partitionKey(file.partition ?? []);
}

export function seenFiles({ files }: Table, partition: Partition | undefined): SeenFiles {
  const own = files.filter(isIn(partition));
  return { count: own.length, last: own.at(-1)?.path };
}

type Change<Kind> = Extract<CatalogChange, { kind: Kind }>;

/** Changes a copy of a catalog in place. A change that no longer fits throws a conflict. */
export class CatalogEditor implements CatalogSnapshot {
  readonly tables: Map<string, Table>;
  readonly objects: Map<string, CatalogObject>;
  /** The files that no table holds any more. */
  readonly retired: TableFile[] = [];
  /** The tables that IF NOT EXISTS did not create. */
  private readonly forestalled = new Set<string>();
  /** For the lists that were copied here, and so may grow in place. */
  private readonly partitionKeys = new WeakMap<Partition[], Set<string>>();

  constructor(private readonly base: CatalogSnapshot) {
    this.tables = new Map(base.tables);
    this.objects = new Map(base.objects);
  }

  hasDatabase(name: string): boolean {
    return name === defaultHome.database || this.objects.has(objectKey({ kind: "database", name }));
  }

  hasSchema(home: Home): boolean {
    if (home.schema === defaultHome.schema) return this.hasDatabase(home.database);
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
        if (this.tables.has(change.name) || !change.ifExists) this.dropTable(this.existing(change));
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
        const { version, files, partitions } = this.existing({ name, tableId }, revision - 1);
        this.tables.set(name, { ...change.table, version, files, ...(partitions && { partitions }) });
        break;
      }
      case "add-partition": {
        const { list, keys } = this.partitionsOf(this.existing(change));
        const key = partitionKey(change.partition);
        if (!keys.has(key)) list.push(change.partition);
        else if (!change.ifNotExists) throw commitConflict(change.name, "added the same partition to");
        keys.add(key);
        break;
      }
      case "drop-partition":
        this.dropPartition(change);
        break;
      case "truncate": {
        const table = this.existing(change);
        const { count, last } = seenFiles(table, change.partition);
        if (count !== change.seen.count || last !== change.seen.last) throw commitConflict(table.name, "changed");
        this.empty(table, change.partition);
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
      this.retire(write.files);
      return;
    }
    const table = this.existing(write, write.revision ?? 0);
    if (write.files.some(({ partition }) => partition && !this.hasPartition(table, partition)))
      throw commitConflict(write.name, "dropped a partition of");
    const replaces = write.replacesVersion !== undefined;
    if (replaces) {
      // The job's own earlier writes are no conflict.
      const earlier = this.base.tables.get(write.name);
      if (earlier?.id === table.id && earlier.version !== write.replacesVersion)
        throw commitConflict(write.name, "changed");
      this.retire(table.files);
    }
    const files = replaces ? write.files : [...table.files, ...write.files];
    this.tables.set(write.name, { ...table, version: table.version + 1, files });
  }

  private existing({ name, tableId }: Pick<TableWrite, "name" | "tableId">, revision?: number): Table {
    const table = this.tables.get(name);
    if (table?.id !== tableId) throw commitConflict(name, table ? "replaced" : "dropped");
    if (revision !== undefined && revision !== (table.revision ?? 0)) throw commitConflict(name, "altered");
    return table;
  }

  private retire(files: readonly TableFile[]): void {
    for (const file of files) this.retired.push(file);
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
    if (!this.tables.has(name)) this.tables.set(name, { ...table, version: 0, files: [] });
    else if (ifNotExists) this.forestalled.add(table.id);
    else throw commitConflict(name, "created");
  }

  private dropTable(table: Table): void {
    this.tables.delete(table.name);
    // An external table lists no files, so the user's own are never retired.
    this.retire(table.files);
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
      this.empty(this.existing(change), partition);
    } else if (!change.ifExists) throw commitConflict(change.name, "dropped the same partition of");
  }

  private empty(table: Table, partition: Partition | undefined): void {
    const goes = isIn(partition);
    this.retire(table.files.filter(goes));
    const files = table.files.filter((file) => !goes(file));
    this.tables.set(table.name, { ...table, version: table.version + 1, files });
  }

  private create({ object, ifPresent }: Change<"create">): void {
    const { kind, name, home } = object;
    this.checkHome(home && kind === "schema" ? { ...home, schema: defaultHome.schema } : home);
    if (kind === "view" && this.tables.has(name)) throw commitConflict(name, "created");
    if (!this.objects.has(objectKey(object)) || ifPresent === "replace") this.objects.set(objectKey(object), object);
    else if (ifPresent === "fail") throw commitConflict(name, "created", kind);
  }

  private drop({ object: { kind, name, id }, ifExists }: Change<"drop">): void {
    const object = this.objects.get(objectKey({ kind, name }));
    if (!object && ifExists) return;
    if (object?.id !== id) throw commitConflict(name, object ? "replaced" : "dropped", kind);
    if (kind === "schema" && this.memberOf(object)) throw commitConflict(name, "added to", kind);
    this.objects.delete(objectKey(object));
    if (kind !== "database") return;
    for (const table of this.tables.values()) if (table.home?.database === name) this.dropTable(table);
    for (const [key, { home }] of this.objects) if (home?.database === name) this.objects.delete(key);
  }
}
