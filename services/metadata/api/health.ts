import { heldFiles } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { lengthOf, type Piece } from "#lib/store/layout.ts";
import type { Health } from "#lib/volume/files.ts";
import type { Nodes } from "../nodes.ts";
import type { Input, Output } from "../state/context.ts";
import type { State } from "../state/state.ts";
import type { Seen, View } from "../state/view.ts";
import { batchesOfExtents, inspect } from "../upkeep/inspection.ts";
import type { Session } from "./session.ts";

const maxProblems = 1000;
const usualExtentCount = 100;

/** How many extents have no sound copy on a live node, how many have one, and so on below the number wanted. */
export function shortExtents({ tables: { extents }, usage, irregular }: State, nodes: Nodes): number[] {
  const live = new Set(nodes.live().map(({ name }) => name));
  const areAllLive = [...usage.keys()].every((node) => live.has(node));
  const suspects = areAllLive ? Array.from(irregular, (id) => present(extents.get(id))) : extents.values();
  const counts = Array<number>(nodes.copies).fill(0);
  for (const { length, replicas, unsound } of suspects) {
    let sound = 0;
    for (const node in replicas) if (live.has(node) && !unsound?.includes(node)) sound++;
    if (length > 0 && sound < counts.length) counts[sound] = present(counts[sound]) + 1;
  }
  return counts;
}

/** Of the files at or under a path. The root stands for the tables too. */
export async function checkHealth(
  view: View,
  path: string,
  deep: boolean,
  { running, call }: Session,
): Promise<Health> {
  const { replica, nodes } = running;
  const { entries } = replica.state.tables;
  const top = view.existing(path);
  const tableFiles = (top.path === "/" ? view.tables : []).flatMap(({ name, files }) =>
    files.flatMap(({ version }): Seen[] =>
      [entries.get(version) ?? []].flat().map((entry) => ({ path: `table ${name}`, entry })),
    ),
  );
  const files = [top, ...view.walk(top, true), ...tableFiles].filter(({ entry }) => entry.pieces);
  const paths = new Map(
    files.flatMap((file) => file.entry.pieces?.map(({ extent }) => [extent, file.path] as const) ?? []),
  );
  const problems: (Health["problems"][number] & { sound: number })[] = [];
  for (const batch of batchesOfExtents(replica.state, paths.keys())) {
    if (call.signal.aborted) throw cancelled();
    const verdicts = await inspect(batch, deep, replica, nodes);
    for (const [index, { id }] of batch.entries()) {
      const replicas = verdicts[index]?.toSorted((a, b) => (a.node < b.node ? -1 : 1)) ?? [];
      const sound = replicas.filter(({ state }) => state === "sound").length;
      if (sound < nodes.copies) problems.push({ path: paths.get(id) ?? "", extent: id, replicas, sound });
    }
  }
  const unreadable = problems.filter(({ sound }) => sound === 0).length;
  return {
    healthy: problems.length === 0,
    files: files.length,
    bytes: files.reduce((bytes, { entry }) => bytes + lengthOf(entry.pieces ?? []), 0),
    extents: paths.size,
    copies: nodes.copies,
    underReplicated: problems.length - unreadable,
    unreadable,
    problems: problems
      .sort((a, b) => a.sound - b.sound)
      .slice(0, maxProblems)
      .map(({ sound, ...problem }) => problem),
  };
}

function piecesOf(view: View, { path, table }: Input<"listExtents">): readonly Piece[] {
  if ((path === undefined) === (table === undefined)) throw badRequest("give a path or a table");
  if (path !== undefined) {
    const { pieces } = view.existing(path).entry;
    if (!pieces) throw badRequest(`${path} is a folder, and only a file has extents`);
    return pieces;
  }
  const found = view.tables.find(({ name }) => name === table);
  if (!found) throw notFound(`table "${table}"`);
  return heldFiles(found).flatMap(({ version }) => view.state.tables.entries.get(version)?.pieces ?? []);
}

export async function listExtents(
  view: View,
  input: Input<"listExtents">,
  { running }: Session,
): Promise<Output<"listExtents">> {
  const { replica, nodes } = running;
  const { offset = 0, limit = usualExtentCount } = input;
  const shares = new Map<string, number>();
  for (const { extent, length } of piecesOf(view, input)) shares.set(extent, (shares.get(extent) ?? 0) + length);
  const page = [...shares.keys()]
    .slice(offset, offset + limit)
    .flatMap((id) => view.state.tables.extents.get(id) ?? []);
  const verdicts = await inspect(page, false, replica, nodes);
  const extents = page.map(({ id }, at) => ({
    id,
    bytes: present(shares.get(id)),
    replicas: present(verdicts[at]).toSorted((a, b) => (a.node < b.node ? -1 : 1)),
  }));
  return { total: shares.size, copies: nodes.copies, extents };
}
