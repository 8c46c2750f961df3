// What a statement does to rows, in terms that say nothing of how a table stores it.
import type { Table } from "#lib/catalog/table.ts";
import type { Column } from "../../plan/expr.ts";
import type { Binding } from "../context.ts";
import { identifiedRows } from "./copy-on-write.ts";
import { type Identified, type Rows, unionOf, unionOfIdentified, without } from "./rows.ts";

/** `values` are what the rows become. */
export interface Altered extends Identified {
  readonly old: readonly Column[];
}

/** Each call of `rows` is a new use of the same rows. */
export interface Alteration {
  readonly kind: "update" | "delete";
  /** The ids of the columns that may get another value. */
  readonly assigned: readonly number[];
  rows(): Altered;
}

/** No stored row is in two of the alterations. */
export class TableChanges {
  readonly insertions: (() => Rows)[] = [];
  alterations: Alteration[] = [];

  constructor(
    readonly table: Table,
    private readonly binding: Binding,
  ) {}

  /** Whether there may be values in these columns that have not been tested. */
  writes(columns: readonly number[]): boolean {
    return this.insertions.length > 0 || this.assigns(columns);
  }

  assigns(columns: readonly number[]): boolean {
    return this.alterations.some(({ assigned }) => assigned.some((id) => columns.includes(id)));
  }

  altered(): Altered[] {
    return this.alterations.map(({ rows }) => rows());
  }

  untouched(): Identified {
    return without(identifiedRows(this.table, this.binding), this.altered(), this.binding);
  }

  /** The new rows, and the new versions of stored ones. */
  written(): Rows[] {
    return [...this.updated(), ...this.insertions.map((rows) => rows())];
  }

  /** The stored rows as they are by now. */
  surviving(): Identified {
    return unionOfIdentified([this.untouched(), ...this.updated()], this.binding);
  }

  result(): Rows {
    return unionOf([this.untouched(), ...this.written()], this.binding);
  }

  /** Adds an alteration of `surviving` rows, which takes the place of what was done to those before. */
  supersede(alteration: Alteration): void {
    const others = this.alterations.map((earlier) =>
      earlier.kind === "delete"
        ? earlier
        : { ...earlier, rows: () => without(earlier.rows(), [alteration.rows()], this.binding) },
    );
    this.alterations = [...others, alteration];
  }

  private updated(): Identified[] {
    return this.alterations.flatMap(({ kind, rows }) => (kind === "update" ? rows() : []));
  }
}

export class PendingChanges {
  /** By the table's id. */
  readonly tables = new Map<string, TableChanges>();

  constructor(private readonly binding: Binding) {}

  of(table: Table): TableChanges {
    const changes = this.tables.get(table.id) ?? new TableChanges(table, this.binding);
    this.tables.set(table.id, changes);
    return changes;
  }
}
