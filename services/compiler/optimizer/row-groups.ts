// The row groups of a scan's Parquet and ORC files, with what their footers state.

import { present } from "#lib/errors/assert.ts";
import type { Stretch as StoredStretch } from "#lib/formats/blocks/block-format.ts";
import { matchColumn } from "#lib/formats/conversion.ts";
import type { DecodedFormat } from "#lib/formats/format.ts";
import { type Bounds, boundsOf, loadRowGroups } from "#lib/formats/parquet/bounds.ts";
import { type Footer, loadFooters } from "#lib/formats/parquet/footers.ts";
import type { Chunk, Metadata } from "#lib/formats/parquet/metadata.ts";
import { joinSections, type ScanFile, type Section } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { sameKernelType } from "#lib/types/forms.ts";
import type { Column } from "../plan/expr.ts";
import type { Scan } from "../plan/plan.ts";
import type { Stretch, StretchTest } from "./may-match.ts";
import type { PassContext } from "./pass.ts";

/** `groups` is set for a stripe that is not looked into. */
export type RowGroup = Section & Stretch & { readonly groups?: number | undefined };

const countOf = (all: readonly RowGroup[]): number => all.reduce((count, { groups = 1 }) => count + groups, 0);

/** Each is a scan of its own to the kernel. */
const maxRunsPerSection = 32;

/** An index's root is searched for each lookup. */
const decodedBounds = new WeakMap<Chunk, { readonly kind: string; readonly bounds: Bounds }>();

function described(rowGroups: Metadata["rowGroups"], footer: Footer, name: string, scan: Scan): RowGroup[] {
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
        if (!held || !chunk) return {};
        const known = decodedBounds.get(chunk);
        if (known?.kind === type.kind) return known.bounds;
        const bounds = boundsOf(chunk, held, type, internal);
        decodedBounds.set(chunk, { kind: type.kind, bounds });
        return bounds;
      };
      const start = chunks.reduce((first, chunk) => Math.min(first, chunk.start), Infinity);
      const end = chunks.reduce((last, chunk) => Math.max(last, chunk.end), start + 1);
      to += rows;
      return { from: to - rows, to, start, end, rows, boundsOf: stated };
    });
}

/** Undefined for a file whose chunks do not lie where they should. */
export async function rowGroupsOf(
  files: readonly ScanFile[],
  scan: Scan,
  { workspace, signal }: PassContext,
): Promise<(RowGroup[] | undefined)[]> {
  const footers = await loadFooters(workspace, files, signal);
  const rowGroups = await loadRowGroups(workspace, files, signal);
  return footers.map((footer, at) => {
    const name = workspace.volume.describe(present(files[at]).path);
    return footer.chunks.length > 0 ? described(present(rowGroups[at]), footer, name, scan) : undefined;
  });
}

export function fieldOf({ reads, source }: Scan, { id }: Column): Field | undefined {
  return source.fields[reads.find(({ column }) => column.id === id)?.field ?? -1];
}

/** Of a format that Orrery decodes. Where `test` rules out a stripe, its own groups are not looked at. */
export async function stretchesOf(
  files: readonly ScanFile[],
  scan: Scan,
  format: DecodedFormat,
  test: StretchTest,
  { workspace, signal }: PassContext,
): Promise<(RowGroup[] | undefined)[]> {
  const { askFiles } = await import("../files/measure-blocks.ts");
  const asGroup = ({ from, to, start, end, groups, boundsOf: ofField }: StoredStretch): RowGroup => ({
    ...{ from, to, start, end, groups, rows: to - from },
    boundsOf(column) {
      const field = fieldOf(scan, column);
      return field ? ofField(field) : {};
    },
  });
  return askFiles(workspace, { ...scan.source, format, files }, signal, async (scanner) =>
    (await scanner.stretches?.((stretch) => test(asGroup(stretch))))?.map(asGroup),
  );
}

/** The groups in each of the file's sections. */
export function bySection(file: ScanFile, groups: readonly RowGroup[]): [Section, RowGroup[]][] {
  const sections = file.sections ?? [{ from: 0, to: groups.at(-1)?.to ?? 0, start: 0, end: file.size }];
  let next = 0;
  return sections.map((section) => {
    const own: RowGroup[] = [];
    for (let group = groups[next]; group && group.to <= section.to; group = groups[++next]) {
      if (group.from >= section.from) own.push(group);
    }
    return [section, own];
  });
}

/** The groups that pass, and those in the shortest gaps between them where there are too many gaps. */
function withFewRuns(groups: readonly RowGroup[], passes: (group: RowGroup) => boolean): RowGroup[] {
  const passing = groups.flatMap((group, index) => (passes(group) ? [index] : []));
  const gapAfter = (at: number): number => (passing[at + 1] ?? present(passing[at]) + 1) - present(passing[at]) - 1;
  const gaps = passing.map((_, at) => gapAfter(at)).sort((a, b) => b - a);
  const longestFilled = gaps[maxRunsPerSection - 1] ?? 0;
  return passing.flatMap((index, at) =>
    groups.slice(index, index + 1 + (gapAfter(at) <= longestFilled ? gapAfter(at) : 0)),
  );
}

/** The file with only the groups that may pass. `counts` gathers how many those are. */
export function narrowed(
  file: ScanFile,
  groups: readonly RowGroup[],
  passes: (group: RowGroup) => boolean,
  counts: [read: number, of: number],
): ScanFile {
  const sections = bySection(file, groups).flatMap(([section, own]) => {
    const passing = withFewRuns(own, passes);
    counts[0] += countOf(passing);
    counts[1] += countOf(own);
    if (passing.length === own.length) return [section];
    return joinSections(passing).map((run) => ({ ...run, partition: section.partition }));
  });
  return { ...file, sections };
}
