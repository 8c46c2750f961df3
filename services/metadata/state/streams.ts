// The commands that change a virtual cluster's files.

import { describePath } from "#lib/cluster/access.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, appendConflict, extentSealed, notFound } from "#lib/errors/codes/cluster.ts";
import { cannotRead, cannotWrite } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { joinPieces, lengthOf } from "#lib/store/layout.ts";
import type { Appended, FileInfo, TrashEntry } from "#lib/volume/files.ts";
import { isWithin } from "#lib/volume/path.ts";
import { type Context, command, type Input, type Output, once } from "./context.ts";
import { accept, countUses, disown } from "./extents.ts";
import type { Entry } from "./rows.ts";
import type { State } from "./state.ts";
import {
  attach,
  checkFolders,
  checkPieces,
  detach,
  find,
  graceMs,
  infoOf,
  makeFolders,
  newStream,
  ownSteps,
  pathOf,
  retire,
  stepsOf,
  subtreeOf,
} from "./tree.ts";
import { View } from "./view.ts";

/** The file that a write to these steps would replace. Throws if there can be no such write. */
export function replacedAt(
  state: State,
  vc: string,
  steps: readonly string[],
  overwrite: boolean | undefined,
): Entry | undefined {
  checkFolders(state, vc, steps.slice(0, -1));
  const [entry, name] = [find(state, vc, steps), describePath(vc, pathOf(steps))];
  if (entry && !overwrite) throw alreadyExists(name);
  if (entry && !entry.pieces) throw cannotWrite(name, "it is a folder");
  return entry;
}

export function trashOf(state: State, vc: string): TrashEntry[] {
  return [...state.tables.trash.values()].flatMap(({ vc: owner, ...entry }) => (owner === vc ? entry : []));
}

export function toTrash(state: State, entry: Entry): TrashEntry {
  let size = 0;
  for (const { pieces = [] } of subtreeOf(state, entry)) size += lengthOf(pieces);
  const { id, vc, name: path, pieces } = detach(state, entry);
  const trashed = { id, kind: pieces ? "file" : "folder", path, size, removed: state.time } as const;
  state.tables.trash.set({ ...trashed, vc });
  return trashed;
}

export function purgeEntry(state: State, id: string): void {
  state.tables.trash.delete(id);
  retire(state, id);
}

function place(context: Context, entry: Entry, path: string, overwrite: boolean | undefined): FileInfo {
  const { state, caller } = context;
  const steps = ownSteps(caller.vc, path);
  const replaced = replacedAt(state, caller.vc, steps, overwrite);
  if (replaced) toTrash(state, replaced);
  return attach(context, entry, steps);
}

function existing({ state, caller: { vc } }: Context, path: string): { entry: Entry; path: string; name: string } {
  const steps = ownSteps(vc, path);
  const name = describePath(vc, pathOf(steps));
  if (steps.length === 0) throw cannotWrite(name, "it is the root");
  return { ...new View(state, vc).existing(path), name };
}

function appendOne(
  context: Context,
  path: string,
  { pieces, offset, key }: Input<"append">["appends"][number],
): Appended {
  const { state, caller } = context;
  const steps = ownSteps(caller.vc, path);
  const name = describePath(caller.vc, pathOf(steps));
  if (!replacedAt(state, caller.vc, steps, true)) attach(context, newStream(context, "", []), steps);
  const entry = present(find(state, caller.vc, steps));
  const { id } = entry;
  const earlier = key && state.tables.appendKeys.get(`${id}/${key.name}`);
  if (earlier) {
    if (earlier.digest !== key.digest) throw appendConflict(name, `the key "${key.name}" was used for other bytes`);
    return { ...earlier.appended, repeated: true };
  }
  const held = present(entry.pieces);
  const appended = { offset: lengthOf(held), length: lengthOf(pieces), repeated: false };
  if (offset !== undefined && offset !== appended.offset) {
    const reason =
      offset < appended.offset ? `other bytes lie at offset ${offset}` : `the offset ${offset} is past its end`;
    throw appendConflict(name, `it has ${appended.offset} bytes, and ${reason}`);
  }
  accept(context, pieces);
  const tail = joinPieces(held.slice(-1), pieces);
  checkPieces(name, held.length - 1 + tail.length);
  countUses(state, tail, 1);
  countUses(state, held.slice(-1), -1);
  state.tables.entries.set({ ...entry, pieces: held.slice(0, -1).concat(tail), modified: state.time });
  state.revise();
  if (key) state.tables.appendKeys.set({ id: `${id}/${key.name}`, time: state.time, digest: key.digest, appended });
  return appended;
}

