// What a step may write. It only ever adds to its outputs, and merges the small files that this leaves in tables.

import { posix } from "node:path";
import type { CatalogChange } from "#lib/catalog/change.ts";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { logKeyOf } from "#lib/catalog/keyed/key.ts";
import { previewCatalog } from "#lib/catalog/state.ts";
import type { Table, TableFile } from "#lib/catalog/table.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { notIncremental } from "#lib/errors/codes/continuous.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { isMemberOf } from "#lib/plan/commit.ts";
import { pathOfTarget, targetName } from "#lib/plan/output.ts";
import { types } from "#lib/types/data-type.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { storedRows } from "../binder/catalog/table-rows.ts";
import { tableWrite } from "../binder/catalog/table-writes.ts";
import { type Binding, blaming } from "../binder/context.ts";
import type { Write } from "../binder/job.ts";
import { isStreamPath } from "../files/streams.ts";
import { literal } from "../plan/expr.ts";

const setHint = "write to a path with {*}, such as /out/part-{*}.csv, or INSERT into a table";
const overwriting = "each step would overwrite what the steps before it have written";

function checkWrite({ sink, output: { target, clustering } }: Write): void {
  const path = pathOfTarget(target);
  if (target.kind === "postgres" || isRemote(path))
    throw notIncremental(`${targetName(target)} lies in another system, which cannot commit together with a step`);
  if (target.kind === "result") throw notIncremental("a query's rows go nowhere").hinting("INSERT them into a table");
  if (target.kind === "file" || target.kind === "split")
    throw notIncremental(`each step would replace ${targetName(target)}`).hinting(setHint);
  if (target.kind === "folder") {
    if (target.seen) throw notIncremental(overwriting);
    return;
  }
  if (target.kind !== "file-set")
    throw notIncremental("a step can only add rows, with a plain INSERT or an OUTPUT").hinting(
      "leave out ON CONFLICT and RETURNING, and write to a table that has no partitions by RANGE or LIST",
    );
  if (clustering || isStreamPath(path)) throw notIncremental("a structured stream cannot grow").hinting(setHint);
  if (sink.order.length > 0) throw notIncremental(`ORDER BY needs all rows of ${targetName(target)} at once`);
}

function mayRecur(change: CatalogChange): boolean {
  if (change.kind === "create") return change.ifPresent !== "replace";
  return ["create-table", "add-partition", "expect"].includes(change.kind);
}

export function checkOutputs({ writes, catalog, surroundings }: Binding, whole: Span): void {
  for (const write of writes) blaming(surroundings.places?.get(write.sink.plan) ?? whole, () => checkWrite(write));
  if (!catalog.changes.every(mayRecur))
    throw notIncremental("each step would drop, empty or alter something again").hinting("do that in another script");
  const batches = [...catalog.newRows.values()].flat();
  if (batches.some(({ overwrites }) => overwrites)) throw notIncremental(overwriting);
  if (batches.some(({ shared }) => shared)) throw notIncremental("the script reads a table that it writes");
  if (writes.length + batches.length === 0) throw notIncremental("the script has no INSERT or OUTPUT");
}

/** The first step may create what it writes to, but every later one must find that and write to it again. */
export async function checkSecondRun(
  first: Binding,
  bindIn: (catalog: CatalogSnapshot) => Promise<Binding>,
): Promise<void> {
  const { changes, newRows } = first.catalog;
  if (changes.length === 0) return;
  const hint = "write CREATE ... IF NOT EXISTS, and fill a table with INSERT";
  const second = await bindIn(previewCatalog(first.surroundings.catalog, changes)).catch((error) => {
    if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
    throw Object.assign(notIncremental(`in the second step, ${error.message}`).hinting(hint), { span: error.span });
  });
  if (second.catalog.newRows.size !== newRows.size)
    throw notIncremental("only the first step would fill the table").hinting(hint);
}

/** A batch job would replace them, and a continuous one would add to them. */
export async function checkSetsAreEmpty({ writes, surroundings }: Binding): Promise<void> {
  const { volume } = surroundings.workspace;
  for (const { target } of writes.map(({ output }) => output)) {
    if (target.kind !== "file-set") continue;
    const pattern = normalizePath(target.pattern);
    const asMember = (path: string): string => path.replace(/\d{10}-[\da-f]{8}-(?=\d{5})/, "");
    const old = (await volume.list(posix.dirname(pattern))).find(({ path }) => isMemberOf(pattern, asMember(path)));
    if (old)
      throw cannotWrite(volume.describe(pattern), `${posix.basename(old.path)} is left from an earlier job`).hinting(
        "remove the set's files, or choose another path",
      );
  }
}

/** `tag` is the job's, and tells its files from all others. The names sort in the order of the steps. */
export function appending({ sink, output }: Write, step: number, tag: string): Write {
  const { target } = output;
  const stamp = `${String(step).padStart(10, "0")}${tag}{*}`;
  if (target.kind === "folder") {
    const name = target.name.replace(/[^{]*\{\*\}/, `part-${stamp}`);
    return { sink, output: { ...output, target: { ...target, name, skipsEmpty: true } } };
  }
  const pattern = normalizePath(pathOfTarget(target));
  const [path, name] = [posix.dirname(pattern), posix.basename(pattern).replace("{*}", stamp)];
  return { sink, output: { ...output, target: { kind: "folder", path, name, skipsEmpty: true } } };
}

const fanIn = 10;
const smallBytes = 2 ** 22;

/** Only files of like size are merged, so a row is rewritten once for each tenfold growth of its file. */
function filesToMerge({ files }: Table): TableFile[] {
  const tiers = new Map<string, TableFile[]>();
  for (const file of files.filter(({ size }) => size < smallBytes)) {
    const key = JSON.stringify([file.partition, file.run?.bucket, String(file.rows).length]);
    if (!tiers.get(key)?.push(file)) tiers.set(key, [file]);
  }
  return [...tiers.values()].filter((tier) => tier.length >= fanIn).flat();
}

export function mergeSmallFiles(table: Table, binding: Binding): Write[] {
  // A keyed table's files have an order, which only its own compaction keeps.
  const files = logKeyOf(table) ? [] : filesToMerge(table);
  if (files.length === 0) return [];
  const { name, id: tableId, revision } = table;
  const file = binding.ids.column("file", types.int64);
  const rows = files.map((_, at) => [literal(at, file.type)]);
  const removal: Write = {
    sink: { plan: { kind: "values", columns: [file], rows }, columns: [file], order: [] },
    output: {
      format: { kind: "result" },
      fields: [{ name: "file", type: file.type, nullable: false }],
      target: { kind: "removal", name, tableId, revision, paths: files.map(({ path }) => path) },
    },
  };
  return [removal, tableWrite({ relation: storedRows(table, files, binding), partitions: undefined }, table, binding)];
}
