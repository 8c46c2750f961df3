const remembered = 20_000;

/** Which rows changed lately, so that a watcher need not be sent them all. */
export class RecentChanges {
  private changes: { readonly position: number; readonly id: string }[] = [];
  /** All that changed after this position is here. */
  private floor = 0;

  note(id: string, position: number): void {
    if (this.changes.push({ id, position }) < 2 * remembered) return;
    this.floor = this.changes.splice(0, remembered).at(-1)?.position ?? 0;
  }

  restartAt(position: number): void {
    [this.changes, this.floor] = [[], position];
  }

  /** Undefined if that is too long ago. */
  after(position: number): Set<string> | undefined {
    if (position < this.floor) return undefined;
    const first = this.changes.findLastIndex((change) => change.position <= position) + 1;
    return new Set(this.changes.slice(first).map(({ id }) => id));
  }
}
