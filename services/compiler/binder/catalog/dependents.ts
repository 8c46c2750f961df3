// What becomes of the things that need a sequence, function or type, once a statement has taken that away.

import { localName } from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { Declared } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { types } from "#lib/types/data-type.ts";
import { literal } from "../../plan/expr.ts";
import type { Binding } from "../context.ts";
import { checkBody } from "../routines/definition.ts";
import { allRoutines } from "../routines/overloads.ts";
import { type NamedColumn, Scope } from "../scope.ts";
import { changeColumns } from "./alter-columns.ts";
import { redefine } from "./alter-table.ts";
import { countersOf } from "./counters.ts";
import { generatedValue } from "./generated.ts";
import { objectsOf } from "./lookup.ts";
import { bindStoredExpression } from "./stored-sql.ts";
import { bindDomainCheck, partsOfType, typeNameOf, typesIn } from "./user-types.ts";
import { checkDependents, dropDependents } from "./views.ts";
import { bindKeys } from "./written-indexes.ts";

class Settling {
  /** Within their schemas and in lower case, the names of all that is gone or renamed. */
  private lost: string[] = [];
  private lostTypes: string[] = [];

  constructor(
    private readonly cascade: boolean,
    private readonly binding: Binding,
  ) {}

  private get tables(): Table[] {
    return [...this.binding.catalog.tables.values()].filter(({ owner }) => !owner);
  }

  /** Each round may drop more. */
  async settle(): Promise<void> {
    const { catalog, surroundings } = this.binding;
    const { changes } = catalog;
    for (let count = 0; count < changes.length; ) {
      count = changes.length;
      this.dropOrphanedSequences();
      const objects = [...surroundings.catalog.objects].flatMap(([key, object]) =>
        catalog.objects.has(key) ? [] : object,
      );
      const tables = [...surroundings.catalog.tables.values()].filter(
        (table) => catalog.tables.get(table.name) !== table,
      );
      const counters = (table: Table | undefined): string[] => (table ? countersOf(table).map(({ name }) => name) : []);
      this.lost = [
        ...objects.map((object) => object.routine?.name ?? localName(object)),
        ...tables.flatMap((table) => [
          ...(catalog.tables.has(table.name) ? [] : [localName(table)]),
          ...counters(table).filter((name) => !counters(catalog.tables.get(table.name)).includes(name)),
        ]),
      ].map((name) => name.toLowerCase());
      if (this.lost.length === 0) return;
      this.lostTypes = objects.filter(({ dataType }) => dataType).map(typeNameOf);
      dropDependents(
        objects.filter(({ dataType, routine }) => dataType ?? routine).map(objectKey),
        this.cascade,
        this.binding,
      );
      await this.dropWhatHasLostTypes();
      if (count < changes.length) continue;
      for (const table of this.tables) await this.settleTable(table);
      for (const object of objectsOf("data type", this.binding)) await this.settleDomain(object);
      for (const object of allRoutines(this.binding).filter(({ routine }) => routine.path))
        if (await this.isBroken(object.routine.body, "function", object.name, () => checkBody(object, this.binding)))
          this.drop(object);
    }
  }

  private drop({ kind, name, id }: CatalogObject): void {
    this.binding.catalog.change({ kind: "drop", object: { kind, name, id }, ifExists: true });
  }

  private release(lost: string, sort: string, user: string): true {
    if (!this.cascade) throw stillUsed(lost, user, sort).hinting("change that first, or drop with CASCADE");
    this.binding.warnings.push(`the ${sort} "${user}" is dropped too`);
    return true;
  }

  private dropOrphanedSequences(): void {
    const { tables, binding } = this;
    for (const { name, id: tableId, sequence } of tables) {
      const owner = sequence?.owner;
      if (
        !owner ||
        tables.some(({ id, columns }) => id === owner.table && columns.some((each) => each.id === owner.column))
      )
        continue;
      binding.catalog.change({ kind: "drop-table", name, tableId, ifExists: true });
      dropDependents([name], this.cascade, binding);
    }
  }

  private hasLostType(part: Declared, sort: string, user: string): boolean {
    const lost = typesIn(part).find((name) => this.lostTypes.includes(name));
    return lost !== undefined && this.release(lost, sort, user);
  }

