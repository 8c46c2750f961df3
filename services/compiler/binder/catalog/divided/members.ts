// Dividing a table, giving it members, and keeping those in step with it.
import { isDeepStrictEqual } from "node:util";
import { isTemporary } from "#lib/catalog/names.ts";
import type { Bound, Constraint, ForeignKey, Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { alreadyExists, invalidQuery, limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { sameKernelType, typeName } from "#lib/types/forms.ts";
import { columnsIn } from "../../../plan/columns.ts";
import { isLiteral, isVolatile } from "../../../plan/expr.ts";
import type { Division, PartitionBound } from "../../../syntax/ast.ts";
import { parseStoredExpression } from "../../../syntax/sql/statement.ts";
import { bindConstant } from "../../constants.ts";
import { type Binding, blaming } from "../../context.ts";
import { Scope } from "../../scope.ts";
import { rewrite } from "../alter-columns.ts";
import { redefine } from "../alter-table.ts";
import { losesRows, tableWithId } from "../foreign-keys.ts";
import { followsTheClock } from "../generated.ts";
import { bindStoredExpression, storedText, textAt } from "../stored-sql.ts";
import { testStoredRows } from "../validation.ts";
import { dropDependents } from "../views.ts";
import { uniqueIndexes } from "../written-indexes.ts";
import { checkBound, openEnds } from "./bounds.ts";
import { isSameRule, leavesOf, lineOf, membersOf, movedTo, parentOf, treeOf } from "./tree.ts";

/** Every change of a divided table has a part for each. */
export const maxLeaves = 1024;

export async function divided(table: TableDefinition, node: Division, binding: Binding): Promise<TableDefinition> {
  if (table.external || table.partitionedBy || table.clustered)
    throw notSupported(`PARTITION BY ${node.method} with a LOCATION, or with another layout`);
  if (node.method === "LIST" && node.keys.length > 1) throw invalidQuery("PARTITION BY LIST takes one key");
  const all = table.columns.map((own) => ({ own, name: own.name, column: binding.ids.column(own.name, own.type) }));
  const [scope, label] = [new Scope([], all, undefined), "a partition key"];
  const used = new Set<number>();
  const keys = [];
  for (const span of node.keys) {
    const syntax = parseStoredExpression(textAt(span, binding));
    const expr = blaming(span, () => binding.library.settle(bindConstant(syntax, label, binding, scope)));
    const own = all.filter(({ column }) => columnsIn(expr).has(column.id)).map((each) => each.own);
    if (
      own.length === 0 ||
      isVolatile(expr) ||
      followsTheClock(textAt(span, binding)) ||
      own.some(({ generated }) => generated)
    )
      throw invalidQuery("a partition key must depend on the row's own columns alone").at(span);
    for (const { id } of own) used.add(id);
    keys.push({ text: await storedText(span, label, expr.type, binding, scope), type: expr.type });
  }
  return { ...table, divided: { method: node.method, keys, columns: [...used], members: [] } };
}

async function storedBound(node: PartitionBound, parent: Table, binding: Binding): Promise<Bound | undefined> {
  if (!node) return undefined;
  const { method, keys } = present(parent.divided);
  if ((method === "LIST") !== "values" in node) throw invalidQuery(`"${parent.name}" is partitioned by ${method}`);
  const textOf = async (span: Span, at: number): Promise<string> => {
    const [word, { type }, label] = [textAt(span, binding).toUpperCase(), present(keys[at]), "a partition's bound"];
    if (method === "RANGE" && openEnds[word]) return word;
    const text = await storedText(span, label, type, binding);
    const expr = await bindStoredExpression(text, label, type, binding);
    if (isVolatile(expr) || followsTheClock(text))
      throw notSupported("a bound that is random or of the moment").at(span);
    if (method === "RANGE" && isLiteral(expr, null)) throw invalidQuery("a range cannot end at null").at(span);
    return text;
  };
  if ("values" in node) return { values: await Promise.all(node.values.map((span) => textOf(span, 0))) };
  if (node.from.length !== keys.length || node.to.length !== keys.length)
    throw invalidQuery(`FROM and TO each take ${keys.length} value(s)`);
  return { from: await Promise.all(node.from.map(textOf)), to: await Promise.all(node.to.map(textOf)) };
}

function withMembers(parent: Table, members: NonNullable<Table["divided"]>["members"], binding: Binding): void {
  redefine(parent, { divided: { ...present(parent.divided), members } }, binding);
}

export async function attach(parent: Table, member: Table, node: PartitionBound, binding: Binding): Promise<void> {
  const { tables } = binding.catalog;
  if (!parent.divided) throw invalidQuery(`the table "${parent.name}" is not partitioned by RANGE or LIST`);
  if (member.external) throw notSupported("an external table as a partition");
  const line = lineOf(parent, tables);
  if (parentOf(member, tables) || line.includes(member)) throw invalidQuery(`"${member.name}" is a partition already`);
  if (isTemporary(parent.home) !== isTemporary(member.home))
    throw invalidQuery("a temporary table and a lasting one cannot be partitions of each other");
  if ([present(line.at(-1)), member].flatMap((table) => leavesOf(table, tables)).length > maxLeaves)
    throw limitExceeded("the number of a table's partitions by RANGE or LIST", maxLeaves);
  const bound = await storedBound(node, parent, binding);
  await checkBound(bound, parent, binding);
  checkColumns(member, parent);
  const fallback = membersOf(parent, tables)[parent.divided.members.findIndex((each) => !each.bound)];
  withMembers(parent, [...parent.divided.members, { table: member.id, ...(bound && { bound }) }], binding);
  for (const leaf of [member, ...(fallback ? [fallback] : [])].flatMap((table) => leavesOf(table, tables))) {
    await testStoredRows({ ...leaf, constraints: [], foreignKeys: [] }, binding, true);
    // So a job that is adding rows by the earlier bounds fails.
    redefine(leaf, {}, binding);
  }
}

export function detach(parent: Table, member: Table, binding: Binding): void {
  if (parentOf(member, binding.catalog.tables)?.id !== parent.id)
    throw invalidQuery(`"${member.name}" is no partition of "${parent.name}"`);
  withMembers(
    parent,
    present(parent.divided).members.filter(({ table }) => table !== member.id),
    binding,
  );
  redefine(member, {}, binding);
}

function checkColumns(member: Table, parent: Table): void {
  const shape = ({ type, declared, generated }: TableColumn): unknown => [
    typeName(type),
    declared,
    generated?.text.replace(/[\s"]/g, ""),
  ];
  const odd = [...parent.columns, ...member.columns].find(({ name }) => {
    const [theirs, own] = [parent, member].map(({ columns }) => columns.find((column) => column.name === name));
    return !theirs || !own || !sameKernelType(theirs.type, own.type) || !isDeepStrictEqual(shape(theirs), shape(own));
  });
  if (odd)
    throw invalidQuery(`the partition "${member.name}" must have the column "${odd.name}" as "${parent.name}" does`);
}

/** The member's rules, with those that its parent has gained and without those that it has lost. */
function inherited<Rule extends Constraint | ForeignKey>(
  rulesOf: (table: Table) => readonly Rule[] | undefined,
  member: Table,
  parent: Table,
  before: Table | undefined,
): { all: Rule[]; added: Rule[] } {
  // One whose column is being dropped goes by itself.
  const asOwn = (table: Table | undefined): Rule[] =>
    table
      ? (rulesOf(table) ?? [])
          .map((rule) => movedTo(member, rule, table))
          .filter(({ columns }) => !columns.includes(-1))
      : [];
  const [now, then] = [asOwn(parent), asOwn(before)];
  const isIn = (rules: readonly Rule[] | undefined) => (rule: Rule) =>
    !!rules?.some((other) => isSameRule(rule, other));
  const kept = (rulesOf(member) ?? []).filter((rule) => isIn(now)(rule) || !isIn(then)(rule));
  const added = now.filter((rule) => !isIn(kept)(rule));
  const dropped = added.find(isIn(then));
  if (dropped)
    throw invalidQuery(`the partition "${member.name}" must keep the constraint "${dropped.name}" of its parent`);
  const taken = added.find(({ name }) => kept.some((rule) => rule.name === name));
  if (taken)
    throw alreadyExists("constraint", taken.name).hinting(`the partition "${member.name}" has another of that name`);
  return { all: [...kept, ...added], added };
}

/** `before` is the parent as it was, if the table was its member then. */
async function follow(member: Table, parent: Table, before: Table | undefined, binding: Binding): Promise<void> {
  checkColumns(member, parent);
  const constraints = inherited((table) => table.constraints, member, parent, before);
  const foreignKeys = inherited((table) => table.foreignKeys, member, parent, before);
  if (constraints.all.filter(({ kind }) => kind === "primary key").length > 1)
    throw invalidQuery(`the partition "${member.name}" has another primary key`);
  const rules = { constraints: constraints.all, foreignKeys: foreignKeys.all };
  const isRequired = (table: Table | undefined, name: string): boolean =>
    !!table?.columns.some((column) => column.name === name && !column.nullable);
  const loose = member.columns.filter(({ name, nullable }) => nullable && isRequired(parent, name));
  const loosened = loose.find(({ name }) => isRequired(before, name));
  if (loosened) throw invalidQuery(`the column "${loosened.name}" is NOT NULL in "${parent.name}"`);
  if (loose.length > 0) {
    const columns = member.columns.map((column) => (loose.includes(column) ? { ...column, nullable: false } : column));
    return rewrite(member, { ...rules, columns }, binding);
  }
  if (isDeepStrictEqual(rules, { constraints: member.constraints ?? [], foreignKeys: member.foreignKeys ?? [] }))
    return;
  const isTested = ({ unvalidated }: Constraint | ForeignKey): boolean => !unvalidated;
  await testStoredRows(
    { ...member, constraints: constraints.added.filter(isTested), foreignKeys: foreignKeys.added.filter(isTested) },
    binding,
  );
  redefine(member, rules, binding);
}

/** Each leaf tests a key by itself. */
function checkKeys(table: Table): void {
  const { name, columns, constraints = [], divided } = table;
  if (uniqueIndexes(table).length > 0)
    throw notSupported(`a unique index that is partial or on expressions, across the partitions of "${name}"`);
  for (const { text } of divided?.keys ?? []) {
    const node = parseStoredExpression(text);
    const id = node.kind === "name" ? columns.find((column) => column.name === node.name.text)?.id : undefined;
    if (constraints.some((key) => !key.check && !key.columns.includes(id ?? -1)))
      throw invalidQuery(`a key of "${name}" must hold all of its partition columns`);
  }
}

/** Members go with their parent, and a parent forgets those that have gone. */
function settleDrops(cascade: boolean, binding: Binding): void {
  const { catalog, surroundings } = binding;
  const isThere = (id: string): boolean => tableWithId(id, catalog.tables) !== undefined;
  for (const gone of [...surroundings.catalog.tables.values()].filter(({ divided, id }) => divided && !isThere(id))) {
    const orphans = treeOf(gone, surroundings.catalog.tables).filter(({ id }) => isThere(id));
    const toTrash = catalog.changes.some((change) => change.kind === "drop-table" && change.toTrash);
    for (const { name, id } of orphans)
      catalog.change({ kind: "drop-table", name, tableId: id, ifExists: true, toTrash });
    dropDependents(
      orphans.map(({ name }) => name),
      cascade,
      binding,
    );
  }
  for (const table of [...catalog.tables.values()].filter(({ owner }) => !owner)) {
    const restoring = catalog.changes.find((change) => change.kind === "restore" && change.tableId === table.id);
    if (restoring && parentOf(table, catalog.tables))
      throw notSupported("restoring a partition in its place").hinting("DETACH it first");
    const { members = [] } = table.divided ?? {};
    const left = restoring ? [] : members.filter((member) => isThere(member.table));
    if (left.length < members.length) withMembers(table, left, binding);
  }
}

/** A foreign key that refers to a divided table must survive the loss of a member, or of its rows. */
async function retestReferences(table: Table, before: Table | undefined, binding: Binding): Promise<void> {
  const { catalog, surroundings } = binding;
  const leaves = leavesOf(table, catalog.tables);
  const isDiminished = (before ? leavesOf(before, surroundings.catalog.tables) : []).some(
    (leaf) => !leaves.some(({ id }) => id === leaf.id) || losesRows(leaf, binding),
  );
  for (const child of isDiminished ? [...catalog.tables.values()] : []) {
    const foreignKeys = child.foreignKeys?.filter((key) => key.table === table.id) ?? [];
    if (foreignKeys[0] && leaves.some(({ id }) => catalog.newRows.get(id)?.some(({ overwrites }) => overwrites)))
      throw stillUsed(table.name, foreignKeys[0].name, "foreign key").hinting("use DELETE and INSERT");
    await testStoredRows({ ...child, constraints: [], foreignKeys }, binding);
  }
}

/** After all of a statement's changes. */
export async function settleDivided(cascade: boolean, binding: Binding): Promise<void> {
  const { catalog, surroundings } = binding;
  settleDrops(cascade, binding);
  const changed = new Set(
    catalog.changes.map((change) => ("table" in change ? change.table.id : "tableId" in change && change.tableId)),
  );
  const roots = [...catalog.tables.values()].filter(
    (table) => table.divided && !table.owner && !parentOf(table, catalog.tables),
  );
  for (const tree of roots.map((root) => treeOf(root, catalog.tables))) {
    if (!tree.some((table) => changed.has(table.id) || losesRows(table, binding))) continue;
    for (const { name, id } of tree.filter((table) => table.divided)) {
      const [parent, before] = [present(catalog.tables.get(name)), tableWithId(id, surroundings.catalog.tables)];
      checkKeys(parent);
      for (const member of membersOf(parent, catalog.tables)) {
        const wasMember = before?.divided?.members.some(({ table }) => table === member.id);
        await follow(member, parent, wasMember ? before : undefined, binding);
      }
      await retestReferences(parent, before, binding);
    }
  }
}
