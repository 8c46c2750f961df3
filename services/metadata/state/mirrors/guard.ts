// What a mirror writes, nothing else may change. This judges what a command has done, so no command can forget it.
import { isDeepStrictEqual } from "node:util";
import { describePath } from "#lib/cluster/access.ts";
import { present } from "#lib/errors/assert.ts";
import { mirrored } from "#lib/errors/codes/mirror.ts";
import { catalogIn, describeScope } from "#lib/mirror/scope.ts";
import type { Mirror } from "../rows.ts";
import type { State } from "../state.ts";
import { find, stepsOf } from "../tree.ts";

export function mirrorsIn(state: State, vc: string): Mirror[] {
  return Array.from(state.mirrorsByVc.get(vc), (id) => present(state.tables.mirrors.get(id)));
}

export function readOnly({ vc, name, to }: Mirror): Error {
  const folder = to.folder && describePath(vc, to.folder);
  return mirrored(describeScope({ ...to, folder }), name).hinting(
    `change its source, or end the mirror with \`orrery mirror stop ${name}\``,
  );
}

/** `own` names the mirror whose command this is. */
export function sparingMirrors<T>(state: State, vc: string, own: string | undefined, change: () => T): T {
  const others = mirrorsIn(state, vc).filter(({ name }) => name !== own);
  const before = state.tables.catalogs.get(vc);
  state.touchedMirrors.clear();
  const result = change();
  const after = state.tables.catalogs.get(vc);
  for (const mirror of others) {
    const { id, to } = mirror;
    // A folder above it may have been moved or removed.
    const hasLeft = to.folder !== undefined && find(state, vc, stepsOf(to.folder))?.copy?.mirror !== id;
    const isAltered = before !== after && !isDeepStrictEqual(catalogIn(to, before), catalogIn(to, after));
    if (hasLeft || isAltered || state.touchedMirrors.has(id)) throw readOnly(mirror);
  }
  return result;
}
