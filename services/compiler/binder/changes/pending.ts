// What a statement does to rows, in terms that say nothing of how a table stores it.
import type { Table } from "#lib/catalog/table.ts";
import type { Column } from "../../plan/expr.ts";
import { compare } from "../../plan/operations.ts";
import { join, type Plan } from "../../plan/plan.ts";
import { leavesOf } from "../catalog/divided/tree.ts";
import type { Binding } from "../context.ts";
import { identifiedRows } from "./copy-on-write.ts";
import { ofLeaves, splitAlteration, splitInsertion } from "./divided.ts";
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
  /** Those of the insertions that take the place of any stored row with their key, unseen. */
  readonly replacements: (() => Rows)[] = [];
  alterations: Alteration[] = [];
  private mayAlterTwice = false;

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

  /** The altered rows as they are stored. The `old` of one that is altered twice is only what it was in between. */
  originals(): Rows[] {
    if (!this.mayAlterTwice) return this.altered().map(({ plan, old }) => ({ plan, values: old }));
    const stored = identifiedRows(this.table, this.binding);
    const { plan, id } = unionOfIdentified(
      this.altered().map((each) => ({ ...each, values: [] })),
      this.binding,
    );
    return [{ plan: join("semi", stored.plan, plan, [compare("=", stored.id, id)]), values: stored.values }];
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

  /** Takes back the updates of the rows that these alter again. */
  withdraw(later: readonly Alteration[]): void {
    this.mayAlterTwice ||= later.length > 0 && this.alterations.some(({ kind }) => kind === "update");
    const less = (rows: Altered): Altered =>
      without(
        rows,
        later.map((each) => each.rows()),
        this.binding,
      );
    this.alterations = this.alterations.map((earlier) =>
      earlier.kind === "delete" ? earlier : { ...earlier, rows: () => less(earlier.rows()) },
    );
  }

  private updated(): Identified[] {
    return this.alterations.flatMap(({ kind, rows }) => (kind === "update" ? rows() : []));
  }
}

/** An alteration as it was made of `table`. That may be a leaf's part of one that was made of `whole`. */
export interface Cause extends Alteration {
  readonly table: Table;
  readonly whole?: Table;
}

export class PendingChanges {
  /** By the table's id. None is divided. */
  readonly tables = new Map<string, TableChanges>();
  /** Those whose foreign keys are still to be followed. */
  causes: Cause[] = [];
  /** Plans that fail if they have a row. */
  readonly refusals: Plan[] = [];

  constructor(private readonly binding: Binding) {}

  untouched(table: Table): Identified {
    return table.divided ? ofLeaves(table, (leaf) => this.untouched(leaf), this.binding) : this.of(table).untouched();
  }

  surviving(table: Table): Identified {
    return table.divided ? ofLeaves(table, (leaf) => this.surviving(leaf), this.binding) : this.of(table).surviving();
  }

  result(table: Table): Rows {
    const { plan, values } = table.divided
      ? ofLeaves(table, (leaf) => this.result(leaf), this.binding)
      : this.of(table).result();
    return { plan, values };
  }

  isEmpty(table: Table): boolean {
    const leaves = leavesOf(table, this.binding.catalog.tables);
    return leaves.every((leaf) => leaf.files.length + this.of(leaf).insertions.length === 0);
  }

  async insert(table: Table, rows: () => Rows): Promise<void> {
    if (!table.divided) return void this.of(table).insertions.push(rows);
    const { all, parts } = await splitInsertion(rows(), table, this.binding);
    for (const { leaf, insertions } of parts) this.of(leaf).insertions.push(...insertions);
    if (parts.length === 0) this.refusals.push(all().plan);
  }

  replace(table: Table, rows: () => Rows): void {
    this.of(table).insertions.push(rows);
    this.of(table).replacements.push(rows);
  }

  /** Its rows are `untouched` ones or, if it `supersedes`, `surviving` ones. */
  async alter(table: Table, alteration: Alteration, supersedes = false): Promise<void> {
    this.causes.push({ ...alteration, table });
    const parts = table.divided
      ? await splitAlteration(alteration, table, this.binding)
      : [{ leaf: table, insertions: [], alterations: [alteration] }];
    for (const { leaf, insertions, alterations } of parts) {
      const changes = this.of(leaf);
      if (supersedes) changes.withdraw(alterations);
      changes.alterations.push(...alterations);
      changes.insertions.push(...insertions);
      if (table.divided) this.causes.push(...alterations.map((each) => ({ ...each, table: leaf, whole: table })));
    }
  }

  private of(table: Table): TableChanges {
    const changes = this.tables.get(table.id) ?? new TableChanges(table, this.binding);
    this.tables.set(table.id, changes);
    return changes;
  }
}
