// An erasure's old copies. It retires them, and is kept as a row until the last of them has been destroyed.
import { lossesBetween } from "#lib/catalog/erasure.ts";
import { type ErasureNotice, maxErasureNotices, subjectsFolder, usualGraceMs } from "#lib/cluster/erasure.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { isReused, reuseFolder } from "#lib/plan/reuse.ts";
import { isWithin } from "#lib/volume/path.ts";
import { record } from "./audit.ts";
import { changeCatalog } from "./commit.ts";
import { type Context, command, type Input, type Output } from "./context.ts";
import { dropRecord } from "./records.ts";
import type { Rows } from "./rows.ts";
import type { State } from "./state.ts";
import { purgeEntry, trashOf } from "./streams.ts";
import { find, pathOf, retire, stepsOf } from "./tree.ts";

type Erasure = Rows["erasures"];

/** Returns how many entries of the trash went. */
function purgeTrash(state: State, vc: string, paths: readonly string[]): number {
  const folders = paths.map((path) => pathOf(stepsOf(path)));
  const entries = trashOf(state, vc).filter(({ path }) => folders.some((folder) => isWithin(path, folder)));
  for (const { id } of entries) purgeEntry(state, id);
  return entries.length;
}

function discard(state: State, vc: string, path: string): boolean {
  const entry = find(state, vc, stepsOf(path));
  if (entry) retire(state, entry.id);
  return purgeTrash(state, vc, [path]) > 0 || entry !== undefined;
}

/** Also of those who may have computed theirs from a granted table. False if there were none. */
function discardReused(state: State, vc: string): boolean {
  const grantees = [...state.tables.grants.values()].filter(({ grants }) => grants.some(({ from }) => from === vc));
  return [vc, ...grantees.map(({ id }) => id)].map((each) => discard(state, each, reuseFolder)).includes(true);
}

/** The job's outcome stays, so that its key still keeps it from running twice. Returns the stream in which its record lay. */
function forgetJob(state: State, vc: string, id: string): string[] {
  const [job, kept] = [state.tables.jobs.get(id), state.tables.records.get(id)];
  if (job?.vc === vc && hasEnded(job.state)) {
    const { script, parameters, settings, files, arguments: given, ...request } = job.request;
    const error = job.error && { code: job.error.code, fault: job.error.fault, message: "its message was erased" };
    state.tables.jobs.set({ ...job, request: { ...request, script: "" }, error, events: [], hasRecord: true });
  }
  if (kept?.vc !== vc) return [];
  dropRecord(state, id);
  return kept.filed ? [kept.filed.stream] : [];
}

/** What is retired no longer says which table or path it once had, so an erasure answers for all that is older. */
function answersFor(
  state: State,
  { vc, position, recordStreams, isListOnly }: Erasure,
  retired: Rows["retired"],
): boolean {
  if (recordStreams?.includes(retired.id)) return true;
  const entry = state.tables.entries.get(retired.id);
  if (!entry || retired.position > position) return false;
  return isListOnly ? entry.vc === vc && isWithin(entry.name, subjectsFolder) : entry.vc === vc || isReused(entry.name);
}

/** Makes the test of whether a retired entry must go now, whoever is reading it. */
export function pastGrace(state: State, now: number): (retired: Rows["retired"]) => boolean {
  const overdue = [...state.tables.erasures.values()].filter(({ deadline }) => deadline <= now);
  return (retired) => overdue.some((erasure) => answersFor(state, erasure, retired));
}

export function hasNothingLeft(state: State, id: string): boolean {
  const erasure = state.tables.erasures.get(id);
  if (!erasure || erasure.recordStreams?.some((stream) => state.tables.entries.get(stream))) return false;
  for (const retired of state.tables.retired.values()) if (answersFor(state, erasure, retired)) return false;
  return true;
}

export function completeErasure(state: State, id: string): void {
  const erasure = present(state.tables.erasures.get(id));
  const { vc, isLastRound, isListOnly } = erasure;
  // A job that was reading the old files may have stored a result meanwhile.
  if (!isListOnly && !isLastRound && discardReused(state, vc)) {
    state.tables.erasures.set({ ...erasure, position: state.position, isLastRound: true });
    return;
  }
  state.tables.erasures.delete(id);
  state.adjust({ lastErased: state.position });
  if (isListOnly) return;
  const entry = { time: state.time, vc, kind: "data", action: "erase-purged", who: "upkeep" } as const;
  state.tables.audit.set({ ...entry, id: `erased-${state.position}-${id}`, target: erasure.name });
}

/** An id comes only once, so mirrors that form a ring come to rest. */
function tellMirrors(state: State, vc: string, notice: ErasureNotice): void {
  const source = state.tables.mirrorSources.get(vc);
  const { erasures = [] } = source ?? {};
  if (source && !erasures.some(({ id }) => id === notice.id))
    state.tables.mirrorSources.set({ ...source, erasures: [...erasures, notice].slice(-maxErasureNotices) });
}

/** For an erasure at a mirror's source, once the mirror has taken its rows away here. */
export function purgeMirrored(context: Context, mirror: string, notice: ErasureNotice): void {
  const [{ state }, { vc }, name] = [context, context.caller, notice.id];
  // Without their names, which a table of this side may once have had.
  const tables = notice.tables.map((id) => ({ id, name: "" }));
  changeCatalog(state, vc, { catalogChanges: [{ kind: "erase", tables }], tableWrites: [] });
  discardReused(state, vc);
  const deadline = state.time + usualGraceMs;
  state.tables.erasures.set({ id: `${vc}/${mirror}/${name}`, name, vc, position: state.position, deadline });
  record(context, { kind: "data", action: "erase", target: `${name}: at the source of the mirror ${mirror}` });
  tellMirrors(state, vc, notice);
}

export const erasureCommands = {
  purgeErased: command("erase", (input: Input<"purgeErased">, context): Output<"purgeErased"> => {
    const { id: name, step, summary, tables, paths, jobs, graceMs } = input;
    const [{ state }, { vc }] = [context, context.caller];
    const [before, isListOnly] = [state.tables.catalogs.get(vc), step === "dry-run" || step === "fail"];
    let files = 0;
    if (!isListOnly) {
      changeCatalog(state, vc, { catalogChanges: [{ kind: "erase", tables }], tableWrites: [] });
      files = purgeTrash(state, vc, paths);
      discardReused(state, vc);
    }
    const deadline = state.time + graceMs;
    if (step !== "begin") {
      discard(state, vc, isListOnly ? `${subjectsFolder}/${name}` : subjectsFolder);
      // No other job reads the list.
      const terms = isListOnly
        ? { isListOnly, deadline: state.time }
        : { deadline, recordStreams: [...new Set(jobs.flatMap((job) => forgetJob(state, vc, job)))] };
      state.tables.erasures.set({ id: `${vc}/${name}`, name, vc, position: state.position, ...terms });
    }
    if (step === "end") tellMirrors(state, vc, { id: name, tables: tables.map(({ id }) => id) });
    record(context, {
      kind: "data",
      action: step === "end" ? "erase" : `erase-${step}`,
      target: `${name}: ${summary}`,
    });
    const { trash, transactions } = lossesBetween(before, state.tables.catalogs.get(vc));
    return { trash: trash + files, transactions, deadline, isCollectionHeld: state.settings.collectionHeld };
  }),
};
