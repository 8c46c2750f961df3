import { isRemote } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { isDecoded } from "#lib/formats/format.ts";
import type { Bounds } from "#lib/formats/parquet/bounds.ts";
import type { ScanFile, Section } from "#lib/plan/scan.ts";
import { parseOrdinal } from "#lib/types/ordinal.ts";
import { askKernel } from "../emit/evaluate.ts";
import { exprSql } from "../emit/expr-sql.ts";
import { selectSql } from "../emit/plan-sql.ts";
import type { Column, Expr } from "../plan/expr.ts";
import { keyColumnsOf, storedPartitionOf } from "../plan/partitions.ts";
import { join, type Plan, type Scan } from "../plan/plan.ts";
import { rewriteNodes } from "../plan/program.ts";
import { type StretchTest, stretchTest, valuesOf } from "./may-match.ts";
import type { Pass, PassContext } from "./pass.ts";
import { fieldOf, narrowed, rowGroupsOf, stretchesOf } from "./row-groups.ts";

/** Past this many combinations of key values, few partitions would be left out. */
const maxKeyValues = 10_000;
/** A plain Parquet file that is smaller is fetched sooner than its footer is read again. */
const worthwhileBytes = 2 ** 20;

/**
 * Drops the partitions, files and row groups in which no row can pass the filter. The kernel skips the row groups of a
 * plain Parquet file by itself, so those are looked at only where it saves fetching them.
 */
export const pruneStored: Pass = {
  name: "prune-stored",
  run: (program, context) =>
    rewriteNodes(program, (node) => {
      if (node.kind !== "filter" || node.input.kind !== "scan") return undefined;
      const scan = node.input;
      const { kind } = scan.source.format;
      const isFetched = context.workspace.volume.cached || isRemote(scan.source.files[0]?.path ?? "");
      if (!scan.clustering && kind !== "orc" && !(kind === "parquet" && isFetched)) return;
      return async () => ({ ...node, input: await prune(scan, node.predicate, context) });
    }),
};

function partitionsIn(files: readonly ScanFile[]): number {
  return new Set(files.flatMap(({ sections = [] }) => sections.flatMap(({ partition }) => partition ?? []))).size;
}

async function prune(scan: Scan, predicate: Expr, context: PassContext): Promise<Scan> {
  const { files: all } = scan.source;
  const [wanted, test] = [await partitionsFor(scan, predicate, context), stretchTest(predicate)];
  const isWanted = ({ partition }: Section): boolean => wanted?.has(present(partition)) ?? true;
  let files = all
    .map((file) => (file.sections ? { ...file, sections: file.sections.filter(isWanted) } : file))
    .filter((file) => file.sections?.length !== 0 && !(test && manifestRulesOut(file, scan, test)));
  const groups: [read: number, of: number] = [0, 0];
  if (test) files = await keepRowGroups(files, scan, test, groups, context);
  const partitions = [partitionsIn(files), partitionsIn(all)] as const;
  return {
    ...scan,
    source: { ...scan.source, files },
    prunedFiles: (scan.prunedFiles ?? 0) + all.length - files.length,
    kept: {
      ...(partitions[0] < partitions[1] && { partitions }),
      ...(groups[0] < groups[1] && { "row groups": groups }),
    },
  };
}

/** Undefined unless the filter lists the values of every key. */
async function partitionsFor(scan: Scan, predicate: Expr, context: PassContext): Promise<Set<number> | undefined> {
  const partitioning = scan.clustering?.partitioning;
  const lists = keyColumnsOf(scan)?.map((key) => valuesOf(key, predicate));
  if (!partitioning || !lists?.every((list) => list !== undefined)) return undefined;
  if (lists.reduce((count, list) => count * list.length, 1) > maxKeyValues) return undefined;
  const columns = lists.map((list) => context.ids.column("key", present(list[0]).type));
  const combinations = lists
    .map((list, at): Plan => ({ kind: "values", columns: [present(columns[at])], rows: list.map((value) => [value]) }))
    .reduce((left, right) => join("inner", left, right));
  const selected = [exprSql(storedPartitionOf(columns, partitioning))];
  return new Set((await askKernel(selectSql(combinations, { selected }), context)).flat().map(Number));
}

function manifestRulesOut({ path, sections }: ScanFile, scan: Scan, test: StretchTest): boolean {
  const run = scan.runs?.[path];
  if (!run) return false;
  const stated = (column: Column): Bounds => {
    const name = fieldOf(scan, column)?.name;
    const { min, max, nulls } = run.bounds.find((bounds) => bounds.column === name) ?? {};
    if (min === undefined || max === undefined) return { nulls };
    return { nulls, min: parseOrdinal(min, column.type), max: parseOrdinal(max, column.type) };
  };
  return !test({ rows: present(sections?.[0]).to, boundsOf: stated });
}

async function keepRowGroups(
  files: readonly ScanFile[],
  scan: Scan,
  test: StretchTest,
  counts: [read: number, of: number],
  context: PassContext,
): Promise<ScanFile[]> {
  const { format } = scan.source;
  const examined = files.filter(({ size }) => scan.clustering || isDecoded(format) || size >= worthwhileBytes);
  const found = await (isDecoded(format)
    ? stretchesOf(examined, scan, format, test, context)
    : rowGroupsOf(examined, scan, context));
  const groups = new Map(found.map((own, at) => [examined[at], own]));
  return files
    .map((file) => {
      const own = groups.get(file);
      return own ? narrowed(file, own, test, counts) : file;
    })
    .filter(({ sections }) => sections?.length !== 0);
}
