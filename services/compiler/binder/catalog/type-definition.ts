// CREATE, ALTER and DROP of enumerations, composite types and domains.
import { randomUUID } from "node:crypto";
import { type CatalogEntry, isTemporary, localName } from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { UserType } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, limitExceeded, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { type Enumeration, types } from "#lib/types/data-type.ts";
import { relabel } from "../../functions/core/conversions.ts";
import { enumerationOf } from "../../functions/core/enumerations.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, compare } from "../../plan/operations.ts";
import type { NamedObject, ObjectName, ObjectStatement, TypeChange } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { refuseDuplicates } from "../scope.ts";
import { rewrite } from "./alter-columns.ts";
import { redefine } from "./alter-table.ts";
import { findObject, newPlace, objectsOf, unknownObject } from "./lookup.ts";
import { storedText } from "./stored-sql.ts";
import { bindStoredType, domainDefault, holdsType, isBuiltInType, typeNameOf, valueScope } from "./user-types.ts";

type Sort<Name> = UserType & { readonly sort: Name };

const maxLabels = 10_000;
const maxLabelBytes = 63;

function withLabels(labels: readonly string[]): Sort<"enum"> {
  if (labels.length > maxLabels) throw limitExceeded("the number of an enumeration's labels", maxLabels);
  if (labels.some((label) => Buffer.byteLength(label) > maxLabelBytes))
    throw limitExceeded("the bytes of a label", maxLabelBytes);
  const seen = new Set<string>();
  const twice = labels.find((label) => seen.size === seen.add(label).size);
  if (twice !== undefined) throw alreadyExists("label", twice);
  return { sort: "enum", labels: [...labels] };
}

function changedEnum(own: Sort<"enum">, change: TypeChange): Sort<"enum"> {
  const { labels } = own;
  const positionOf = (label: string): number => {
    if (!labels.includes(label)) throw unknownName("label", label);
    return labels.indexOf(label);
  };
  if (change.what === "rename label") return withLabels(labels.with(positionOf(change.label), change.to));
  if (change.what !== "add label") throw invalidQuery("an enumeration is no domain");
  if (change.lenient && labels.includes(change.label)) return own;
  const at = change.beside === undefined ? labels.length : positionOf(change.beside) + Number(change.isAfter);
  return withLabels(labels.toSpliced(at, 0, change.label));
}

async function changedDomain(
  own: Sort<"domain">,
  domain: string,
  change: TypeChange,
  binding: Binding,
): Promise<Sort<"domain">> {
  const { checks, type } = own;
  const has = (name: string): boolean => checks.some((check) => check.name === name);
  switch (change.what) {
    case "default":
      return {
        ...own,
        default: change.default && (await storedText(change.default, `the default of ${domain}`, type, binding)),
      };
    case "nullable":
      return { ...own, nullable: change.nullable };
    case "add check": {
      if (change.isTrusted) throw notSupported("NOT VALID for a domain's check");
      let name = change.name?.text ?? `${domain}_check`;
      for (let number = 1; !change.name && has(name); number++) name = `${domain}_check${number}`;
      if (has(name)) throw alreadyExists("constraint", name);
      const text = await storedText(
        change.check,
        `the check "${name}"`,
        types.boolean,
        binding,
        valueScope(type, binding),
      );
      return { ...own, checks: [...checks, { name, text }] };
    }
    case "add label":
    case "rename label":
      throw invalidQuery("a domain has no labels");
    default: {
      const { text, span } = change.name;
      if (!has(text) && !("lenient" in change && change.lenient)) throw unknownName("constraint", text).at(span);
      if (change.what === "drop check") return { ...own, checks: checks.filter(({ name }) => name !== text) };
      if (change.what === "validate") return own;
      if (has(change.to.text)) throw alreadyExists("constraint", change.to.text).at(change.to.span);
      return {
        ...own,
        checks: checks.map((check) => (check.name === text ? { ...check, name: change.to.text } : check)),
      };
    }
  }
}

type Creation = ObjectStatement & { readonly action: "create enum" | "create composite" | "create domain" };

async function definitionOf(node: Creation, name: string, binding: Binding): Promise<UserType> {
  if (node.action === "create enum") return withLabels(node.labels);
  if (node.action === "create composite") {
    if (node.members.length === 0) throw notSupported("a type without fields");
    refuseDuplicates(
      "field",
      node.members.map((member) => member.name),
    );
    return {
      sort: "composite",
      members: node.members.map((member) => ({ name: member.name.text, ...bindStoredType(member.type, binding) })),
    };
  }
  const base = bindStoredType(node.type, binding);
  let own: Sort<"domain"> = {
    sort: "domain",
    ...base,
    nullable: true,
    default: domainDefault(base, binding),
    checks: [],
  };
  for (const change of node.changes) own = await changedDomain(own, name, change, binding);
  return own;
}

export function checkTypePlace(entry: CatalogEntry, binding: Binding): void {
  if (isTemporary(entry.home)) throw notSupported("a temporary type");
  const [{ objects, tables }, { name }] = [binding.catalog, entry];
  const isTaken =
    tables.has(name) || (["data type", "view"] as const).some((kind) => objects.has(objectKey({ kind, name })));
  if (isTaken || isBuiltInType(localName(entry), binding)) throw alreadyExists("type", name);
}

