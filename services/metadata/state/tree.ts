// The tree of one virtual cluster's folders and streams.
import { describePath } from "#lib/cluster/access.ts";
import { present } from "#lib/errors/assert.ts";
import { badPath, cannotWrite } from "#lib/errors/codes/store.ts";
import { lengthOf, type Piece } from "#lib/store/layout.ts";
import { readerRenewalMs } from "#lib/store/reader.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { Context } from "./context.ts";
import { countUses } from "./extents.ts";
import type { Entry } from "./rows.ts";
import { rootOf, type State } from "./state.ts";

/** The folder under which a virtual cluster sees what others have granted it. */
export const foreignFolder = "vc";
export const graceMs = 4 * readerRenewalMs;

const maxPathLength = 4096;
const maxDepth = 256;
const maxPieces = 200_000;

export function stepsOf(path: string): string[] {
  if (path.length > maxPathLength)
    throw badPath(`${path.slice(0, 40)}...`, `is longer than ${maxPathLength} characters`);
  const steps = normalizePath(path).split("/").filter(Boolean);
  if (steps.length > maxDepth) throw badPath(`${path.slice(0, 40)}...`, `is more than ${maxDepth} folders deep`);
  return steps;
}

export function pathOf(steps: readonly string[]): string {
  return `/${steps.join("/")}`;
}

/** A path that the caller may change. */
export function ownSteps(vc: string, path: string): string[] {
  const steps = stepsOf(path);
  if (steps[0] !== foreignFolder) return steps;
  throw cannotWrite(
    describePath(vc, pathOf(steps)),
    `/${foreignFolder} shows what others have granted, and is read-only`,
  );
}

export function childOf(state: State, folder: string, name: string): Entry | undefined {
  const id = state.children.get(folder)?.get(name);
  return id === undefined ? undefined : state.tables.entries.get(id);
}

export function find(state: State, vc: string, steps: readonly string[]): Entry | undefined {
  let entry = state.tables.entries.get(rootOf(vc));
  for (const name of steps) entry &&= childOf(state, entry.id, name);
  return entry;
}

/** Its path, or what it was before it left the tree. */
export function originOf(state: State, entry: Entry): string {
  const steps = [entry.name];
  for (let { parent } = entry; parent !== undefined; ) {
    const folder = present(state.tables.entries.get(parent));
    steps.unshift(folder.name);
    parent = folder.parent;
  }
  return steps.join("/");
}

export function* subtreeOf(state: State, top: Entry): Generator<Entry> {
  for (const pending = [top]; pending.length > 0; ) {
    const entry = present(pending.pop());
    for (const id of state.children.get(entry.id)?.values() ?? []) pending.push(present(state.tables.entries.get(id)));
    yield entry;
  }
}

/** A recovery may lose appends, after which an id and a size no longer name the bytes that caches hold. */
export function versionOf({ settings: { recoveries } }: State, id: string): string {
  return recoveries === 0 ? id : `${id}.${recoveries}`;
}

export function entryOfVersion(state: State, version: string): Entry | undefined {
  return state.tables.entries.get(version.replace(/\.\d+$/, ""));
}

export function infoOf(state: State, { id, pieces, modified, expires }: Entry, path: string): FileInfo {
  if (!pieces) return { kind: "folder", path, size: 0, modified };
  return { kind: "file", path, size: lengthOf(pieces), modified, version: versionOf(state, id), expires };
}

/** Throws if a file lies where these folders would. */
export function checkFolders(state: State, vc: string, steps: readonly string[]): void {
  let entry = state.tables.entries.get(rootOf(vc));
  for (const [index, name] of steps.entries()) {
    entry &&= childOf(state, entry.id, name);
    if (entry?.pieces)
      throw cannotWrite(describePath(vc, pathOf(steps)), `${pathOf(steps.slice(0, index + 1))} is a file`);
  }
}

export function makeFolders({ state, caller: { vc }, newId }: Context, steps: readonly string[]): Entry {
  checkFolders(state, vc, steps);
  state.revise();
  return steps.reduce(
    (parent, name) =>
      childOf(state, parent.id, name) ??
      state.tables.entries.set({ id: newId(), vc, parent: parent.id, name, modified: state.time }),
    present(find(state, vc, [])),
  );
}

/** Puts an entry at a path that is free. */
export function attach(context: Context, entry: Entry, steps: readonly string[]): FileInfo {
  const parent = makeFolders(context, steps.slice(0, -1)).id;
  return infoOf(
    context.state,
    context.state.tables.entries.set({ ...entry, parent, name: present(steps.at(-1)) }),
    pathOf(steps),
  );
}

export function detach(state: State, entry: Entry): Entry {
  state.revise();
  return state.tables.entries.set({ ...entry, parent: undefined, name: originOf(state, entry) });
}

/** Joining a file to itself doubles its pieces, so a few commands could otherwise exhaust every replica's memory. */
export function checkPieces(name: string, count: number): void {
  if (count <= maxPieces) return;
  throw cannotWrite(name, `it would lie in more than ${maxPieces} pieces`).hinting(
    "use several files, or get it and put it again",
  );
}

/** A stream in no folder yet. */
export function newStream(
  { state, caller, newId }: Context,
  name: string,
  pieces: readonly Piece[],
  lifetimeMs?: number,
): Entry {
  countUses(state, pieces, 1);
  const expires = lifetimeMs === undefined ? undefined : state.time + lifetimeMs;
  return state.tables.entries.set({ id: newId(), vc: caller.vc, name, modified: state.time, pieces, expires });
}

function isRetired(state: State, entry: Entry | undefined): boolean {
  for (let at = entry; at; at = state.tables.entries.get(at.parent ?? ""))
    if (state.tables.retired.get(at.id)) return true;
  return false;
}

/** Takes an entry out of sight, and off the quota. Its bytes stay for those who are reading them. */
export function retire(state: State, id: string): void {
  const entry = present(state.tables.entries.get(id));
  const freed = state.tables.retired.get(id)?.freed ?? { vc: entry.vc, bytes: 0 };
  let { bytes } = freed;
  if (!entry.isExempt && !isRetired(state, entry))
    for (const { pieces = [] } of subtreeOf(state, entry)) bytes += lengthOf(pieces);
  detach(state, entry);
  state.tables.retired.set({ id, position: state.position, until: state.time + graceMs, freed: { ...freed, bytes } });
}

export function destroy(state: State, top: Entry): void {
  for (const { id, pieces = [] } of subtreeOf(state, top)) {
    countUses(state, pieces, -1);
    state.tables.entries.delete(id);
  }
}
