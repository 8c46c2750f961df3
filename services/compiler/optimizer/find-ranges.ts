// Finds that Parquet files are sorted on a join's key, and so lie in ranges of it. Only the other side then has to move.

import { randomUUID } from "node:crypto";
import { present } from "#lib/errors/assert.ts";
import type { Partitioning } from "#lib/plan/clustering.ts";
import { joinSections, type ScanFile, scannedBytes } from "#lib/plan/scan.ts";
import { isInteger } from "#lib/types/data-type.ts";
import { type Ordinal, printOrdinal } from "#lib/types/ordinal.ts";
import { hashVersion, rangeKeySql } from "#lib/types/partition-keys.ts";
import { askKernel } from "../emit/evaluate.ts";
import { outputOf } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { withoutWidening } from "../plan/partitions.ts";
import type { Scan } from "../plan/plan.ts";
import { type Program, plansOf, rewriteNodes } from "../plan/program.ts";
import { visitPlan } from "../plan/traverse.ts";
import { defaultBytesPerVertex } from "../stages/distribute.ts";
import type { Pass, PassContext } from "./pass.ts";
import { joinKeys } from "./predicates.ts";
import { bySection, type RowGroup, rowGroupsOf } from "./row-groups.ts";

/** Enough to deal evenly. Each doubling adds a step to the search for a row's range. */
const rangesPerVertex = 8;
/** Past it lies infinity. */
const lastDay = 10 ** 8;

function joinedColumns(program: Program): Set<Column["id"]> {
  const ids = new Set<Column["id"]>();
  for (const plan of plansOf(program)) {
    visitPlan(plan, (node) => {
      const keys = node.kind === "join" ? joinKeys(node.condition, outputOf(node.left), outputOf(node.right)) : [];
      for (const key of keys.flatMap(({ left, right }) => [left, right]).map(withoutWidening))
        if (key.kind === "column") ids.add(key.id);
    });
  }
  return ids;
}

export const findRanges: Pass = {
  name: "find-ranges",
  run(program, context) {
    const { workers, partitions, bytesPerVertex = defaultBytesPerVertex } = context.layout;
    if ((partitions ?? workers) === 1) return program;
    const joined = joinedColumns(program);
    return rewriteNodes(program, (scan) => {
      if (scan.kind !== "scan" || scan.source.format.kind !== "parquet" || scan.clustering?.partitioning) return;
      const keys = scan.reads.filter(({ column }) => joined.has(column.id) && isCounted(column));
      const bytes = scan.source.files.reduce((sum, file) => sum + scannedBytes(file), 0);
      if (keys.length === 0 || (!partitions && bytes <= bytesPerVertex)) return undefined;
      return async () => (await inRanges(scan, keys, partitions ?? workers, context)) ?? scan;
    });
  },
};

function isCounted({ type }: Column): boolean {
  return isInteger(type) || type.kind === "date";
}

interface Ranges {
  readonly partitionOf: Map<RowGroup, number>;
  /** The lowest key of each but the first. */
  readonly bounds: Ordinal[];
}

/** A range ends only where no key lies on both sides. Undefined if a group may hold any key, or null. */
function rangesOn(key: Column, groups: readonly RowGroup[], wanted: number): Ranges | undefined {
  const bounded = groups.flatMap((group) => {
    const { min, max, nulls } = group.boundsOf(key);
    return min !== undefined && max !== undefined && nulls === 0 ? { group, min, max } : [];
  });
  if (bounded.length < groups.length) return undefined;
  bounded.sort((a, b) => (a.min < b.min ? -1 : Number(a.min > b.min)));
  const share = groups.reduce((sum, { rows }) => sum + rows, 0) / wanted;
  const ranges: Ranges = { partitionOf: new Map(), bounds: [] };
  let [rows, highest] = [0, bounded[0]?.max];
  for (const { group, min, max } of bounded) {
    if (present(highest) < min && rows >= share * (ranges.bounds.length + 1)) ranges.bounds.push(min);
    ranges.partitionOf.set(group, ranges.bounds.length);
    rows += group.rows;
    if (present(highest) < max) highest = max;
  }
  return ranges;
}

async function inRanges(
  scan: Scan,
  keys: Scan["reads"],
  vertices: number,
  context: PassContext,
): Promise<Scan | undefined> {
  const { source } = scan;
  const all = await rowGroupsOf(source.files, scan, context);
  if (all.includes(undefined)) return undefined;
  const read = source.files.map((file, at) => bySection(file, present(all[at])).flatMap(([, groups]) => groups));
  const [best] = keys
    .flatMap((key) => {
      const ranges = rangesOn(key.column, read.flat(), rangesPerVertex * vertices);
      return ranges && ranges.bounds.length + 1 >= vertices ? { ...key, ...ranges } : [];
    })
    .sort((a, b) => b.bounds.length - a.bounds.length);
  if (!best) return undefined;

  const { type } = best.column;
  const steps = best.bounds.map((bound) => printOrdinal(bound, type));
  if (type.kind === "date" && steps.some((days) => Math.abs(Number(days)) > lastDay)) return undefined;
  const origin = type.kind === "date" ? "DATE '1970-01-01' + " : "";
  const texts = steps.map((step) => `hex(${rangeKeySql([{ sql: origin + step, type }])})`);
  const bounds = (await askKernel(`SELECT ${texts.join(", ")}`, context)).flat().map((bound) => present(bound));
  const files = source.files.map((file, at): ScanFile => {
    const sections = present(read[at]).map((group) => ({
      ...present(joinSections([group])[0]),
      partition: best.partitionOf.get(group),
    }));
    return { ...file, sections };
  });
  const partitions = bounds.length + 1;
  const partitioning: Partitioning = {
    kind: "range",
    hashVersion,
    keys: [best.field],
    partitions,
    group: randomUUID(),
    bounds,
  };
  return { ...scan, source: { ...source, files }, clustering: { sortedBy: [], partitioning } };
}
