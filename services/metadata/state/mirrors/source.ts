// What a virtual cluster does for the mirrors that read it.
import { type SavedCatalog, withoutStaleSegments } from "#lib/backup/catalog.ts";
import { defaultHome } from "#lib/catalog/names.ts";
import { describePath } from "#lib/cluster/access.ts";
import { subjectsFolder } from "#lib/cluster/erasure.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import type { Contents } from "#lib/mirror/api.ts";
import { catalogIn, describeScope, type Scope } from "#lib/mirror/scope.ts";
import { isReused } from "#lib/plan/reuse.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { isWithin } from "#lib/volume/path.ts";
import { record } from "../audit.ts";
import { beginHold } from "../backups.ts";
import { command, type Input } from "../context.ts";
import type { Entry, Rows } from "../rows.ts";
import type { State } from "../state.ts";
import { foreignFolder, infoOf, stepsOf } from "../tree.ts";
import { type Seen, View } from "../view.ts";

const rememberedMs = 30 * 86_400_000;
const maxPerToken = 100;

export function outgoingOf(state: State, vc: string, now: number): Rows["mirrorSources"]["outgoing"] {
  return state.tables.mirrorSources.get(vc)?.outgoing.filter(({ heard }) => heard + rememberedMs > now) ?? [];
}

/** A recovery may lose commits, of which a mirror then holds the last copy. So it makes another source. */
export function identityOf(state: State, vc: string): string {
  return `${state.tables.mirrorSources.get(vc)?.identity ?? ""}.${state.settings.recoveries}`;
}

function folderOf(view: View, path: string): Seen {
  if (stepsOf(path)[0] === foreignFolder) throw badRequest("what others have granted cannot be mirrored");
  const seen = view.find(path);
  if (!seen || seen.entry.pieces) throw notFound(`folder ${describePath(view.vc, path)}`);
  return seen;
}

/** With paths that start at the folder. */
export function listFolder(view: View, folder: string, describe: (entry: Entry, path: string) => FileInfo): FileInfo[] {
  const top = folderOf(view, folder);
  const start = top.path === "/" ? 0 : top.path.length;
  return [...view.walk(top, true)].flatMap(({ entry, path }) =>
    isReused(path) || isWithin(path, subjectsFolder) ? [] : describe(entry, path.slice(start)),
  );
}

function catalogOf(view: View, scope: Scope): SavedCatalog {
  const catalog = catalogIn(scope, view.state.tables.catalogs.get(view.vc));
  const { database = defaultHome.database } = scope;
  if (database !== defaultHome.database && catalog.objects.length === 0)
    throw notFound(`database "${database}" in the virtual cluster "${view.vc}"`);
  const ids = new Set(catalog.tables.map(({ id }) => id));
  for (const { name, foreignKeys = [], divided } of catalog.tables)
    if ([...foreignKeys, ...(divided?.members ?? [])].some(({ table }) => !ids.has(table)))
      throw badRequest(`the table "${name}" has a foreign key or a partition in another database`).hinting(
        "mirror all of the virtual cluster",
      );
  return withoutStaleSegments(catalog, (path) => view.stat(path));
}

/** A folder or database that is missing is an error, and never an empty one. */
export function contentsOf(state: State, vc: string, scope: Scope): Contents {
  const view = new View(state, vc);
  // The copy of a copy has the times of the first source.
  const describe = (entry: Entry, path: string): FileInfo =>
    infoOf(state, { ...entry, expires: entry.expires ?? entry.copy?.expires }, path);
  const entries = scope.folder === undefined ? [] : listFolder(view, scope.folder, describe);
  return { entries, catalog: catalogOf(view, scope), erasures: state.tables.mirrorSources.get(vc)?.erasures };
}

export const sourceCommands = {
  announceMirror: command("back up", ({ name, target, from }: Input<"announceMirror">, context) => {
    const { state, caller, newId } = context;
    const view = new View(state, caller.vc);
    if (from.folder !== undefined) folderOf(view, from.folder);
    catalogOf(view, from);
    const known = outgoingOf(state, caller.vc, state.time);
    const others = known.filter(
      (each) => each.name !== name || each.target !== target || describeScope(each.from) !== describeScope(from),
    );
    if (others.filter(({ token }) => token === caller.id).length >= maxPerToken)
      throw limitExceeded("the number of one token's mirrors", maxPerToken);
    const source = state.tables.mirrorSources.get(caller.vc) ?? { id: caller.vc, identity: newId() };
    const outgoing = [...others, { name, target, from, heard: state.time, token: caller.id }];
    state.tables.mirrorSources.set({ ...source, outgoing });
    if (others.length === known.length)
      record(context, { kind: "access", action: "mirror", target: `${name}: ${describeScope(from)} to ${target}` });
    return { source: identityOf(state, caller.vc) };
  }),

  holdMirrorSource: command("back up", ({ position }: Input<"holdMirrorSource">, context) =>
    beginHold(context, Math.min(position, context.state.position)),
  ),
};