  private async dropWhatHasLostTypes(): Promise<void> {
    const { binding } = this;
    if (this.lostTypes.length === 0) return;
    for (const object of [...binding.catalog.objects.values()]) {
      const { dataType, routine, name } = object;
      const parts = dataType ? partsOfType(dataType) : routine ? [...routine.parameters, ...routine.results] : [];
      if (parts.some((part) => this.hasLostType(part, routine ? "function" : "type", name))) this.drop(object);
    }
    for (const { name, columns } of this.tables.filter(({ view }) => !view)) {
      const going = columns.filter((column) => this.hasLostType(column, "column", `${name}.${column.name}`));
      if (going.length > 0) await this.dropColumns(name, going);
    }
  }

  private async dropColumns(table: string, columns: Table["columns"]): Promise<void> {
    const [{ binding }, span] = [this, { start: 0, end: 0 }];
    for (const column of columns) {
      const name = { text: column.name, exact: true, span };
      await changeColumns(
        present(binding.catalog.tables.get(table)),
        { action: "drop column", name, lenient: true, cascade: true, span },
        binding,
      );
    }
    await checkDependents(table, binding, true);
  }

  /** Only a text that has one of the lost names is bound again. */
  private async isBroken(
    text: string | undefined,
    sort: string,
    user: string,
    bind: (text: string) => unknown,
  ): Promise<boolean> {
    const words = new Set(text?.toLowerCase().match(/[\p{L}\p{N}_$]+/gu));
    const lost = this.lost.find((name) => words.has(name) || (/\W/.test(name) && text?.toLowerCase().includes(name)));
    try {
      if (text && lost) await bind(text);
      return false;
    } catch (error) {
      if (!(error instanceof OrreryError) || error.fault !== "user" || this.binding.surroundings.signal?.aborted)
        throw error;
      return this.release(present(lost), sort, user);
    }
  }

  private async settleTable(table: Table): Promise<void> {
    const { binding } = this;
    const broken = new Set<object>();
    const named = (names: readonly string[], ids: readonly number[]): NamedColumn[] =>
      names.map((name, at) => ({
        name,
        column: binding.ids.column(name, present(table.columns.find(({ id }) => id === ids[at])).type),
      }));
    for (const column of table.columns) {
      const bind = (text: string): unknown => bindStoredExpression(text, column.name, column.type, binding);
      if (await this.isBroken(column.default, "default of", `${table.name}.${column.name}`, bind)) broken.add(column);
    }
    for (const column of table.columns.filter(({ generated }) => generated)) {
      const row = table.columns.map(({ name, type }) => ({ name, column: binding.ids.column(name, type) }));
      const bind = (): unknown => generatedValue(column, row, binding);
      if (await this.isBroken(column.generated?.text, "column", `${table.name}.${column.name}`, bind))
        return this.dropColumns(table.name, [column]);
    }
    for (const constraint of table.constraints ?? []) {
      const { check, name, columns } = constraint;
      const bind = (text: string): unknown =>
        bindStoredExpression(
          text,
          name,
          types.boolean,
          binding,
          new Scope([], named(present(check).names, columns), undefined),
        );
      if (await this.isBroken(check?.text, "check", name, bind)) broken.add(constraint);
    }
    for (const index of table.indexes ?? []) {
      const { written, columns, name } = index;
      const bind = (): unknown => bindKeys(present(written), named(present(written).names, columns), binding);
      if (await this.isBroken(written && [...written.keys, written.where].join(" "), "index", name, bind))
        broken.add(index);
    }
    if (broken.size === 0) return;
    const columns = table.columns.map((each) => (broken.has(each) ? { ...each, default: undefined } : each));
    redefine(
      table,
      {
        columns,
        constraints: table.constraints?.filter((each) => !broken.has(each)),
        indexes: table.indexes?.filter((each) => !broken.has(each)),
      },
      binding,
    );
  }

  private async settleDomain(object: CatalogObject): Promise<void> {
    const [{ binding }, own] = [this, object.dataType];
    if (own?.sort !== "domain") return;
    const checks = [];
    for (const check of own.checks) {
      const bind = (text: string): unknown => bindDomainCheck(check.name, text, literal(null, own.type), binding);
      if (!(await this.isBroken(check.text, "check", check.name, bind))) checks.push(check);
    }
    const losesDefault = await this.isBroken(own.default, "default of", object.name, (text) =>
      bindStoredExpression(text, object.name, own.type, binding),
    );
    if (checks.length === own.checks.length && !losesDefault) return;
    const dataType = { ...own, checks, default: losesDefault ? undefined : own.default };
    binding.catalog.change({ kind: "create", object: { ...object, dataType }, ifPresent: "replace" });
  }
}

export function settleDependents(cascade: boolean, binding: Binding): Promise<void> {
  return new Settling(cascade, { ...binding, isDryRun: true }).settle();
}
