// Finds that Parquet files are sorted on the key of a join or a grouping. Each vertex then reads one range of the key, of
// every table that is so sorted, and only the other tables' rows have to move.

import { createHash } from "node:crypto";
import { present } from "#lib/errors/assert.ts";
import type { Partitioning } from "#lib/plan/clustering.ts";
import { joinSections, type ScanFile, vertexOf } from "#lib/plan/scan.ts";
import { type Ordinal, printOrdinal } from "#lib/types/ordinal.ts";
import { hashVersion, keyClass, rangeKeySql } from "#lib/types/partition-keys.ts";
import { askKernel } from "../emit/evaluate.ts";
import { outputOf } from "../plan/columns.ts";
import type { Column } from "../plan/expr.ts";
import { bytesUnder } from "../plan/part-names.ts";
import { withoutWidening } from "../plan/partitions.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { type Program, plansOf, rewriteNodes } from "../plan/program.ts";
import { visitPlan } from "../plan/traverse.ts";
import { defaultBytesPerVertex } from "../stages/distribute.ts";
import {
  type BoundedGroup,
  boundedOn,
  boundLiteral,
  canRange,
  evenBounds,
  groupsRead,
  liesIn,
  rangeOf,
} from "./key-ranges.ts";
import type { Pass, PassContext } from "./pass.ts";
import { joinKeys } from "./predicates.ts";
import type { RowGroup } from "./row-groups.ts";

/** Enough to deal evenly. Each doubling adds a step to the search for a row's range. */
const rangesPerVertex = 8;

/** For each key, the set of all that it is joined with. */
function keySets(program: Program): Map<Column["id"], Set<Column["id"]>> {
  const sets = new Map<Column["id"], Set<Column["id"]>>();
  const unite = (ids: readonly Column["id"][]): void => {
    const all = new Set(ids.flatMap((id) => [...(sets.get(id) ?? [id])]));
    for (const id of all) sets.set(id, all);
  };
  const visit = (node: Plan): void => {
    for (const { id } of node.kind === "aggregate" ? node.keys : node.kind === "window" ? node.partitionBy : [])
      unite([id]);
    if (node.kind !== "join") return;
    for (const { left, right } of joinKeys(node.condition, outputOf(node.left), outputOf(node.right)))
      unite([left, right].map(withoutWidening).flatMap((key) => (key.kind === "column" ? key.id : [])));
  };
  for (const plan of plansOf(program)) visitPlan(plan, visit);
  return sets;
}

interface Ranges {
  readonly key: Scan["reads"][number];
  readonly groups: readonly BoundedGroup[];
  /** The lowest key of each but the first. */
  readonly bounds: readonly Ordinal[];
}

export const findRanges: Pass = {
  name: "find-ranges",
  async run(program, context) {
    const { workers, partitions, bytesPerVertex = defaultBytesPerVertex } = context.layout;
    const vertices = partitions ?? workers;
    if (vertices === 1) return program;
    const sets = keySets(program);
    const scans: Scan[] = [];
    for (const plan of plansOf(program)) {
      visitPlan(plan, (scan) => {
        if (scan.kind !== "scan" || scan.source.format.kind !== "parquet" || scan.clustering?.partitioning) return;
        if (partitions || bytesUnder(scan) > bytesPerVertex) scans.push(scan);
      });
    }

    // The largest table of those that are joined on a key sets the bounds for all.
    const chosen = new Map<Set<Column["id"]> | undefined, Ranges>();
    const ranged = new Map<Plan, () => Promise<Scan>>();
    for (const scan of scans.sort((a, b) => bytesUnder(b) - bytesUnder(a))) {
      const keys = scan.reads.filter(({ column }) => sets.has(column.id) && canRange(column));
      const read = keys.length > 0 && (await groupsRead(scan, context));
      if (!read) continue;
      const fitting = (boundsFor: (key: Column, groups: BoundedGroup[]) => readonly Ordinal[] | undefined): Ranges[] =>
        keys.flatMap((key) => {
          const groups = boundedOn(key.column, read.flat());
          const bounds = groups && boundsFor(key.column, groups);
          if (!groups || !bounds || bounds.length + 1 < vertices) return [];
          const readerOf = (range: number): number => vertexOf(range, bounds.length + 1, vertices);
          const isSound = bounds.every((bound) => boundLiteral(bound, key.column));
          return isSound && liesIn(groups, bounds, readerOf) ? { key, groups, bounds } : [];
        });
      const [adopted] = fitting((key) => {
        const earlier = chosen.get(sets.get(key.id));
        return earlier && keyClass(earlier.key.column.type) === keyClass(key.type) ? earlier.bounds : undefined;
      });
      const ranges =
        adopted ??
        fitting((_, groups) => evenBounds(groups, rangesPerVertex * vertices)).sort(
          (a, b) => b.bounds.length - a.bounds.length,
        )[0];
      if (!ranges) continue;
      const set = sets.get(ranges.key.column.id);
      if (!chosen.has(set)) chosen.set(set, ranges);
      ranged.set(scan, () => inRanges(scan, read, ranges, context));
    }
    return rewriteNodes(program, (node) => ranged.get(node));
  },
};

async function inRanges(
  scan: Scan,
  read: readonly RowGroup[][],
  { key, groups, bounds }: Ranges,
  context: PassContext,
): Promise<Scan> {
  const { source } = scan;
  const { type } = key.column;
  const steps = bounds.map((bound) => printOrdinal(bound, type));
  const origin = type.kind === "date" ? "DATE '1970-01-01' + " : "";
  const texts = steps.map((step) => `hex(${rangeKeySql([{ sql: origin + step, type }])})`);
  const sortKeys = (await askKernel(`SELECT ${texts.join(", ")}`, context)).flat().map((bound) => present(bound));
  const spans = new Map(groups.map(({ group, min, max }) => [group, [rangeOf(min, bounds), rangeOf(max, bounds)]]));
  const files = source.files.map((file, at): ScanFile => {
    const sections = present(read[at]).map((group) => {
      const [partition, lastPartition] = present(spans.get(group));
      return { ...present(joinSections([group])[0]), partition, ...(lastPartition !== partition && { lastPartition }) };
    });
    return { ...file, sections };
  });
  const partitioning: Partitioning = {
    kind: "range",
    hashVersion,
    keys: [key.field],
    partitions: bounds.length + 1,
    group: createHash("sha1")
      .update(`${keyClass(type)} ${steps}`)
      .digest("hex"),
    bounds: sortKeys,
  };
  const lowest = bounds.map((bound) => present(boundLiteral(bound, key.column)?.value));
  return {
    ...scan,
    source: { ...source, files, keyRanges: { field: key.field, lowest } },
    clustering: { sortedBy: [], partitioning },
  };
}