export async function bindCreateType(node: Creation, binding: Binding): Promise<void> {
  const entry = {
    kind: "data type",
    id: randomUUID(),
    ...newPlace(node.name, binding),
    created: binding.clock.now,
  } as const;
  checkTypePlace(entry, binding);
  const dataType = await definitionOf(node, localName(entry), binding);
  binding.catalog.change({ kind: "create", object: { ...entry, dataType }, ifPresent: "fail" });
}

function requireType(name: ObjectName, sort: string, binding: Binding): CatalogObject {
  const object = findObject("data type", name, binding);
  if (!object)
    throw unknownObject(
      sort,
      name,
      objectsOf("data type", binding).map((each) => each.name),
      binding,
    );
  if (sort === "domain" && object.dataType?.sort !== sort)
    throw invalidQuery(`"${name.text}" is not a domain`).at(name.span);
  return object;
}

/** Whatever has the type holds its name and, for an enumeration, its labels. Gives the same object if it has neither. */
function relabelled<T>(part: T, name: string, change: Partial<Enumeration>): T {
  if (typeof part !== "object" || part === null) return part;
  const isMeant = "name" in part && part.name === name && ("labels" in part || ("dimensions" in part && change.name));
  if (isMeant) return { ...part, ...change };
  const entries = Object.entries(part).map(([key, value]) => [key, relabelled(value, name, change)] as const);
  if (entries.every(([key, value]) => value === part[key as keyof T])) return part;
  return (Array.isArray(part) ? entries.map(([, value]) => value) : Object.fromEntries(entries)) as T;
}

/** Rows hold the label itself, so they are written again. A stored text could not follow. */
function renameInRows(
  table: Table,
  changed: Partial<Table>,
  name: string,
  { label, to }: TypeChange & { what: "rename label" },
  binding: Binding,
): void {
  rewrite(table, changed, binding, ({ id, type, name: column }, old): Expr | undefined => {
    const value = present(old[table.columns.findIndex((each) => each.id === id)]).column;
    if (relabelled(type, name, {}) === type) return undefined;
    if (!enumerationOf(type) || table.partitionedBy?.includes(id))
      throw notSupported(`renaming a label that "${table.name}.${column}" has in an array, record or partition`);
    const text = relabel(value, types.text);
    return caseWhen([[compare("=", text, literal(label, types.text)), literal(to, types.text)]], text);
  });
}

export function spreadChange(
  name: string,
  news: Partial<Enumeration>,
  change: TypeChange | undefined,
  binding: Binding,
): void {
  const { catalog } = binding;
  for (const object of [...catalog.objects.values()]) {
    const changed = relabelled(object, name, news);
    if (changed !== object) catalog.change({ kind: "create", object: changed, ifPresent: "replace" });
  }
  for (const table of [...catalog.tables.values()].filter(({ owner }) => !owner)) {
    const parts = { columns: table.columns, ...(table.view && { view: table.view }) };
    const changed = relabelled(parts, name, news);
    if (changed === parts) continue;
    if (change?.what === "rename label") renameInRows(table, changed, name, change, binding);
    else redefine(table, changed, binding);
  }
}

function refuseMentions(label: string, { catalog }: Binding): void {
  const mentions = (...texts: (string | undefined)[]): boolean =>
    texts.some((text) => text?.includes(`'${label.replaceAll("'", "''")}'`));
  const user =
    [...catalog.tables.values()].find(({ columns, constraints = [], view }) =>
      mentions(view?.text, ...columns.map((column) => column.default), ...constraints.map(({ check }) => check?.text)),
    ) ??
    [...catalog.objects.values()].find(({ definition, dataType: own }) =>
      own?.sort === "domain"
        ? mentions(own.default, ...own.checks.map(({ text }) => text))
        : definition?.language === "sql" && mentions(definition.text),
    );
  if (user) throw notSupported(`renaming a label that the definition of "${user.name}" mentions`);
}

export async function bindAlterType(
  { name, change, command }: ObjectStatement & { action: "alter type" },
  binding: Binding,
): Promise<void> {
  const object = requireType(name, command === "ALTER DOMAIN" ? "domain" : "type", binding);
  const own = present(object.dataType);
  if (own.sort === "composite") throw invalidQuery(`"${name.text}" is not an enumeration`).at(name.span);
  const dataType =
    own.sort === "enum" ? changedEnum(own, change) : await changedDomain(own, localName(object), change, binding);
  if (change.what === "rename label") refuseMentions(change.label, binding);
  binding.catalog.change({ kind: "create", object: { ...object, dataType }, ifPresent: "replace" });
  if (dataType.sort === "enum") return spreadChange(typeNameOf(object), { labels: dataType.labels }, change, binding);
  if (change.what !== "add check" && (change.what !== "nullable" || change.nullable)) return;
  // Writing the rows again tests them.
  for (const table of [...binding.catalog.tables.values()].filter(({ owner }) => !owner))
    if (table.columns.some((column) => holdsType(column, ({ id }) => id === object.id, binding)))
      rewrite(table, {}, binding);
}

export function namedType(
  { name }: NamedObject,
  sort: string,
  ifExists: boolean,
  binding: Binding,
): CatalogObject | undefined {
  return ifExists && !findObject("data type", name, binding) ? undefined : requireType(name, sort, binding);
}
