import type { CatalogChange } from "#lib/catalog/change.ts";
import { CatalogEditor, type CatalogSnapshot } from "#lib/catalog/editor.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Partition, Table, TableColumn } from "#lib/catalog/table.ts";
import type { HiveTableName } from "#lib/connectors/hive/registration.ts";
import type { NamedRowset } from "../context.ts";
import type { Relation } from "../scope.ts";

/** Rows that a job adds to a table. They are written once the table's last definition is known. */
export interface NewRows {
  readonly relation: Relation;
  /** Set once a later statement has read them, so that it sees the very rows that are stored. */
  readonly shared?: NamedRowset;
  /** What the relation's columns stand for. */
  readonly columns: readonly TableColumn[];
  /** Every row belongs to one of these, where the table has partitions. Unset, to any. */
  readonly partitions: readonly Partition[] | undefined;
  /** They replace the table's rows or, if it has partitions, those of the ones that are written. */
  readonly overwrites?: boolean;
}

/** Remembers which names it is asked for. */
class NotingMap<Value> extends Map<string, Value> {
  readonly asked = new Set<string>();

  override get(name: string): Value | undefined {
    this.asked.add(name);
    return super.get(name);
  }

  override has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

/** The catalog as the job's statements so far leave it. */
export class CatalogDraft extends CatalogEditor {
  override readonly tables: NotingMap<Table>;
  override readonly objects: NotingMap<CatalogObject>;
  readonly changes: CatalogChange[] = [];
  /** By the table's id. */
  readonly newRows = new Map<string, NewRows[]>();
  /** The connections that stand here as databases. */
  readonly attached = new Map<string, "hive" | "postgres">();
  /** By their names here, whether or not they exist. */
  readonly attachedTables = new Map<string, HiveTableName & { readonly isBucketed: boolean | undefined }>();
  private readonly creations = new Map<string, { ifNotExists: boolean }>();

  constructor(base: CatalogSnapshot) {
    super(base);
    this.tables = new NotingMap(base.tables);
    this.objects = new NotingMap(base.objects);
  }

  change(change: CatalogChange): void {
    this.apply(change);
    this.changes.push(change);
    if (change.kind === "create-table") this.creations.set(change.table.id, change);
  }

  add(tableId: string, rows: NewRows): void {
    const earlier = this.newRows.get(tableId);
    if (earlier) earlier.push(rows);
    else this.newRows.set(tableId, [rows]);
  }

  /** If another job creates the table first, an INSERT's rows must not vanish as those of CREATE TABLE AS do. */
  insistOn(tableId: string): void {
    const creation = this.creations.get(tableId);
    if (creation) creation.ifNotExists = false;
  }
}
