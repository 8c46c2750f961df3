// A page of a scan needs few row groups, but its statement would fetch all up to the end of the range. So it is first
// asked only as far as a horizon. Any horizon is right, provided that the page then comes out full.

import { present } from "#lib/errors/assert.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { boundsOf, loadRowGroups } from "#lib/formats/parquet/bounds.ts";
import { loadFooters } from "#lib/formats/parquet/footers.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { type Ordinal, ordinalOfLiteral, scaleOf, unitOf } from "#lib/types/ordinal.ts";
import type { KeyedTable } from "./statements.ts";

/** Deleted rows are counted too, so a horizon may prove too near. */
const growth = 8;

/** `start` and `end` are of the key's first column. */
export interface PageWish {
  readonly start: string | null | undefined;
  readonly end: string | null | undefined;
  readonly rows: number;
}

interface Group {
  readonly rows: number;
  readonly min: Ordinal;
  readonly max: Ordinal;
}

/** About that value, as a text that the type can read. */
function spelled(value: Ordinal, type: DataType): string | undefined {
  if (typeof value === "string")
    return type.kind === "text" && type.enumeration ? undefined : Buffer.from(value, "latin1").toString();
  if (typeof value === "number") return undefined;
  if (scaleOf(type) === "exact") return String(value / unitOf(types.int64));
  const moment = new Date(Number(value / 1000n));
  const year = moment.getUTCFullYear();
  return year >= 1 && year <= 9999 ? moment.toISOString().slice(0, type.kind === "date" ? 10 : 23) : undefined;
}

async function groupsOf({ table, key }: KeyedTable, workspace: Workspace, signal: AbortSignal): Promise<Group[]> {
  const [{ id, type }, files] = [present(key[0]), table.files.filter(({ tombstones }) => !tombstones)];
  const [footers, rowGroups] = [
    await loadFooters(workspace, files, signal),
    await loadRowGroups(workspace, files, signal),
  ];
  return footers.flatMap(({ columns }, at) => {
    const column = columns.find(({ name }) => name === `c${id}`);
    return present(rowGroups[at]).flatMap(({ rows, chunks }) => {
      const chunk = chunks[column?.leaf ?? -1];
      const { min, max } = column && chunk ? boundsOf(chunk, column, type, true) : {};
      return min === undefined || max === undefined ? [] : [{ rows, min, max }];
    });
  });
}

/** Rising values of the key's first column, up to each of which there are likely to be that many `rows` after `start`. */
export async function horizons(
  keyed: KeyedTable,
  { start, end, rows }: PageWish,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<string[]> {
  const { type } = present(keyed.key[0]);
  const [lowest, highest] = [start, end].map((text) =>
    typeof text === "string" ? ordinalOfLiteral(text, type) : undefined,
  );
  if (start !== undefined && lowest === undefined) return [];
  const ahead = (await groupsOf(keyed, workspace, signal)).filter(({ min }) => lowest === undefined || min >= lowest);
  ahead.sort((a, b) => (a.max < b.max ? -1 : Number(a.max > b.max)));
  const found = new Set<string>();
  let [passed, wanted] = [0, rows];
  // One at the last group would save nothing.
  for (const group of ahead.slice(0, -1)) {
    if (highest !== undefined && group.max >= highest) break;
    passed += group.rows;
    const text = passed >= wanted ? spelled(group.max, type) : undefined;
    if (text === undefined) continue;
    found.add(text);
    wanted = growth * passed;
  }
  return [...found];
}
