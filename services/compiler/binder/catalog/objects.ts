// CREATE and DROP of all that is not a table, and USE.

import { randomUUID } from "node:crypto";
import { defaultHome, type Place, publicSchema, schemaName } from "#lib/catalog/names.ts";
import { type CatalogObject, type ObjectKind, objectKey } from "#lib/catalog/object.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import { readPackage } from "#lib/user-code/package.ts";
import type { CreateObject, DropObject, ObjectName, Use } from "../../syntax/ast.ts";
import { placeholdersIn } from "../../syntax/scope/script-tokens.ts";
import type { Binding } from "../context.ts";
import { checkDefinition } from "../script/definitions.ts";
import {
  databaseNamed,
  findObject,
  homeOf,
  missingHome,
  newPlace,
  objectsOf,
  partsOf,
  refuseGranted,
  requireObject,
} from "./lookup.ts";
import { dropDependents } from "./views.ts";

/** Every compilation loads the whole catalog. */
const maxModuleBytes = { one: 8 * 2 ** 20, all: 32 * 2 ** 20 };

const systemSchemas = /^(?:usql$|information_schema$|pg_)/;

function checkParts(sort: string, name: ObjectName): void {
  const parts = partsOf(name);
  if (parts.length > (sort === "schema" ? 2 : 1))
    throw invalidQuery(`this name has too many parts for a ${sort}`).at(name.span);
  if (parts.some(({ text }) => text.includes(".")))
    throw invalidQuery(`the name of a ${sort} cannot hold a dot`).at(name.span);
}

function placeOf({ name, definition: { sort } }: CreateObject, binding: Binding): Place {
  if (sort !== "database" && sort !== "schema") return newPlace(name, binding);
  checkParts(sort, name);
  if (sort === "database") return { name: name.text };
  const [schema, database] = partsOf(name).toReversed();
  const home = {
    database: database ? databaseNamed(database, binding) : binding.home.database,
    schema: present(schema).text,
  };
  const missing = missingHome({ ...home, schema: defaultHome.schema }, binding);
  if (missing) throw missing.at(name.span);
  if (systemSchemas.test(home.schema))
    throw invalidQuery(`the schema ${home.schema} describes the catalog`).at(name.span);
  return { name: schemaName(home), home };
}

function isBuiltIn(sort: ObjectKind, name: ObjectName, binding: Binding): boolean {
  const { text } = present(partsOf(name).at(-1));
  const isAlias = binding.library.dialect === "sql" && !findObject(sort, name, binding);
  if (sort === "schema") return text === defaultHome.schema || (isAlias && text === publicSchema);
  return sort === "database" && (text === defaultHome.database || (isAlias && text === "default"));
}

async function definitionOf(node: CreateObject, name: string, binding: Binding): Promise<CatalogObject["definition"]> {
  const { definition, span } = node;
  if (definition.sort === "module") {
    const text = definition.text ?? (await binding.modules.packageFile(definition.path));
    readPackage(text, definition.path);
    const others = objectsOf("module", binding).filter((other) => other.name !== name && !other.owner);
    const bytes = others.reduce((sum, other) => sum + (other.definition?.text.length ?? 0), text.length);
    if (text.length > maxModuleBytes.one) throw limitExceeded("the size of a module", maxModuleBytes.one);
    if (bytes > maxModuleBytes.all) throw limitExceeded("the size of the catalog's modules", maxModuleBytes.all);
    return { language: "package", text };
  }
  if (definition.sort === "database" || definition.sort === "schema") return undefined;
  const text = binding.script.text.slice(span.start, span.end);
  const used = placeholdersIn({ kind: "string", text }).find((each) => binding.placeholders.has(each));
  if (used) throw notSupported(`@@${used}@@ in a stored ${definition.sort}`).hinting("give a function a parameter");
  return { language: "scope", text };
}

export async function bindCreate(node: CreateObject, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const { ifPresent, definition } = node;
  const place = placeOf(node, binding);
  const kind = definition.sort;
  if (kind === "view" && catalog.tables.has(place.name)) throw alreadyExists("table", place.name).at(node.name.span);
  if (
    ifPresent !== "replace" &&
    (isBuiltIn(kind, node.name, binding) || catalog.objects.has(objectKey({ kind, ...place })))
  ) {
    if (ifPresent === "keep") return;
    throw alreadyExists(kind, place.name).at(node.name.span);
  }
  const stored = await definitionOf(node, place.name, binding);
  const object = {
    kind,
    id: randomUUID(),
    ...place,
    created: binding.clock.now,
    ...(stored && { definition: stored }),
  };
  catalog.change({ kind: "create", object, ifPresent });
  if (kind === "view" && /^(?:off|false|no|0)$/i.test(binding.settings.check_function_bodies ?? "")) return;
  if (definition.sort !== "module" && definition.sort !== "database" && definition.sort !== "schema")
    await checkDefinition(definition, object, binding);
}

/** Returns the names of the tables and views that went. */
export function dropObject({ sort, name, ifExists }: Omit<DropObject, "kind">, binding: Binding): string[] {
  if (sort === "database" || sort === "schema") checkParts(sort, name);
  if (isBuiltIn(sort, name, binding)) throw invalidQuery(`the ${sort} "${name.text}" cannot be dropped`).at(name.span);
  const object = ifExists ? findObject(sort, name, binding) : requireObject(sort, name, binding);
  if (!object) return [];
  refuseGranted(sort, object);
  const member = sort === "schema" && binding.catalog.memberOf(object);
  if (member) throw invalidQuery(`the schema "${object.name}" still holds "${member.name}"`).at(name.span);
  const relations = [...binding.catalog.tables.values(), ...objectsOf("view", binding)];
  const gone = relations.filter(
    (each) => each === object || (sort === "database" && each.home?.database === object.name),
  );
  binding.catalog.change({
    kind: "drop",
    object: { kind: sort, name: object.name, id: object.id },
    ifExists,
    toTrash: true,
  });
  return gone.map((each) => each.name);
}

export function bindDrop(node: DropObject, binding: Binding): void {
  dropDependents(dropObject(node, binding), false, binding);
}

export function bindUse({ name, isSchema }: Use, binding: Binding): void {
  checkParts(isSchema ? "schema" : "database", name);
  const home = isSchema ? homeOf(partsOf(name), binding) : { ...defaultHome, database: name.text };
  const missing = missingHome(home, binding);
  if (missing) throw missing.at(name.span);
  binding.home = home;
}
