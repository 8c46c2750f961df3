// What CREATE TABLE copies from another table.
import { randomUUID } from "node:crypto";
import { localName } from "#lib/catalog/names.ts";
import type { Constraint, Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { LikeClause } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { freeName } from "./constraints.ts";
import { movedTo } from "./divided/tree.ts";
import { findTable, unknownTable } from "./lookup.ts";

function modelOf({ table }: LikeClause, binding: Binding): Table {
  const model = findTable(table, binding);
  if (!model) throw unknownTable(table, binding);
  return model;
}

export function copiedColumns(like: LikeClause, binding: Binding): Omit<TableColumn, "id">[] {
  const has = (part: string): boolean => like.including.includes(part);
  return modelOf(like, binding).columns.map(
    ({ id, added, source, generated, counter, comment, default: fallback, ...field }) => ({
      ...field,
      ...(has("DEFAULTS") && fallback !== undefined && { default: fallback }),
      ...(has("IDENTITY") && counter && { counter }),
      ...(has("COMMENTS") && comment !== undefined && { comment }),
    }),
  );
}

/** The parts that name columns by their ids. */
export function withCopiedRules(table: TableDefinition, like: LikeClause, binding: Binding): TableDefinition {
  const model = modelOf(like, binding);
  const has = (part: string): boolean => like.including.includes(part);
  const moved = <Part extends { columns: number[] }>(part: Part): Part => movedTo(table, part, model);
  const namesOf = (ids: readonly number[]): string[] =>
    ids.map((id) => present(model.columns.find((each) => each.id === id)).name);
  const columns = table.columns.map((column) => {
    const { generated } = model.columns.find(({ name }) => name === column.name) ?? {};
    return generated && has("GENERATED") ? { ...column, generated: moved(generated) } : column;
  });
  const constraints: Constraint[] = [...(table.constraints ?? [])];
  for (const rule of model.constraints ?? []) {
    if (!has(rule.check ? "CONSTRAINTS" : "INDEXES")) continue;
    if (rule.kind === "primary key" && constraints.some(({ kind }) => kind === rule.kind))
      throw invalidQuery("a table can have only one primary key").at(like.table.span);
    const names = namesOf(rule.columns);
    const name = rule.check ? rule.name : freeName(rule.kind, names, { ...table, constraints });
    constraints.push({ ...moved(rule), name, unvalidated: undefined });
  }
  const indexes = (has("INDEXES") ? (model.indexes ?? []) : []).map((index, at) => {
    const name = [localName(table), ...namesOf(index.columns), `idx${at || ""}`].join("_");
    return { ...moved(index), id: randomUUID(), name };
  });
  return {
    ...table,
    columns,
    ...(constraints.length > 0 && { constraints }),
    ...(indexes.length > 0 && { indexes: [...(table.indexes ?? []), ...indexes] }),
  };
}
