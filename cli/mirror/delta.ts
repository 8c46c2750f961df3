// What the far side lacks of a moment of the source.
import type { Output } from "#lib/api/routes.ts";
import { tableFilesOf } from "#lib/backup/catalog.ts";
import { versionedFiles } from "#lib/backup/places.ts";
import { objectKey } from "#lib/catalog/object.ts";
import type { Contents, Delta, Part } from "#lib/mirror/api.ts";
import type { FileInfo } from "#lib/volume/files.ts";

/** The far side, in the source's terms. Tables and objects are their JSON, where that is known. */
export interface Held {
  readonly entries: ReadonlyMap<string, FileInfo>;
  readonly tables: ReadonlyMap<string, string | undefined>;
  readonly objects: ReadonlyMap<string, string | undefined>;
  readonly sizes: ReadonlyMap<string, number>;
}

const byPath = (entries: readonly FileInfo[]): Held["entries"] => new Map(entries.map((each) => [each.path, each]));

export function heldIn({ entries, tables, objects, sizes }: Output<"showMirrorCopy">): Held {
  const unknown = (keys: string[]): Held["tables"] => new Map(keys.map((key) => [key, undefined]));
  return { entries: byPath(entries), tables: unknown(tables), objects: unknown(objects), sizes: new Map(sizes) };
}

export function heldAfter({ entries, catalog }: Contents): Held {
  return {
    entries: byPath(entries),
    tables: new Map(catalog.tables.map((table) => [table.name, JSON.stringify(table)])),
    objects: new Map(catalog.objects.map((object) => [objectKey(object), JSON.stringify(object)])),
    sizes: new Map([...versionedFiles(entries), ...tableFilesOf(catalog)].map(({ version, size }) => [version, size])),
  };
}

function isSame(a: FileInfo, b: FileInfo | undefined): boolean {
  return (["kind", "version", "size", "modified", "expires"] as const).every((field) => a[field] === b?.[field]);
}

export function deltaOf(before: Held, after: Held, { entries, catalog, erasures }: Contents): Delta {
  const differs = (kind: "tables" | "objects", key: string): boolean => before[kind].get(key) !== after[kind].get(key);
  const gone = (kind: "tables" | "objects"): string[] =>
    [...before[kind].keys()].filter((key) => !after[kind].has(key));
  const paths = [...before.entries.values()].flatMap(({ path, kind }) =>
    after.entries.get(path)?.kind === kind ? [] : path,
  );
  return {
    entries: entries.filter((entry) => !isSame(entry, before.entries.get(entry.path))),
    catalog: {
      tables: catalog.tables.filter(({ name }) => differs("tables", name)),
      objects: catalog.objects.filter((object) => differs("objects", objectKey(object))),
    },
    removed: { paths, tables: gone("tables"), objects: gone("objects") },
    erasures,
  };
}

/** For each file, the bytes that have not arrived. */
export function lacking(before: Held, after: Held): Part[] {
  const parts = Array.from(after.sizes, ([version, end]) => ({ version, start: before.sizes.get(version) ?? 0, end }));
  return parts.filter(({ start, end }) => start < end);
}
