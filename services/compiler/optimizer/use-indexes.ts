// Looks a filter's keys up in an index, and keeps only the row groups that hold them.
import { rm } from "node:fs/promises";
import { blockRows, segmentFields } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import { withFiles } from "#lib/formats/file-io.ts";
import { openScan } from "#lib/formats/read.ts";
import { type ScanFile, splitsOf } from "#lib/plan/scan.ts";
import { types } from "#lib/types/data-type.ts";
import { aliasOf, exprSql } from "../emit/expr-sql.ts";
import { columnSet } from "../plan/columns.ts";
import { type Expr, isLiteral } from "../plan/expr.ts";
import type { Scan, ScanIndex } from "../plan/plan.ts";
import { rewriteNodes } from "../plan/program.ts";
import { stretchTest } from "./may-match.ts";
import type { Pass, PassContext } from "./pass.ts";
import { impliedOver } from "./predicates.ts";
import { narrowed, rowGroupsOf } from "./row-groups.ts";

/** Where more of a segment's leaves may match, most of the file's row groups hold a match. */
const mostLeaves = { count: 2, share: 1 / 4 };
/** Otherwise the kernel scans whole files faster than it scans their pieces. */
const mostGroupsRead = 3 / 4;

export const useIndexes: Pass = {
  name: "use-indexes",
  run: (program, context) =>
    rewriteNodes(program, (node) => {
      if (node.kind !== "filter" || node.input.kind !== "scan" || !node.input.indexes?.length) return undefined;
      const scan = node.input;
      return async () => ({ ...node, input: (await indexed(scan, node.predicate, context)) ?? scan });
    }),
};

/** A scan of the leaves that the roots leave open. Each file's one virtual value is the path of the file that it indexes. */
interface Lookup {
  readonly name: string;
  readonly leaves: Scan;
  readonly condition: Expr;
  /** How many row groups it is worth: those that it may rule out, less the leaves that it reads. */
  readonly gain: number;
}

async function lookupIn(
  index: ScanIndex,
  scan: Scan,
  predicate: Expr,
  context: PassContext,
): Promise<Lookup | undefined> {
  const { fields, files } = scan.source;
  const keys = index.fields.flatMap((field, at) =>
    scan.reads.filter((read) => read.field === field).map(({ column }) => ({ column, field: at })),
  );
  const condition = impliedOver(predicate, columnSet(keys.map(({ column }) => column)), (term) => !!stretchTest(term));
  const test = !isLiteral(condition, true) && stretchTest(condition);
  if (!test) return undefined;
  const segments = files.flatMap((file): ScanFile[] => {
    const segment = index.segments.get(file.path);
    if (segment?.of.version !== file.version || segment.of.size !== file.size) return [];
    return [{ path: segment.path, size: segment.size, version: segment.version, virtualValues: [file.path] }];
  });
  const stored = segmentFields(index.fields.map((field) => present(fields[field])));
  const virtualFields = [{ name: "file", type: types.text, nullable: false }];
  const source = {
    format: { kind: "parquet", internal: true },
    fields: stored,
    virtualFields,
    files: segments,
  } as const;
  const whole: Scan = { kind: "scan", name: index.name, source, reads: keys };
  let gain = 0;
  const open = (await rowGroupsOf(segments, whole, context)).flatMap((groups = [], at) => {
    const counts: [number, number] = [0, 0];
    const segment = narrowed(present(segments[at]), groups, test, counts);
    const [read, all] = counts;
    if (read === all || read > Math.max(mostLeaves.count, mostLeaves.share * all)) return [];
    gain += all - read;
    return segment;
  });
  return open.length > 0
    ? { name: index.name, leaves: { ...whole, source: { ...source, files: open } }, condition, gain }
    : undefined;
}

/** By the path of each file that was looked up, the blocks that have a match, in order. */
async function blocksOf(
  { leaves, condition }: Lookup,
  { workspace, signal }: PassContext,
): Promise<Map<string, number[]>> {
  const { source, reads } = leaves;
  const { length } = source.fields;
  const columns = [
    ...reads.map(({ column, field }) => ({ alias: aliasOf(column), field })),
    { alias: "block", field: length - 1 },
    { alias: "file", field: length },
  ];
  const blocks = new Map(source.files.map(({ virtualValues }) => [String(virtualValues[0]), [] as number[]]));
  const temporary: string[] = [];
  const { rows } = await withFiles(workspace, source.files, { signal }, async (io) => {
    // A folder for them would take longer to remove than the lookup takes.
    const temporaryPath = (): string => present(temporary[temporary.push(io.temporaryPath()) - 1]);
    const { sql } = await openScan({ ...source, columns }, splitsOf(source.files, 0, 1), { ...io, temporaryPath });
    return io.kernel.query(`SELECT DISTINCT file, block FROM (${sql}) WHERE ${exprSql(condition)}`);
  }).finally(() => Promise.all(temporary.map((path) => rm(path, { force: true }))));
  for (const [path, block] of rows) present(blocks.get(String(path))).push(Number(block));
  for (const own of blocks.values()) own.sort((a, b) => a - b);
  return blocks;
}

async function indexed(scan: Scan, predicate: Expr, context: PassContext): Promise<Scan | undefined> {
  const lookups = await Promise.all((scan.indexes ?? []).map((index) => lookupIn(index, scan, predicate, context)));
  const [best] = lookups.filter((lookup) => lookup !== undefined).sort((a, b) => b.gain - a.gain);
  if (!best) return undefined;
  const blocks = await blocksOf(best, context);
  const covered = scan.source.files.filter(({ path }) => blocks.has(path));
  const counts: [number, number] = [0, 0];
  const kept = new Map(
    (await rowGroupsOf(covered, scan, context)).map((groups, at) => {
      const file = present(covered[at]);
      const own = present(blocks.get(file.path));
      let next = 0;
      const holdsMatch = ({ from, to }: { from: number; to: number }): boolean => {
        while (((own[next] ?? Infinity) + 1) * blockRows <= from) next++;
        return (own[next] ?? Infinity) * blockRows < to;
      };
      return [file, groups ? narrowed(file, groups, holdsMatch, counts) : file];
    }),
  );
  if (counts[0] > mostGroupsRead * counts[1] || counts[0] === counts[1]) return undefined;
  const files = scan.source.files
    .map((file) => kept.get(file) ?? file)
    .filter(({ sections }) => sections?.length !== 0);
  const prunedFiles = (scan.prunedFiles ?? 0) + scan.source.files.length - files.length;
  return {
    ...scan,
    source: { ...scan.source, files },
    prunedFiles,
    index: best.name,
    kept: { ...scan.kept, "row groups": counts },
  };
}
