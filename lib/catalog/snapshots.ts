// Snapshot isolation. A snapshot is the committed catalog with the later commits undone. A commit leaves what it replaces
// with the newest snapshot alone, and an older one looks through all that follow it, so nothing is stored twice.
import * as z from "zod/mini";
import type { CatalogSnapshot } from "./editor.ts";
import { catalogObjectSchema } from "./object.ts";
import type { Pending } from "./pending.ts";
import { heldFiles, type Table, tableSchema } from "./table.ts";

export const undoSchema = z.object({
  /** Set where it was taken by one who may not write, and so may end no other transaction. */
  reader: z.optional(z.string()),
  /** As they were before their first change. Without `was`, there was nothing of that name. */
  tables: z.array(z.object({ key: z.string(), was: z.optional(tableSchema) })),
  objects: z.array(z.object({ key: z.string(), was: z.optional(catalogObjectSchema) })),
  /** The paths of files that only snapshots still hold. The oldest lists them all. */
  kept: z.array(z.string()),
});
type Undo = z.infer<typeof undoSchema>;
type Replaced = Pick<Undo, "tables" | "objects">;
type Earlier<T> = { key: string; was?: T | undefined };

export function hasSnapshot({ pending }: Pick<CatalogSnapshot, "pending">, id: string): boolean {
  return pending.some((each) => each.id === id && each.undo);
}

function undone<T>(now: ReadonlyMap<string, T>, oldestFirst: readonly Earlier<T>[]): Map<string, T> {
  const then = new Map(now);
  for (const { key, was } of oldestFirst.toReversed())
    if (was) then.set(key, was);
    else then.delete(key);
  return then;
}

/** Counters stand where they do now, since a value that is drawn stays drawn. */
export function atSnapshot(catalog: CatalogSnapshot, id: string): CatalogSnapshot {
  if (!hasSnapshot(catalog, id)) return catalog;
  const { trash, pending } = catalog;
  const undos = pending.slice(pending.findIndex((each) => each.id === id)).flatMap(({ undo }) => undo ?? []);
  const tables = undos
    .flatMap((undo) => undo.tables)
    .map(({ key, was }) => {
      const now = catalog.tables.get(key);
      return { key, was: was && was.id === now?.id ? { ...was, drawn: now.drawn } : was };
    });
  const objects = undos.flatMap((undo) => undo.objects);
  return { tables: undone(catalog.tables, tables), objects: undone(catalog.objects, objects), trash, pending };
}

function differences<T>(
  before: ReadonlyMap<string, T>,
  after: ReadonlyMap<string, T>,
  isAlike: (a: T, b: T) => boolean,
): Earlier<T>[] {
  const added = [...after.keys()].filter((key) => !before.has(key)).map((key) => ({ key }));
  const changed = [...before].filter(([key, was]) => {
    const now = after.get(key);
    return !now || (now !== was && !isAlike(was, now));
  });
  return [...added, ...changed.map(([key, was]) => ({ key, was }))];
}

function differInCountersOnly(a: Table, b: Table): boolean {
  return (Object.keys({ ...a, ...b }) as (keyof Table)[]).every((key) => key === "drawn" || a[key] === b[key]);
}

function extended(undo: Undo, later: Replaced): Undo {
  const joined = <T>(first: Earlier<T>[], second: Earlier<T>[]): Earlier<T>[] => {
    const known = new Set(first.map(({ key }) => key));
    return [...first, ...second.filter(({ key }) => !known.has(key))];
  };
  return { ...undo, tables: joined(undo.tables, later.tables), objects: joined(undo.objects, later.objects) };
}

/** Carries the snapshots over one commit, which has let go of the files `retired`. Those that none of them holds are `freed`. */
export function carrySnapshots(
  before: CatalogSnapshot,
  after: CatalogSnapshot,
  retired: readonly string[],
): { pending: readonly Pending[]; freed: readonly string[] } {
  if (!before.pending.some(({ undo }) => undo)) return { pending: after.pending, freed: retired };
  const stays = new Set(after.pending.flatMap(({ id, undo }) => (undo ? id : [])));
  const living = new Map<string, Undo>();
  let newest: string | undefined;
  const handDown = (replaced: Replaced): void => {
    const heir = newest === undefined ? undefined : living.get(newest);
    if (newest !== undefined && heir) living.set(newest, extended(heir, replaced));
  };
  for (const { id, undo } of before.pending) {
    if (undo && stays.has(id)) {
      living.set(id, { ...undo, kept: [] });
      newest = id;
    } else if (undo) handDown(undo);
  }
  handDown({
    tables: differences(before.tables, after.tables, differInCountersOnly),
    objects: differences(before.objects, after.objects, () => false),
  });

  const tables = [...living.values()].flatMap((undo) => undo.tables.flatMap(({ was }) => was ?? []));
  const held = new Set(tables.flatMap(heldFiles).map(({ path }) => path));
  const unlisted = [...before.pending.flatMap(({ undo }) => undo?.kept ?? []), ...retired];
  const [oldest] = living.values();
  if (oldest) oldest.kept = unlisted.filter((path) => held.has(path));
  return {
    pending: after.pending.map((each) => (living.has(each.id) ? { ...each, undo: living.get(each.id) } : each)),
    freed: unlisted.filter((path) => !held.has(path)),
  };
}
