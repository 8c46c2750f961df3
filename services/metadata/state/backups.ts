// Keeping a virtual cluster's files for a backup, and making a restored one visible.
import { checkEmpty, lastingCatalog, restoringChanges, type SavedCatalog } from "#lib/backup/catalog.ts";
import { holdMs, restoringFolder } from "#lib/backup/cluster.ts";
import { stagedFiles, stagedTableFile } from "#lib/backup/places.ts";
import { heldFiles } from "#lib/catalog/table.ts";
import { describePath } from "#lib/cluster/access.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { lengthOf } from "#lib/store/layout.ts";
import { tableFolder } from "#lib/volume/folder-volume.ts";
import { changeCatalog } from "./commit.ts";
import { type Context, command, type Input } from "./context.ts";
import type { Entry } from "./rows.ts";
import { rootOf, type State } from "./state.ts";
import { attach, childOf, find, ownSteps, retire, stepsOf, versionOf } from "./tree.ts";
import { tableOrigin, View } from "./view.ts";

const maxHolds = 100;

export function ownCatalog(state: State, vc: string): SavedCatalog {
  const { tables = [], objects = [] } = state.tables.catalogs.get(vc) ?? {};
  return lastingCatalog(tables, objects);
}

/** Nothing that leaves the virtual cluster after the position `pin` is collected. */
export function beginHold({ state, caller: { vc, id: holder }, newId }: Context, pin: number): { id: string } {
  if ([...state.tables.holds.values()].filter((hold) => hold.vc === vc && hold.holder === holder).length >= maxHolds)
    throw limitExceeded("the number of one token's backups under way", maxHolds);
  return { id: state.tables.holds.set({ id: newId(), vc, holder, pin, until: state.time + holdMs }).id };
}

export const backupCommands = {
  beginBackup: command("back up", (_: Input<"beginBackup">, context) => beginHold(context, context.state.position)),

  renewBackup: command("back up", ({ id }: Input<"renewBackup">, { state, caller }) => {
    const hold = state.tables.holds.get(id);
    if (hold?.vc !== caller.vc) throw notFound(`backup ${id} under way`);
    state.tables.holds.set({ ...hold, until: state.time + holdMs });
    return {};
  }),

  endBackup: command("back up", ({ id }: Input<"endBackup">, { state, caller }) => {
    if (state.tables.holds.get(id)?.vc === caller.vc) state.tables.holds.delete(id);
    return {};
  }),

  setRestoredTimes: command("write", ({ backup, entries }: Input<"setRestoredTimes">, { state, caller }) => {
    const view = new View(state, caller.vc);
    for (const { path, modified, expires = 0 } of entries) {
      const { entry } = view.existing([restoringFolder(backup), stagedFiles, ...stepsOf(path)].join("/"));
      // A file whose time has come would vanish again at once.
      state.tables.entries.set({
        ...entry,
        modified,
        expires: entry.pieces && expires > state.time ? expires : undefined,
      });
    }
    return {};
  }),

  commitRestore: command("write", ({ backup, catalog }: Input<"commitRestore">, context) => {
    const { state } = context;
    const { vc } = context.caller;
    const view = new View(state, vc);
    const top = restoringFolder(backup);
    const staged = (path: string): Entry => view.existing(top + path).entry;
    const others = state.namesIn(rootOf(vc)).flatMap((name) => (`/${name}` === top ? [] : `/${name}`));
    checkEmpty(describePath(vc, "/"), ownCatalog(state, vc), others);

    const changes = restoringChanges(
      catalog,
      (number, table) => {
        const entry = { ...staged(stagedTableFile(number)), parent: undefined, expires: undefined };
        const { id } = state.tables.entries.set({ ...entry, name: tableOrigin(table.id) });
        return { path: `${tableFolder}/${id}.parquet`, version: id };
      },
      (path) => {
        const entry = find(state, vc, stepsOf(top + stagedFiles + path));
        return entry && versionOf(state, entry.id);
      },
    );
    for (const { version, size } of changes.tableWrites.flatMap(heldFiles)) {
      const { pieces } = present(state.tables.entries.get(version));
      if (!pieces || lengthOf(pieces) !== size) throw badRequest("a table's file was uploaded with another size");
    }
    const files = staged(stagedFiles).id;
    const folder = staged("").id;
    const tops = state.namesIn(files).map((name) => present(childOf(state, files, name)));
    // The backup may itself hold a folder of this name.
    for (const entry of tops) state.tables.entries.set({ ...entry, parent: undefined });
    retire(state, folder);
    for (const entry of tops) attach(context, entry, ownSteps(vc, entry.name));
    changeCatalog(state, vc, changes);
    return {};
  }),
};
