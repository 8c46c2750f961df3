// What a mirror's commit does to the tree and the catalog.
import { placedFiles } from "#lib/backup/catalog.ts";
import { catalogOf } from "#lib/catalog/editor.ts";
import { objectKey } from "#lib/catalog/object.ts";
import { carrySnapshots } from "#lib/catalog/snapshots.ts";
import { heldFiles, type Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, badRequest } from "#lib/errors/codes/cluster.ts";
import type { Delta } from "#lib/mirror/api.ts";
import { catalogIn } from "#lib/mirror/scope.ts";
import { isReused } from "#lib/plan/reuse.ts";
import { lengthOf, slicePieces } from "#lib/store/layout.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { tableFolder } from "#lib/volume/folder-volume.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { Context } from "../context.ts";
import type { Entry, Mirror } from "../rows.ts";
import type { State } from "../state.ts";
import { attach, detach, find, makeFolders, newStream, ownSteps, pathOf, retire, stepsOf, versionOf } from "../tree.ts";
import { tableOrigin } from "../view.ts";
import { clearStaged, receivedPieces, shownCopy, stagedCopy, withPieces } from "./staging.ts";

/** First all that changes is let loose. What is then not taken up again, under any name, goes for good. */
class Publication {
  private readonly loose = new Set<string>();
  /** Table files that an open transaction's snapshot still reads. The last to end retires them. */
  private readonly inSnapshots = new Set<string>();
  private readonly state: State;

  constructor(
    private readonly context: Context,
    private readonly mirror: Mirror,
  ) {
    this.state = context.state;
  }

  changeFiles(entries: readonly FileInfo[], removed: readonly string[]): void {
    const { state, mirror } = this;
    const leaving = [...removed, ...entries.flatMap(({ kind, path }) => (kind === "file" ? path : []))];
    for (const steps of leaving.map((path) => this.stepsTo(path)).sort((a, b) => b.length - a.length)) {
      const entry = find(state, mirror.vc, steps);
      if (entry && state.children.has(entry.id)) throw badRequest(`${pathOf(steps)} is a folder that is not empty`);
      if (entry) this.loose.add(detach(state, entry).id);
    }
    for (const { kind, path, size, modified, version = "", expires } of entries) {
      const steps = this.stepsTo(path);
      if (!find(state, mirror.vc, steps.slice(0, -1))) throw badRequest(`${path} comes before its folder`);
      if (kind === "folder")
        state.tables.entries.set({ ...makeFolders(this.context, steps), modified, copy: { mirror: mirror.id } });
      else if (find(state, mirror.vc, steps)) throw badRequest(`${path} comes twice`);
      else {
        const copy = { mirror: mirror.id, version, expires };
        attach(this.context, { ...this.take({ path, version, size }), modified, copy }, steps);
      }
    }
  }

