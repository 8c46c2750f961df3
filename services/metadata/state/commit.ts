// What a job's commit does to the tree and the catalog.

import { posix } from "node:path";
import { catalogOf } from "#lib/catalog/editor.ts";
import { stepsOf } from "#lib/catalog/pending.ts";
import { applyTransaction } from "#lib/catalog/state.ts";
import { heldFiles } from "#lib/catalog/table.ts";
import type { TableWrite, Transaction } from "#lib/catalog/transaction.ts";
import { describePath } from "#lib/cluster/access.ts";
import type { JobCommit } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, forbidden } from "#lib/errors/codes/cluster.ts";
import { cannotWrite, inputChanged } from "#lib/errors/codes/store.ts";
import { isMemberOf } from "#lib/plan/commit.ts";
import { checkUnchanged } from "#lib/plan/folder-write.ts";
import type { ReplacedFolder } from "#lib/plan/output.ts";
import { joinPieces, lengthOf, type Piece } from "#lib/store/layout.ts";
import { tableFolder } from "#lib/volume/folder-volume.ts";
import { isHidden } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { Context } from "./context.ts";
import { accept } from "./extents.ts";
import type { Entry, Job } from "./rows.ts";
import type { State } from "./state.ts";
import { replacedAt, toTrash } from "./streams.ts";
import {
  attach,
  childOf,
  find,
  makeFolders,
  newStream,
  originOf,
  ownSteps,
  pathOf,
  retire,
  subtreeOf,
  versionOf,
} from "./tree.ts";
import { tableOrigin } from "./view.ts";

export function committedStream(context: Context, name: string, pieces: readonly Piece[], lifetimeMs?: number): Entry {
  accept(context, pieces);
  return newStream(context, name, joinPieces(pieces), lifetimeMs);
}

function editedStream(context: Context, old: Entry, pieces: readonly Piece[]): Entry {
  const held = new Map<string, Piece[]>();
  for (const piece of old.pieces ?? []) if (!held.get(piece.extent)?.push(piece)) held.set(piece.extent, [piece]);
  const isOld = ({ extent, start, length }: Piece): boolean =>
    !!held.get(extent)?.some((own) => own.start <= start && start + length <= own.start + own.length);
  accept(
    context,
    pieces.filter((piece) => !isOld(piece)),
  );
  const lifetimeMs = old.expires === undefined ? undefined : old.expires - context.state.time;
  return newStream(context, "", joinPieces(pieces), lifetimeMs);
}

/** The whole folder becomes one entry of the trash. */
function replaceFolder(context: Context, replaced: ReplacedFolder): void {
  const { state, caller } = context;
  const steps = ownSteps(caller.vc, replaced.folder);
  if (steps.length === 0) throw cannotWrite(describePath(caller.vc, "/"), "it is the root");
  const folder = find(state, caller.vc, steps);
  const files = [...(folder ? subtreeOf(state, folder) : [])].flatMap((entry) =>
    entry.pieces ? originOf(state, entry) : [],
  );
  const visible = files.filter((path) => !posix.relative(replaced.folder, path).split("/").some(isHidden));
  checkUnchanged(replaced, visible);
  if (folder && visible.length > 0) toTrash(state, folder);
  makeFolders(context, steps);
}

export function commitFiles(context: Context, { files, fileSets, inputs, replaced = [] }: JobCommit): string[] {
  const { state } = context;
  const { vc } = context.caller;
  const read = new Map(inputs.map((input) => [input.path, input]));
  const replace = (path: string, entry: Entry | undefined): void => {
    const input = read.get(path);
    if (
      input &&
      (!entry || input.version !== versionOf(state, entry.id) || input.size !== lengthOf(entry.pieces ?? []))
    ) {
      throw inputChanged(describePath(vc, path)).hinting("run the job again");
    }
    read.delete(path);
    if (entry) retire(state, entry.id);
  };
  for (const pattern of fileSets) {
    const steps = ownSteps(vc, pattern);
    const folder = find(state, vc, steps.slice(0, -1));
    for (const name of folder ? state.namesIn(folder.id) : []) {
      const [path, entry] = [pathOf([...steps.slice(0, -1), name]), childOf(state, present(folder).id, name)];
      if (entry?.pieces && isMemberOf(pathOf(steps), path)) replace(path, entry);
    }
  }
  for (const folder of replaced) replaceFolder(context, folder);
  const written = new Set<string>();
  for (const { path, pieces, lifetimeMs, isEdit } of files) {
    const steps = ownSteps(vc, path);
    if (written.has(pathOf(steps))) throw cannotWrite(describePath(vc, pathOf(steps)), "two outputs have this path");
    written.add(pathOf(steps));
    const old = replacedAt(state, vc, steps, true);
    replace(pathOf(steps), old);
    const stream =
      isEdit && old ? editedStream(context, old, pieces) : committedStream(context, "", pieces, lifetimeMs);
    attach(context, stream, steps);
  }
  return [...written];
}

