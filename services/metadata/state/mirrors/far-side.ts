// The life of a mirror in the virtual cluster that it writes.
import { checkEmpty } from "#lib/backup/catalog.ts";
import { describePath } from "#lib/cluster/access.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { mirrorConflict, mirrorMismatch, noMirror } from "#lib/errors/codes/mirror.ts";
import { type MirrorInfo, otherSource } from "#lib/mirror/api.ts";
import { catalogIn, describeScope, describeTerms, hasCatalog, type Scope } from "#lib/mirror/scope.ts";
import { isReused } from "#lib/plan/reuse.ts";
import { isWithin } from "#lib/volume/path.ts";
import { record } from "../audit.ts";
import { type Context, command, type Input } from "../context.ts";
import { purgeMirrored } from "../erasures.ts";
import { accept, disown } from "../extents.ts";
import type { Mirror } from "../rows.ts";
import type { State } from "../state.ts";
import { find, makeFolders, ownSteps, pathOf, stepsOf, subtreeOf } from "../tree.ts";
import { mirrorsIn, readOnly } from "./guard.ts";
import { publish } from "./publish.ts";
import { identityOf } from "./source.ts";
import { clearStaged, stage } from "./staging.ts";

const maxMirrors = 100;

export function mirrorIn(
  state: State,
  vc: string,
  { name, mark }: { name: string; mark?: string | undefined },
): Mirror {
  const mirror = state.tables.mirrors.get(`${vc}/${name}`);
  if (!mirror) throw noMirror(name, vc);
  if (mark !== undefined && mark !== mirror.mark) throw mirrorConflict(name);
  return mirror;
}

export function mirrorInfoOf(mirror: Mirror, now: number): MirrorInfo {
  const { name, from, to, created, commits, asOf, receivedBytes, problem } = mirror;
  return {
    name,
    from,
    to,
    created,
    commits,
    asOf,
    lagMs: Math.max(0, now - (asOf ?? created)),
    receivedBytes,
    problem,
  };
}

function overlap(a: Scope, b: Scope): boolean {
  if (a.folder && b.folder && (isWithin(a.folder, b.folder) || isWithin(b.folder, a.folder))) return true;
  return hasCatalog(a) && hasCatalog(b) && Boolean(a.everyDatabase || b.everyDatabase || a.database === b.database);
}

function checkSame(mirror: Mirror, { name, source, from, to }: Input<"openMirror">): void {
  if (source !== mirror.source) throw mirrorMismatch(name, otherSource);
  const terms = describeTerms(mirror);
  if (describeTerms({ from, to }) !== terms)
    throw mirrorMismatch(name, `copies ${terms}`).hinting("give this one another name");
}

function takeOver(context: Context, { id, vc, to }: Mirror): void {
  const { state } = context;
  const hint = "a mirror needs a new or empty place";
  checkEmpty(`the virtual cluster "${vc}"`, catalogIn(to, state.tables.catalogs.get(vc)), [], hint);
  if (to.folder === undefined) return;
  const steps = ownSteps(vc, to.folder);
  if (pathOf(steps) !== to.folder || isReused(to.folder)) throw badRequest(`a mirror cannot write ${to.folder}`);
  const folder = makeFolders(context, steps);
  const held = state.namesIn(folder.id).map((name) => pathOf([...steps, name]));
  const others = held.filter((path) => !isReused(path));
  checkEmpty(describePath(vc, to.folder), { tables: [], objects: [] }, others, hint);
  state.tables.entries.set({ ...folder, copy: { mirror: id } });
}

function asOfAfter(state: State, { asOf = 0 }: Mirror, ageMs: number): number {
  return Math.max(asOf, state.time - ageMs);
}

export const farSideCommands = {
  openMirror: command("write", (input: Input<"openMirror">, context) => {
    const { state, caller, newId } = context;
    const [{ vc }, { name, source, from, to }] = [caller, input];
    const others = mirrorsIn(state, vc);
    const known = others.find((other) => other.name === name);
    if (known) {
      checkSame(known, input);
      return {};
    }
    if (others.length >= maxMirrors) throw limitExceeded("the number of a virtual cluster's mirrors", maxMirrors);
    if (source === identityOf(state, vc) && overlap(from, to))
      throw badRequest("a mirror cannot write into its own source");
    const rival = others.find((other) => overlap(other.to, to));
    if (rival) throw readOnly(rival);
    const start = { mark: newId(), created: state.time, commits: 0, receivedBytes: 0 };
    takeOver(context, state.tables.mirrors.set({ id: `${vc}/${name}`, vc, name, source, from, to, ...start }));
    record(context, { kind: "data", action: "start-mirror", target: `${name}: ${describeScope(to)}` });
    return {};
  }),

  stageMirrorPart: command("write", (input: Input<"stageMirrorPart">, context) => {
    const { state, caller } = context;
    const mirror = mirrorIn(state, caller.vc, input);
    accept(context, input.pieces);
    const added = stage(context, mirror, input.version, input.start, input.pieces);
    for (const { extent } of input.pieces) disown(state, extent);
    state.tables.mirrors.set({ ...mirror, receivedBytes: mirror.receivedBytes + added, problem: undefined });
    return {};
  }),

  commitMirror: command("write", (input: Input<"commitMirror">, context) => {
    const { state, caller, newId } = context;
    const mirror = mirrorIn(state, caller.vc, input);
    publish(context, mirror, input);
    // Before its first commit it has shown nothing.
    for (const notice of mirror.commits > 0 ? (input.erasures ?? []) : [])
      if (!mirror.erasures?.includes(notice.id)) purgeMirrored(context, mirror.name, notice);
    const { mark } = state.tables.mirrors.set({
      ...mirror,
      ...{ mark: newId(), digest: input.digest, commits: mirror.commits + 1 },
      erasures: input.erasures?.map(({ id }) => id),
      ...{ asOf: asOfAfter(state, mirror, input.ageMs), problem: undefined },
    });
    return { mark };
  }),

  reportMirror: command("write", (input: Input<"reportMirror">, { state, caller }) => {
    const { mark, ageMs, problem } = input;
    const mirror = mirrorIn(state, caller.vc, input);
    const isCurrent = mark !== undefined && ageMs !== undefined && mirror.commits > 0;
    state.tables.mirrors.set({ ...mirror, problem, asOf: isCurrent ? asOfAfter(state, mirror, ageMs) : mirror.asOf });
    return {};
  }),

  /** What it shows becomes ordinary files and tables. */
  stopMirror: command("write", (input: Input<"stopMirror">, context) => {
    const { state, caller } = context;
    const mirror = mirrorIn(state, caller.vc, input);
    const { id, name, to } = mirror;
    clearStaged(state, mirror);
    const top = to.folder === undefined ? undefined : find(state, caller.vc, stepsOf(to.folder));
    const folders = top ? [...subtreeOf(state, top)].filter(({ copy, pieces }) => copy && !pieces) : [];
    const streams = [...state.shownCopies.of(id).values()].map((each) => present(state.tables.entries.get(each)));
    // A file whose time has come would vanish at once, and nobody could say whether the source had kept it.
    for (const { copy: { expires = 0 } = {}, ...entry } of [...folders, ...streams])
      state.tables.entries.set({ ...entry, expires: expires > state.time ? expires : undefined });
    state.tables.mirrors.delete(id);
    state.revise();
    record(context, { kind: "data", action: "stop-mirror", target: `${name}: ${describeScope(to)}` });
    return mirrorInfoOf(mirror, state.time);
  }),
};