export const streamCommands = {
  write: command("write", ({ path, pieces, overwrite, lifetimeMs }: Input<"write">, context) => {
    accept(context, pieces);
    const info = place(context, newStream(context, "", pieces, lifetimeMs), path, overwrite);
    for (const { extent } of pieces) disown(context.state, extent);
    return info;
  }),

  append: command("write", ({ path, appends }: Input<"append">, context): Output<"append"> => {
    const { state, caller } = context;
    return appends.map((append) => {
      const request = append.requestId && `${caller.vc}/${caller.id}/append/${path}/${append.requestId}`;
      try {
        return once(state, request, () => state.journal.atomically(() => appendOne(context, path, append)));
      } catch (error) {
        if (!(error instanceof OrreryError) || error.code === extentSealed.code) throw error;
        return { error: error.toFailure() };
      }
    });
  }),

  concatenate: command("write", ({ sources, target, overwrite }: Input<"concatenate">, context) => {
    const view = new View(context.state, context.caller.vc);
    const lists = sources.map((source) => {
      const { entry, path } = view.existing(source);
      if (!entry.pieces) throw cannotRead(describePath(view.vc, path), "it is a folder");
      return entry.pieces;
    });
    checkPieces(
      describePath(view.vc, pathOf(stepsOf(target))),
      lists.reduce((count, list) => count + list.length, 0),
    );
    return place(context, newStream(context, "", joinPieces(lists.flat())), target, overwrite);
  }),

  move: command("write", ({ from, to, overwrite }: Input<"move">, context) => {
    const { entry, path, name } = existing(context, from);
    const target = pathOf(stepsOf(to));
    if (target === path) return infoOf(context.state, entry, path);
    if (isWithin(target, path)) throw cannotWrite(describePath(entry.vc, target), `it lies inside ${name}`);
    return place(context, entry, to, overwrite && entry.pieces !== undefined);
  }),

  makeFolder: command("write", ({ path }: Input<"makeFolder">, context) => {
    const steps = ownSteps(context.caller.vc, path);
    return infoOf(context.state, makeFolders(context, steps), pathOf(steps));
  }),

  expire: command("write", (input: Input<"expire">, context) => {
    const { state } = context;
    const { entry, path, name } = existing(context, input.path);
    if (!entry.pieces) throw cannotWrite(name, "only a file can expire");
    const expires = input.lifetimeMs === null ? undefined : state.time + input.lifetimeMs;
    return infoOf(context.state, state.tables.entries.set({ ...entry, expires }), path);
  }),

  remove: command("write", ({ path, recursive }: Input<"remove">, context) => {
    const { entry, name } = existing(context, path);
    if (!recursive && context.state.children.has(entry.id)) {
      throw cannotWrite(name, "it is a folder that is not empty").hinting("remove it with --recursive");
    }
    return toTrash(context.state, entry);
  }),

  restore: command("write", ({ entry: wanted, to }: Input<"restore">, context) => {
    const { state, caller } = context;
    const trash = trashOf(state, caller.vc);
    const found =
      trash.find(({ id }) => id === wanted) ?? trash.findLast(({ path }) => path === pathOf(stepsOf(wanted)));
    if (!found) throw notFound(`${wanted} in the trash`).hinting("see `orrery fs trash`");
    state.tables.trash.delete(found.id);
    // A file whose time has come would vanish again at once.
    const entry = present(state.tables.entries.get(found.id));
    const expires = (entry.expires ?? 0) > state.time ? entry.expires : undefined;
    return place(context, { ...entry, expires }, to ?? found.path, false);
  }),

  purge: command("write", ({ path }: Input<"purge">, { state, caller }) => {
    const folder = pathOf(stepsOf(path));
    const purged = trashOf(state, caller.vc).filter((entry) => isWithin(entry.path, folder));
    for (const { id } of purged) purgeEntry(state, id);
    return purged;
  }),

  /** Keeps retired entries a while longer, for a reader. */
  keep: command("upkeep", (ids: string[], { state }) => {
    for (const id of ids) {
      const retired = state.tables.retired.get(id);
      if (retired) state.tables.retired.set({ ...retired, until: state.time + graceMs });
    }
  }),
};
