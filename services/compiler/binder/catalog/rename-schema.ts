// ALTER SCHEMA ... RENAME TO: a new schema takes all that the old one holds.

import { type CatalogEntry, defaultHome, type Home, isSameHome } from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import type { ObjectName } from "../../syntax/ast.ts";
import { objectName } from "../../syntax/catalog.ts";
import type { Binding } from "../context.ts";
import { moveObject } from "./alter-objects.ts";
import { changeTable, changeView } from "./change-tables.ts";
import { findObject, homeOf, missingHome, partsOf } from "./lookup.ts";
import { bindCreate } from "./objects.ts";
import { checkDependents, rebind } from "./views.ts";

/** Stored queries and functions look in the new schema for what they found in the old. `keys` are those of what has moved. */
function followMoves(old: Home | undefined, now: Home, keys: ReadonlyMap<string, string>, binding: Binding): void {
  const { catalog } = binding;
  const isOld = (home: Home): boolean => isSameHome(home, old);
  const followed = (path: readonly Home[]): Home[] => path.map((home) => (isOld(home) ? now : home));
  for (const entry of [...catalog.objects.values(), ...catalog.tables.values()].filter(({ owner }) => !owner)) {
    const bound = "kind" in entry ? entry.bound : entry.view?.bound;
    if (!bound?.path.some(isOld)) continue;
    rebind(
      entry,
      { ...bound, path: followed(bound.path), uses: bound.uses.map((key) => keys.get(key) ?? key) },
      binding,
    );
  }
  for (const { routine, ...rest } of [...catalog.objects.values()].filter(({ owner }) => !owner)) {
    if (!routine?.path?.some(isOld)) continue;
    const object = { ...rest, routine: { ...routine, path: followed(routine.path) } };
    catalog.change({ kind: "create", object, ifPresent: "replace" });
  }
}

export async function renameSchema(name: ObjectName, to: ObjectName, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const { span } = to;
  const old = findObject("schema", name, binding);
  if (!old)
    throw missingHome(homeOf(partsOf(name), binding), binding) ?? notSupported("renaming a schema that is built in");
  if (partsOf(to).length > 1) throw invalidQuery("a schema's new name has one part").at(span);
  const { database } = old.home ?? defaultHome;
  const target = objectName([{ text: database, exact: true, span }, ...partsOf(to)], span);
  await bindCreate({ kind: "create", name: target, definition: { sort: "schema" }, ifPresent: "fail", span }, binding);
  const schema = { ...present(findObject("schema", target, binding)), comment: old.comment };
  catalog.change({ kind: "create", object: schema, ifPresent: "replace" });

  // Each move may rewrite other entries, so the next is looked up afresh.
  const move = { action: "schema", to: target, span } as const;
  const isLeft = (entry: CatalogEntry): boolean =>
    entry.id !== old.id && !entry.owner && isSameHome(entry.home, old.home);
  const nextTable = (): Table | undefined => [...catalog.tables.values()].find(isLeft);
  for (let table = nextTable(); table; table = nextTable()) await changeTable(table, move, binding);
  const members = [...catalog.objects.values()].filter(isLeft);
  const current = ({ id }: CatalogEntry): CatalogObject =>
    present([...catalog.objects.values()].find((each) => each.id === id));
  for (const view of members.filter(({ kind }) => kind === "view")) await changeView(current(view), move, binding);
  const others = members.filter(({ kind }) => kind !== "view");
  for (const object of others) {
    if (!object.routine && !object.dataType)
      throw notSupported(`moving the ${object.kind} "${object.name}" of SCOPE's`);
    moveObject(current(object), move, binding);
  }
  const keys = new Map(others.map((object) => [objectKey(object), objectKey(current(object))]));
  followMoves(old.home, present(schema.home), keys, binding);
  for (const key of keys.values()) await checkDependents(key, binding);
  catalog.change({ kind: "drop", object: { kind: "schema", name: old.name, id: old.id }, ifExists: false });
}
