// Renaming, moving and describing a function, type or schema.
import { defaultHome, localName, type Place, placed } from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, notSupported } from "#lib/errors/codes/compile.ts";
import type { ObjectStatement } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { namedFunction, signatureOf } from "../routines/definition.ts";
import { allRoutines } from "../routines/overloads.ts";
import { placeAfter } from "./change-tables.ts";
import { commentOnIndex } from "./indexes.ts";
import { findObject, homeOf, missingHome, partsOf } from "./lookup.ts";
import { checkTypePlace, namedType, spreadChange } from "./type-definition.ts";
import { typeNameOf } from "./user-types.ts";

/** A stored text that has the old name stops the statement when that ends. */
function move(old: CatalogObject, place: Place, binding: Binding): CatalogObject {
  const { home, ...rest } = old;
  const { catalog } = binding;
  const routine = rest.routine && { ...rest.routine, name: localName({ ...place, id: old.id }) };
  const object = { ...rest, ...place, ...(routine && { routine, name: place.name + signatureOf(routine.parameters) }) };
  if (!routine) checkTypePlace(object, binding);
  else if (catalog.objects.has(objectKey(object))) throw alreadyExists("function", object.name);
  catalog.change({ kind: "drop", object: { kind: old.kind, name: old.name, id: old.id }, ifExists: false });
  catalog.change({ kind: "create", object, ifPresent: "fail" });
  return object;
}

export function bindAlterObject(node: ObjectStatement & { action: "alter" }, binding: Binding): void {
  const { sort, name, change } = node;
  const replace = (object: CatalogObject): void =>
    binding.catalog.change({ kind: "create", object, ifPresent: "replace" });
  if (sort === "index") {
    commentOnIndex(name, "comment" in change ? change.comment : undefined, binding);
    return;
  }
  const object =
    sort === "schema"
      ? findObject(sort, name, binding)
      : sort === "function"
        ? namedFunction(node, false, binding)
        : namedType(node, sort, false, binding);
  if (!object)
    throw (
      missingHome(homeOf(partsOf(name), binding), binding) ?? notSupported("a comment on a schema that is built in")
    );
  if ("comment" in change) replace({ ...object, ...change });
  else if ("traits" in change) replace({ ...object, routine: { ...present(object.routine), ...change.traits } });
  else moveObject(object, change.move, binding);
}

export function moveObject(object: CatalogObject, to: Parameters<typeof placeAfter>[1], binding: Binding): void {
  const place = placeAfter(object.routine ? { ...object, name: bareName(object) } : object, to, binding);
  const moved = move(object, place, binding);
  if (moved.routine) return;
  spreadChange(typeNameOf(object), { name: typeNameOf(moved) }, undefined, binding);
  // A function's key spells its parameters' types.
  for (const each of allRoutines(binding).filter(
    (own) => own.name !== bareName(own) + signatureOf(own.routine.parameters),
  ))
    move(each, { name: bareName(each), home: each.home }, binding);
}

function bareName({ home = defaultHome, routine }: CatalogObject): string {
  return placed(home, present(routine).name).name;
}
