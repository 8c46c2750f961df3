import { present } from "#lib/errors/assert.ts";
import { extentSealed } from "#lib/errors/codes/cluster.ts";
import { readerRenewalMs } from "#lib/store/reader.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import type { Entry } from "../state/rows.ts";
import type { State } from "../state/state.ts";
import { replacedAt, trashOf } from "../state/streams.ts";
import { entryOfVersion, foreignFolder, graceMs, infoOf, ownSteps, stepsOf } from "../state/tree.ts";
import { View } from "../state/view.ts";
import { allocateExtent } from "../upkeep/allocation.ts";
import { inspect } from "../upkeep/inspection.ts";
import { checkHealth, listExtents } from "./health.ts";
import type { Handlers } from "./session.ts";

const pageEntries = 10_000;

function listing(view: View, path: string): FileInfo[] {
  const seen = view.find(path);
  return seen ? Array.from(view.walk(seen, false), (each) => infoOf(view.state, each.entry, each.path)) : [];
}

function topOf(state: State, entry: Entry): Entry {
  return entry.parent === undefined ? entry : topOf(state, present(state.tables.entries.get(entry.parent)));
}

/** Extents that readers have complained of, and that are being looked at. */
const suspects = new Set<string>();

type Names =
  | "stat"
  | "list"
  | "lookUp"
  | "open"
  | "locate"
  | "allocate"
  | "renew"
  | "suspect"
  | "probe"
  | "listTrash"
  | "check"
  | "listExtents";

export const streamHandlers: Handlers<Names> = {
  async stat({ path }, session) {
    const { state, caller } = await session.read("look");
    return { vc: caller.vc, info: new View(state, caller.vc).stat(path) };
  },

  async list({ path, recursive = false, after }, session) {
    const { state, caller } = await session.read("look");
    const view = new View(state, caller.vc);
    const top = view.existing(path);
    if (top.entry.pieces) return { entries: [infoOf(view.state, top.entry, top.path)], more: false };
    const entries: FileInfo[] = [];
    for (const seen of view.walk(
      top,
      recursive,
      after === undefined ? [] : stepsOf(after).slice(stepsOf(path).length),
    )) {
      if (entries.length === pageEntries) return { entries, more: true };
      entries.push(infoOf(view.state, seen.entry, seen.path));
    }
    // Shown, but never swept up by a pattern or a copy of the root.
    const foreign = top.path === "/" && !recursive ? view.stat(foreignFolder) : undefined;
    return {
      entries: foreign ? [...entries, foreign].sort((a, b) => (a.path < b.path ? -1 : 1)) : entries,
      more: false,
    };
  },

  async lookUp({ stat, list, knownCatalog, tablesOnly }, session) {
    const { state, caller } = await session.read("look");
    const view = new View(state, caller.vc);
    const catalog = view.catalogRevision;
    return {
      vc: caller.vc,
      revision: state.settings.revision,
      stat: stat.map((path) => view.stat(path) ?? null),
      list: list.map((path) => listing(view, path)),
      catalog,
      tables: catalog === knownCatalog ? undefined : view.tables,
      objects: catalog === knownCatalog || tablesOnly ? undefined : view.objects,
      trash: catalog === knownCatalog || tablesOnly ? undefined : view.trash,
      pending: catalog === knownCatalog || tablesOnly ? undefined : view.pending,
    };
  },

  async open({ versions }, session) {
    const { state, caller } = await session.read("read");
    const { nodes, replica } = session.running;
    const view = new View(state, caller.vc);
    const fading: string[] = [];
    const located = versions.map((version) => {
      const entry = entryOfVersion(state, version);
      if (!entry?.pieces || !view.mayRead(entry)) return null;
      const retired = state.tables.retired.get(topOf(state, entry).id);
      if (retired && !caller.job && retired.until < Date.now() + graceMs - readerRenewalMs) fading.push(retired.id);
      return entry.pieces.map((piece) => ({
        ...piece,
        ...nodes.access(present(state.tables.extents.get(piece.extent)), "read"),
      }));
    });
    if (fading.length > 0) await replica.propose("keep", fading);
    return located;
  },

  async locate({ pieces }, session) {
    const { state, caller } = await session.read("manage");
    return pieces.map((piece) => {
      const extent = state.tables.extents.get(piece.extent);
      if (extent?.owner !== caller.id) throw extentSealed(piece.extent);
      return { ...piece, ...session.running.nodes.access(extent, "read") };
    });
  },

  async allocate(wish, session) {
    const { nodes, replica } = session.running;
    return allocateExtent(wish, replica, nodes, (input) => session.change("allocate", input)).catch(async (error) => {
      // Only one who may write is told how the store stands.
      await session.read("upload");
      throw error;
    });
  },

  async renew(input, session) {
    const open = await session.change("renew", input);
    return Object.fromEntries(open.map((id) => [id, session.running.nodes.grant(id, "write")]));
  },

  async suspect({ extent: id }, session) {
    const extent = (await session.read("read")).state.tables.extents.get(id);
    if (extent && !suspects.has(id)) {
      suspects.add(id);
      const { replica, nodes } = session.running;
      void Promise.allSettled([inspect([extent], true, replica, nodes)]).then(() => suspects.delete(id));
    }
    return {};
  },

  async probe(input, session) {
    const { state, caller } = await session.read("write");
    const isRepeat = state.tables.requests.get(session.requestFor("write", input) ?? "");
    if (!isRepeat) replacedAt(state, caller.vc, ownSteps(caller.vc, input.path), input.overwrite);
    return { vc: caller.vc };
  },

  async listTrash(_, session) {
    const { state, caller } = await session.read("look");
    return trashOf(state, caller.vc);
  },

  async check({ path, deep = false }, session) {
    const { state, caller } = await session.read("look");
    return checkHealth(new View(state, caller.vc), path, deep, session);
  },

  async listExtents(input, session) {
    const { state, caller } = await session.read("look");
    return listExtents(new View(state, caller.vc), input, session);
  },
};
