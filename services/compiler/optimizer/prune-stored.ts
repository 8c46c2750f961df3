import { present } from "#lib/errors/assert.ts";
import type { Stretch } from "#lib/formats/blocks/block-format.ts";
import { matchColumn } from "#lib/formats/conversion.ts";
import { type DecodedFormat, isDecoded } from "#lib/formats/format.ts";
import { type Bounds, boundsOf, loadRowGroups } from "#lib/formats/parquet/bounds.ts";
import { type Footer, loadFooters } from "#lib/formats/parquet/footers.ts";
import type { Metadata } from "#lib/formats/parquet/metadata.ts";
import { joinSections, type ScanFile, type Section } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { sameKernelType } from "#lib/types/forms.ts";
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

/** Past this many combinations of key values, few partitions would be left out. */
const maxKeyValues = 10_000;
/** A plain Parquet file that is smaller is fetched sooner than its footer is read again. */
const worthwhileBytes = 2 ** 20;
/** Each is a scan of its own to the kernel. */
const maxRunsPerSection = 32;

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
      if (!scan.clustering && kind !== "orc" && !(kind === "parquet" && context.workspace.volume.cached)) return;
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

function fieldOf({ reads, source }: Scan, { id }: Column): Field | undefined {
  return source.fields[reads.find(({ column }) => column.id === id)?.field ?? -1];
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

async function judgeParquet(
  files: readonly ScanFile[],
  scan: Scan,
  test: StretchTest,
  { workspace, signal }: PassContext,
): Promise<Map<ScanFile, Judged[]>> {
  const examined = files.filter(({ size }) => scan.clustering || size >= worthwhileBytes);
  const footers = await loadFooters(workspace, examined, signal);
  const rowGroups = await loadRowGroups(workspace, examined, signal);
  return new Map(
    examined.flatMap((file, index) => {
      const footer = present(footers[index]);
      // Its chunks do not lie where they should.
      if (footer.chunks.length === 0) return [];
      return [
        [file, judged(present(rowGroups[index]), footer, workspace.volume.describe(file.path), scan, test)] as const,
      ];
    }),
  );
}

async function judgeBlocks(
  files: readonly ScanFile[],
  scan: Scan,
  test: StretchTest,
  { workspace, signal }: PassContext,
): Promise<Map<ScanFile, Judged[]>> {
  const { askFiles } = await import("../files/measure-blocks.ts");
  const passes = ({ from, to, boundsOf }: Stretch): boolean =>
    test({
      rows: to - from,
      boundsOf(column) {
        const field = fieldOf(scan, column);
        return field ? boundsOf(field) : {};
      },
    });
  const source = { ...scan.source, format: scan.source.format as DecodedFormat, files };
  const found = await askFiles(workspace, source, signal, async (scanner) =>
    (await scanner.stretches?.(passes))?.map((stretch) => {
      const { from, to, start, end } = stretch;
      return { from, to, start, end, passes: passes(stretch) };
    }),
  );
  return new Map(files.flatMap((file, index) => (found[index] ? [[file, found[index]] as const] : [])));
}

async function keepRowGroups(
  files: readonly ScanFile[],
  scan: Scan,
  test: StretchTest,
  counts: [read: number, of: number],
  context: PassContext,
): Promise<ScanFile[]> {
  const judge = isDecoded(scan.source.format) ? judgeBlocks : judgeParquet;
  const narrowed = new Map<ScanFile, Section[]>();
  for (const [file, groups] of await judge(files, scan, test, context)) {
    const sections: Section[] = file.sections ?? [{ from: 0, to: groups.at(-1)?.to ?? 0, start: 0, end: file.size }];
    let next = 0;
    const kept = sections.flatMap((section) => {
      const own: typeof groups = [];
      for (let group = groups[next]; group && group.to <= section.to; group = groups[++next]) {
        if (group.from >= section.from) own.push(group);
      }
      const passing = withFewRuns(own);
      counts[0] += passing.length;
      counts[1] += own.length;
      if (passing.length === own.length) return [section];
      return joinSections(passing).map((run) => ({ ...run, partition: section.partition }));
    });
    narrowed.set(file, kept);
  }
  return files
    .map((file) => (narrowed.has(file) ? { ...file, sections: narrowed.get(file) } : file))
    .filter(({ sections }) => sections?.length !== 0);
}

type Judged = Section & { readonly passes: boolean };

function judged(
  rowGroups: Metadata["rowGroups"],
  footer: Footer,
  name: string,
  scan: Scan,
  test: StretchTest,
): Judged[] {
  const { format, fields } = scan.source;
  const internal = format.kind === "parquet" && format.internal;
  const stored = new Map(
    scan.reads.flatMap(({ column, field }) => {
      const wanted = fields[field];
      if (!wanted) return [];
      // A file that lacks a column is an error, even if none of its rows would be read.
      const held = internal
        ? footer.columns.find((each) => each.name === wanted.name)
        : matchColumn(wanted, footer.columns, name);
      return held?.type && sameKernelType(held.type, wanted.type) ? [[column.id, held] as const] : [];
    }),
  );
  let to = 0;
  return rowGroups
    .filter(({ rows }) => rows > 0)
    .map(({ rows, chunks }) => {
      const stated = ({ id, type }: Column): Bounds => {
        const held = stored.get(id);
        const chunk = chunks[held?.leaf ?? -1];
        return held && chunk ? boundsOf(chunk, held, type, internal) : {};
      };
      const start = chunks.reduce((first, chunk) => Math.min(first, chunk.start), Infinity);
      const end = chunks.reduce((last, chunk) => Math.max(last, chunk.end), start + 1);
      to += rows;
      return { from: to - rows, to, start, end, passes: test({ rows, boundsOf: stated }) };
    });
}

/** The groups that pass, and those in the shortest gaps between them where there are too many gaps. */
function withFewRuns(groups: readonly Judged[]): Judged[] {
  const passing = groups.flatMap(({ passes }, index) => (passes ? [index] : []));
  const gapAfter = (at: number): number => (passing[at + 1] ?? present(passing[at]) + 1) - present(passing[at]) - 1;
  const gaps = passing.map((_, at) => gapAfter(at)).sort((a, b) => b - a);
  const longestFilled = gaps[maxRunsPerSection - 1] ?? 0;
  return passing.flatMap((index, at) =>
    groups.slice(index, index + 1 + (gapAfter(at) <= longestFilled ? gapAfter(at) : 0)),
  );
}
