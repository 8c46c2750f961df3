// What has been added to the followed files since their positions.

import { posix } from "node:path";
import pMap from "p-map";
import type { Position as AnyPosition } from "#lib/catalog/progress.ts";
import { inputRewritten } from "#lib/errors/codes/continuous.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { concurrentFetches, type FileIo, type Workspace, withFiles } from "#lib/formats/file-io.ts";
import { fingerprintOf, wholeRowsEnd } from "#lib/formats/growing.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { asPrefix, identityOf } from "#lib/volume/folder-volume.ts";
import type { Scan } from "../plan/plan.ts";
import { addChanges } from "./feeds.ts";

/** A file that comes back from the trash is still known. */
const rememberMs = 7 * 86_400_000;

const tellingBytes = 1024;
const mostComparisons = 64;

type Position = Extract<AnyPosition, { kind: "file" }>;
type Positions = Readonly<Record<string, Position>>;

export interface Additions {
  /** By path, what a scan's file becomes. */
  readonly parts: Map<string, Pick<ScanFile, "start" | "size" | "version">>;
  /** Those that have changed. */
  readonly positions: Record<string, AnyPosition>;
  readonly forgotten: string[];
  readonly unfinished: string[];
  /** The earliest of the parts' times of modification. */
  arrived: number | undefined;
}

export interface Search {
  readonly workspace: Workspace;
  readonly signal: AbortSignal | undefined;
  readonly now: number;
  /** A last row counts even without a line end. */
  readonly isComplete: boolean;
  /** What to do about a file that has been rewritten. */
  readonly hint: string;
  /** How to start the job over. */
  readonly restart: string;
}

interface Changed {
  readonly file: ScanFile;
  readonly source: Scan["source"];
  readonly identity: string;
  readonly modified: number | undefined;
}

/** The path under which each changed file has been read so far. A file keeps its position when it is renamed. */
function formerPaths(changed: readonly Changed[], known: Positions, listed: ReadonlySet<string>): Map<string, string> {
  const identities = new Map(changed.map(({ file, identity }) => [file.path, identity]));
  const vacated = new Map<string, string>();
  for (const [path, { identity }] of Object.entries(known))
    if (!listed.has(path) || (identities.get(path) ?? identity) !== identity) vacated.set(identity, path);
  const former = new Map<string, string>();
  for (const [path, identity] of identities) {
    const old = vacated.get(identity);
    if (old !== undefined && vacated.delete(identity)) former.set(path, old);
  }
  const moved = new Set(former.values());
  for (const path of identities.keys())
    if (known[path] && !former.has(path) && !moved.has(path)) former.set(path, path);
  return former;
}

/**
 * A file that is moved by copying it has a new identity. So a new file that begins with all that was read of one that
 * has just gone is taken for that, unless it is so short that chance could do it.
 */
function copyFinder(gone: readonly [string, Position][]): (file: ScanFile, io: FileIo) => Promise<string | undefined> {
  const telling = gone.filter(([, { offset, missing }]) => offset >= tellingBytes && !missing);
  const paths = new Map(telling.map(([path, { offset, fingerprint }]) => [`${offset} ${fingerprint}`, path]));
  const offsets = new Set(telling.map(([, { offset }]) => offset));
  return async (file, io) => {
    for (const offset of offsets.size <= mostComparisons ? offsets : [file.size]) {
      if (offset > file.size || !offsets.has(offset)) continue;
      const key = `${offset} ${await fingerprintOf(file, offset, io)}`;
      const path = paths.get(key);
      if (paths.delete(key)) return path;
    }
    return undefined;
  };
}

export async function findAdditions(
  scans: readonly Scan[],
  known: Readonly<Record<string, AnyPosition>>,
  search: Search,
): Promise<Additions> {
  const ofFiles = Object.entries(known).flatMap(([path, each]) =>
    each.kind === "file" ? [[path, each] as const] : [],
  );
  const found = await findInFiles(
    scans.filter(({ feed }) => !feed),
    Object.fromEntries(ofFiles),
    search,
  );
  for (const scan of scans) addChanges(scan, known, found, search.restart);
  return found;
}