export function commitTables(
  context: Context,
  { catalogChanges, tableWrites, tableFiles }: Pick<JobCommit, "catalogChanges" | "tableWrites" | "tableFiles">,
): void {
  const { state, caller } = context;
  if (catalogChanges.length + tableWrites.length === 0) return;
  const { tables } = catalogOf(state.tables.catalogs.get(caller.vc)?.tables);
  for (const { name } of [...tableWrites, ...catalogChanges.filter((change) => change.kind === "drop-table")]) {
    const owner = /^([^.]+)\./.exec(name)?.[1];
    const isForeign = state.tables.grants.get(caller.vc)?.grants.some(({ from }) => from === owner);
    if (isForeign && !tables.has(name)) throw forbidden(`change the table "${name}", which was granted for reading`);
  }
  const stored = tableWrites.map((write): TableWrite => {
    const places = new Map<string, Pick<FileVersion, "path" | "version">>();
    for (const file of heldFiles(write)) {
      const pieces = Object.hasOwn(tableFiles, file.version) ? tableFiles[file.version] : undefined;
      if (!pieces || lengthOf(pieces) !== file.size) throw badRequest("a table's file has no pieces of its size");
      const { id } = committedStream(context, tableOrigin(write.tableId), pieces);
      places.set(file.path, { path: `${tableFolder}/${id}.parquet`, version: id });
    }
    const placed = <File extends FileVersion>(file: File): File => ({ ...file, ...places.get(file.path) });
    const segments = write.segments?.map((segment) => ({ ...placed(segment), of: placed(segment.of) }));
    return { ...write, files: write.files.map(placed), segments };
  });
  changeCatalog(state, caller.vc, { catalogChanges, tableWrites: stored });
}

/** Also drops what has expired from the catalog's trash and its open transactions. */
export function changeCatalog(
  state: State,
  vc: string,
  changes: Pick<Transaction, "catalogChanges" | "tableWrites">,
): void {
  const { tables, objects, trash, pending } = state.tables.catalogs.get(vc) ?? {};
  const before = { ...catalogOf(tables, objects, trash, pending), retired: [], lastIntent: undefined };
  const next = applyTransaction(before, { ...changes, job: "", time: state.time, collected: [] });
  const idOf = (path: string): string => path.slice(tableFolder.length + 1, -".parquet".length);
  for (const { path } of next.retired) retire(state, idOf(path));
  const [control] = changes.catalogChanges;
  const steps =
    control?.kind !== "transaction" ? [changes] : control.does === "commit" ? stepsOf(before, control.id) : [];
  for (const change of steps.flatMap(({ catalogChanges }) => catalogChanges)) {
    if (change.kind !== "restore") continue;
    const table = [...next.tables.values()].find(({ id }) => id === change.tableId);
    // A grant reaches a file by the table that it belongs to.
    for (const { path } of heldFiles(table ?? { files: [] }))
      state.tables.entries.set({ ...present(state.tables.entries.get(idOf(path))), name: tableOrigin(change.tableId) });
  }
  state.tables.catalogs.set({
    id: vc,
    revision: state.position + state.settings.revision,
    tables: [...next.tables.values()],
    objects: [...next.objects.values()],
    trash: next.trash,
    pending: next.pending,
  });
  state.revise();
}

/** The transactions that a job's script begins are named after the job. */
export function rollBackScript(state: State, { id: job, vc }: Pick<Job, "id" | "vc">): void {
  for (const { id } of state.tables.catalogs.get(vc)?.pending ?? []) {
    if (id.startsWith(`${job}/`))
      changeCatalog(state, vc, {
        catalogChanges: [{ kind: "transaction", does: "rollback", id, mark: 0 }],
        tableWrites: [],
      });
  }
}
