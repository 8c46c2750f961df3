// What one virtual cluster sees: its own tree and tables, and under /vc what others have granted it.

import { posix } from "node:path";
import type { CatalogEntry } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Pending } from "#lib/catalog/pending.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { TrashedRows } from "#lib/catalog/trash.ts";
import { describePath, type Grant } from "#lib/cluster/access.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { isReused } from "#lib/plan/reuse.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { isWithin } from "#lib/volume/path.ts";
import type { Entry, Rows } from "./rows.ts";
import type { State } from "./state.ts";
import { childOf, find, foreignFolder, infoOf, originOf, pathOf, stepsOf } from "./tree.ts";

/** What a table's files have in place of a path. */
export function tableOrigin(tableId: string): string {
  return `table ${tableId}`;
}

function grantedBy<T extends CatalogEntry>(owner: string, entry: T): T {
  return { ...entry, name: `${owner}.${entry.name}`, home: undefined, owner };
}

export interface Seen {
  readonly path: string;
  readonly entry: Entry;
}

export class View {
  private readonly grants: Rows["grants"]["grants"];

  constructor(
    readonly state: State,
    readonly vc: string,
  ) {
    this.grants = state.tables.grants.get(vc)?.grants ?? [];
  }

  find(path: string): Seen | undefined {
    const steps = stepsOf(path);
    const entry = this.entryAt(steps);
    return entry && { path: pathOf(steps), entry };
  }

  existing(path: string): Seen {
    const seen = this.find(path);
    if (!seen) throw notFound(`file or folder ${describePath(this.vc, pathOf(stepsOf(path)))}`);
    return seen;
  }

  stat(path: string): FileInfo | undefined {
    const seen = this.find(path);
    return seen && infoOf(this.state, seen.entry, seen.path);
  }

  /** By name, depth first. `after` holds the steps, below the folder, of the last entry that is not wanted. */
  *walk({ path, entry: folder }: Seen, recursive: boolean, after: readonly string[] = []): Generator<Seen> {
    const [first, ...deeper] = after;
    const isForeign = isWithin(path, `/${foreignFolder}`);
    const names = path === `/${foreignFolder}` ? this.owners() : this.state.namesIn(folder.id);
    for (const name of names) {
      if (first !== undefined && name < first) continue;
      const below = posix.join(path, name);
      const entry = isForeign ? this.entryAt(stepsOf(below)) : childOf(this.state, folder.id, name);
      if (!entry) continue;
      const seen = { path: below, entry };
      if (name !== first) yield seen;
      if (recursive && !entry.pieces) yield* this.walk(seen, true, name === first ? deeper : []);
    }
  }

  mayRead(entry: Entry): boolean {
    if (entry.vc === this.vc) return true;
    const origin = originOf(this.state, entry);
    // A reused result may come from any of its owner's tables.
    if (isReused(origin)) return false;
    return (
      this.grantedPaths(entry.vc).some((path) => origin.startsWith("/") && isWithin(origin, path)) ||
      this.grantedTables(entry.vc).some(({ id }) => origin === tableOrigin(id))
    );
  }

  /** Changes whenever `tables` or `objects` does. */
  get catalogRevision(): string {
    const revisions = [this.vc, ...this.owners()].map(
      (vc) => `${vc}:${this.state.tables.catalogs.get(vc)?.revision ?? 0}`,
    );
    return revisions.join();
  }

  get tables(): Table[] {
    const foreign = this.owners().flatMap((owner) => {
      const seen = (path: string): string => posix.join("/", foreignFolder, owner, path);
      return this.grantedTables(owner).map(({ external, folders, ...table }) => ({
        ...grantedBy(owner, table),
        external: external && { ...external, location: seen(external.location) },
        folders: folders && Object.fromEntries(Object.entries(folders).map(([key, path]) => [key, seen(path)])),
      }));
    });
    return [...foreign, ...(this.state.tables.catalogs.get(this.vc)?.tables ?? [])];
  }

  get objects(): CatalogObject[] {
    const objectsOf = (vc: string): readonly CatalogObject[] => this.state.tables.catalogs.get(vc)?.objects ?? [];
    const foreign = this.owners().flatMap((owner) => {
      const names = this.granted(owner, "module");
      const modules = objectsOf(owner).filter(({ kind, name }) => kind === "module" && names.includes(name));
      return modules.map((module) => grantedBy(owner, module));
    });
    return [...foreign, ...objectsOf(this.vc)];
  }

  get trash(): TrashedRows[] {
    return [...(this.state.tables.catalogs.get(this.vc)?.trash ?? [])];
  }

  get pending(): Pending[] {
    return [...(this.state.tables.catalogs.get(this.vc)?.pending ?? [])];
  }

  private owners(): string[] {
    return [...new Set(this.grants.map(({ from }) => from))].sort();
  }

  private granted(owner: string, kind: Grant["kind"]): string[] {
    return this.grants.flatMap((grant) => (grant.from === owner && grant.kind === kind ? grant.name : []));
  }

  private grantedTables(owner: string): Table[] {
    const names = this.granted(owner, "table");
    return this.state.tables.catalogs.get(owner)?.tables.filter(({ name }) => names.includes(name)) ?? [];
  }

  private grantedPaths(owner: string): string[] {
    const locations = this.grantedTables(owner).flatMap(({ external, folders = {} }) =>
      external ? [pathOf(stepsOf(external.location)), ...Object.values(folders)] : [],
    );
    return [...this.granted(owner, "path"), ...locations];
  }

  private entryAt(steps: readonly string[]): Entry | undefined {
    const [first, owner, ...rest] = steps;
    if (first !== foreignFolder) return find(this.state, this.vc, steps);
    if (owner === undefined)
      return this.grants.length > 0 ? { id: "", vc: this.vc, name: first, modified: 0 } : undefined;
    const [entry, path] = [find(this.state, owner, rest), pathOf(rest)];
    // A folder above a grant shows only the way to it.
    const shows = (granted: string): boolean => isWithin(path, granted) || (!entry?.pieces && isWithin(granted, path));
    return !isReused(path) && this.grantedPaths(owner).some(shows) ? entry : undefined;
  }
}
