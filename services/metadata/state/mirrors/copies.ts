import type { Entry } from "../rows.ts";

/** The streams that mirrors have written, by the versions that they have at their sources. */
export class Copies {
  private readonly byMirror = new Map<string, Map<string, string>>();

  of(mirror: string): ReadonlyMap<string, string> {
    return this.byMirror.get(mirror) ?? new Map();
  }

  update({ id, copy }: Entry, change: 1 | -1): void {
    if (copy?.version === undefined) return;
    const ids = this.byMirror.get(copy.mirror) ?? new Map<string, string>();
    if (change > 0) ids.set(copy.version, id);
    else ids.delete(copy.version);
    if (ids.size > 0) this.byMirror.set(copy.mirror, ids);
    else this.byMirror.delete(copy.mirror);
  }
}