  changeCatalog({ catalog, removed }: Delta): void {
    const { state } = this;
    const { vc, to } = this.mirror;
    const given = catalogIn(to, catalog);
    if (given.tables.length < catalog.tables.length || given.objects.length < catalog.objects.length)
      throw badRequest("the commit has a table or an object that the mirror does not cover");
    const before = { id: vc, tables: [], objects: [], ...state.tables.catalogs.get(vc) };
    const own = catalogIn(to, before);
    const tables = new Map(before.tables.map((table) => [table.name, table]));
    const objects = new Map(before.objects?.map((object) => [objectKey(object), object]));
    const leavingTables = new Set([...removed.tables, ...given.tables.map(({ name }) => name)]);
    const leavingObjects = new Set([...removed.objects, ...given.objects.map(objectKey)]);
    if (leavingTables.size + leavingObjects.size === 0) return;

    for (const table of own.tables.filter(({ name }) => leavingTables.has(name))) {
      for (const { version } of heldFiles(table)) this.loose.add(version);
      tables.delete(table.name);
    }
    for (const key of own.objects.map(objectKey)) if (leavingObjects.has(key)) objects.delete(key);
    for (const table of given.tables) {
      if (tables.has(table.name)) throw alreadyExists(`the table "${table.name}"`);
      tables.set(table.name, this.placed(table));
    }
    for (const object of given.objects) {
      if (objects.has(objectKey(object))) throw alreadyExists(`the ${object.kind} "${object.name}"`);
      objects.set(objectKey(object), object);
    }
    const revision = state.position + state.settings.revision;
    const earlier = catalogOf(before.tables, before.objects, before.trash, before.pending);
    const gone = own.tables.flatMap(heldFiles).filter(({ version }) => this.loose.has(version));
    const paths = gone.map(({ path }) => path);
    const { pending, freed } = carrySnapshots(earlier, { ...earlier, tables, objects }, paths);
    const isFreed = new Set(freed);
    for (const { path, version } of gone) if (!isFreed.has(path)) this.inSnapshots.add(version);
    state.tables.catalogs.set({
      ...before,
      revision,
      tables: [...tables.values()],
      objects: [...objects.values()],
      pending,
    });
    state.revise();
  }

  /** Past the trash, so that what the source has erased does not linger here. */
  finish(): void {
    const { state } = this;
    for (const id of this.loose) {
      state.tables.entries.set({ ...present(state.tables.entries.get(id)), copy: undefined });
      if (!this.inSnapshots.has(id)) retire(state, id);
    }
    clearStaged(state, this.mirror);
  }

  private stepsTo(path: string): string[] {
    const { vc, to } = this.mirror;
    const below = stepsOf(path);
    const steps = to.folder === undefined || below.length === 0 ? [] : ownSteps(vc, to.folder + pathOf(below));
    if (steps.length === 0 || isReused(pathOf(steps))) throw badRequest(`the mirror cannot write ${path}`);
    return steps;
  }

  private placed(table: Table): Table {
    const { state, mirror } = this;
    for (const path of [table.external?.location ?? [], Object.values(table.folders ?? {})].flat()) normalizePath(path);
    const { files, segments } = placedFiles(
      table,
      (file) => {
        const { id } = state.tables.entries.set({ ...this.take(file), name: tableOrigin(table.id) });
        return { path: `${tableFolder}/${id}.parquet`, version: id };
      },
      ({ path, version }) => {
        const entry = find(state, mirror.vc, stepsOf(path));
        return entry?.copy?.version === version ? versionOf(state, entry.id) : undefined;
      },
    );
    return { ...table, files, ...(segments && { segments }) };
  }

  /** A file that has only grown stays the same stream, as it does at the source. */
  private take({ path, version, size }: FileVersion): Entry {
    const { state, context, mirror } = this;
    const shown = shownCopy(state, mirror, version);
    if (shown && !this.loose.delete(shown.id)) throw badRequest(`the bytes of ${path} are also another file's`);
    const had = shown?.pieces ?? [];
    if (shown && lengthOf(had) === size) return shown;
    const pieces = slicePieces(receivedPieces(state, mirror, version), 0, size);
    if (lengthOf(pieces) !== size || size < lengthOf(had)) throw badRequest(`${path} has arrived with another size`);
    const merged = slicePieces(had, stagedCopy(state, mirror, version)?.copy?.stagedAt ?? size, size);
    // Readers may be at the pieces that were written again.
    if (merged.length > 0) retire(state, newStream(context, `mirror ${mirror.name}`, merged).id);
    const entry = shown ?? { ...newStream(context, "", []), copy: { mirror: mirror.id, version } };
    return withPieces(state, entry, pieces);
  }
}

export function publish(context: Context, mirror: Mirror, delta: Delta): void {
  const publication = new Publication(context, mirror);
  publication.changeFiles(delta.entries, delta.removed.paths);
  publication.changeCatalog(delta);
  publication.finish();
}
