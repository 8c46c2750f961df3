/** Sets of ids by a key. */
export class Groups {
  private readonly groups = new Map<string, Set<string>>();

  update(key: string, id: string, change: 1 | -1): void {
    const group = this.groups.get(key) ?? new Set();
    if (change > 0) group.add(id);
    else group.delete(id);
    if (group.size > 0) this.groups.set(key, group);
    else this.groups.delete(key);
  }

  get(key: string): ReadonlySet<string> {
    return this.groups.get(key) ?? new Set();
  }

  keys(): IterableIterator<string> {
    return this.groups.keys();
  }
}