async function findInFiles(scans: readonly Scan[], known: Positions, search: Search): Promise<Additions> {
  const { workspace, signal, now, isComplete, hint } = search;
  const { volume } = workspace;
  const found: Additions = { parts: new Map(), positions: {}, forgotten: [], unfinished: [], arrived: undefined };
  const listed = new Map(scans.flatMap(({ source }) => source.files.map((file) => [file.path, { file, source }])));
  const candidates = [...listed.values()].filter(({ file: { path, size, version } }) => {
    const position = known[path];
    if (position?.version !== version || position.size !== size || position.missing) return true;
    if (position.offset < size && !isComplete) found.unfinished.push(path);
    return position.offset < size && isComplete;
  });
  const changed = await Promise.all(
    candidates.map(async ({ file, source }): Promise<Changed> => {
      const entry = await volume.stat(file.path);
      // One that is still listed is a broken link, which opening it reports.
      if (!entry && !(await volume.list(posix.dirname(file.path))).some(({ path }) => path === file.path))
        throw inputChanged(volume.describe(file.path));
      const { created, modified } = entry?.kind === "file" ? entry : { created: undefined, modified: undefined };
      return { file, source, modified, identity: volume.cached ? file.version : identityOf(file, created) };
    }),
  );
  const former = formerPaths(changed, known, new Set(listed.keys()));

  const renamed = new Set(former.values());
  const findCopied = copyFinder(Object.entries(known).filter(([path]) => !listed.has(path) && !renamed.has(path)));

  // A cluster's version is that of a stream, and so holds for any part of it from the start.
  const pinned = (file: ScanFile): ScanFile => (volume.cached ? file : asPrefix(file));

  const examine = async ({ file: listedFile, source, identity, modified }: Changed, io: FileIo): Promise<void> => {
    const file = pinned(listedFile);
    const { path, size, version } = listedFile;
    const formerPath = former.get(path) ?? (await findCopied(file, io));
    if (formerPath) renamed.add(formerPath);
    const before = known[formerPath ?? ""];
    const start = before?.offset ?? 0;
    const refuse = (how: string): Error => inputRewritten(volume.describe(path), how).hinting(hint);
    if (size < start) throw refuse(`has ${size} bytes, and ${start} have been read of it: it was cut or replaced`);
    if (before && before.fingerprint !== (await fingerprintOf(file, start, io)))
      throw refuse("no longer begins with what has been read of it: it was rewritten or replaced");
    const rowsEnd = size === start ? start : await wholeRowsEnd(file, start, source, io);
    if (rowsEnd === undefined && start > 0) throw refuse("has grown, and a file of its kind can only be read whole");
    const end = rowsEnd === undefined || isComplete ? size : rowsEnd;
    const fingerprint = before && end === start ? before.fingerprint : await fingerprintOf(file, end, io);
    found.positions[path] = { kind: "file", offset: end, fingerprint, size, version, identity };
    if (end < size) found.unfinished.push(path);
    if (end === start) return;
    found.parts.set(path, rowsEnd === undefined ? { size, version } : { start, size: end, version: file.version });
    if (modified !== undefined) found.arrived = Math.min(found.arrived ?? modified, modified);
  };
  if (changed.length > 0) {
    const files = changed.map(({ file }) => pinned(file));
    await withFiles(workspace, files, { signal }, (io) =>
      pMap(changed, (each) => examine(each, io), { concurrency: concurrentFetches }),
    );
  }

  for (const [path, position] of Object.entries(known)) {
    if (listed.has(path)) continue;
    if (renamed.has(path) || (position.missing ?? now) + rememberMs < now) found.forgotten.push(path);
    else if (!position.missing) found.positions[path] = { ...position, missing: now };
  }
  return found;
}

/** The scan of only what is new. */
export function restricted(scan: Scan, { parts }: Additions): Scan {
  const files = scan.source.files.flatMap((file) => {
    const part = parts.get(file.path);
    return part ? [{ ...file, ...part }] : [];
  });
  return { ...scan, source: { ...scan.source, files }, analysis: undefined, indexes: undefined };
}

export function isWrittenBy(tag: string, path: string): boolean {
  return posix.basename(path).includes(tag);
}
