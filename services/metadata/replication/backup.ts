// Keeps a snapshot and the records after it on the extent nodes, so that the log stays short and may be lost.
import type { Nodes } from "../nodes.ts";
import type { SnapshotPlace } from "../state/rows.ts";
import { snapshotLines } from "../state/snapshot.ts";
import type { State } from "../state/state.ts";
import { type Blob, BlobWriter, homesOfBlobs, listBlobs, measureBlob, removeBlob } from "./blobs.ts";
import { lastBackup } from "./metrics.ts";
import type { Replica } from "./replica.ts";
import { reachOf, tailLines } from "./tail.ts";

/** These bound the time that a start takes. */
const maxRecords = 5000;
const leastRecentLength = 4 * 2 ** 20;
/** A node finds a block by walking the headers before it. */
const maxTailAppends = 10_000;

export async function writeSnapshot(nodes: Nodes, state: State): Promise<SnapshotPlace> {
  const { position } = state;
  const blob = new BlobWriter(nodes, "snapshot", position, state.settings.draining);
  const holders = blob.holders;
  await blob.append(snapshotLines(state)).catch(async (error) => {
    await removeBlob(nodes, { name: blob.name, holders });
    throw error;
  });
  return { position, blob: blob.name, length: blob.length };
}

export class Backup {
  /** Every change up to here is on the nodes. */
  copied = 0;
  private tail: { blob: BlobWriter; base: number; through: number; appends: number } | undefined;

  constructor(
    private readonly replica: Replica,
    private readonly nodes: Nodes,
  ) {}

  private get base(): number {
    return this.replica.state.settings.snapshots[0]?.position ?? 0;
  }

  async copyTail(): Promise<void> {
    const { state, recent } = this.replica;
    const { position, settings } = state;
    const homes = homesOfBlobs(this.nodes, settings.draining);
    let { tail } = this;
    // A new copy starts from the snapshot, so nothing of the old one needs repair.
    if (
      tail?.base !== this.base ||
      tail.appends > maxTailAppends ||
      homes.some((node) => !tail?.blob.holders.includes(node))
    ) {
      if (homes.length < this.nodes.leastCopies) return;
      tail = {
        blob: new BlobWriter(this.nodes, "tail", this.base, settings.draining),
        base: this.base,
        through: this.base,
        appends: 0,
      };
    }
    const { through } = tail;
    const entries = recent.slice(recent.findLastIndex((entry) => entry.position <= through) + 1);
    this.tail = undefined;
    if (entries.length > 0) await tail.blob.append(tailLines(entries, position));
    this.tail = { ...tail, through: position, appends: tail.appends + Math.sign(entries.length) };
    this.copied = position;
    lastBackup.setToCurrentTime();
  }

  get isSnapshotDue(): boolean {
    const { state, recentLength } = this.replica;
    const length = state.settings.snapshots[0]?.length ?? 0;
    const { lastErased = 0, snapshots } = state.settings;
    // The log is trimmed to the snapshot before the last, and erased keys may lie in its records as bounds or partitions.
    if ((snapshots[1]?.position ?? 0) < lastErased) return true;
    // A large state is worth writing less often.
    return (
      state.position - this.base > Math.max(maxRecords, length / 5000) ||
      recentLength > Math.max(leastRecentLength, length / 4)
    );
  }

  async takeSnapshot(): Promise<void> {
    await this.replica.propose("snapshot", await writeSnapshot(this.nodes, this.replica.state));
    // One snapshot late, so that a replica which is a little behind need not start over.
    await this.replica.log.trim(this.replica.state.settings.snapshots[1]?.position ?? 0);
  }

  /** Replaces what has lost a copy, and removes what is outdated. Returns the bytes that it had verified. */
  async review(): Promise<number> {
    const { tail, nodes, replica } = this;
    const { snapshots, draining, collectionHeld } = replica.state.settings;
    const holders = homesOfBlobs(nodes, draining);
    const isWhole = async (name: string, length: number): Promise<boolean> =>
      (await measureBlob(nodes, { name, holders }, true)).every((found) => found >= length);
    const { blobs } = await listBlobs(nodes);
    const [latest, previous] = snapshots;
    // A snapshot also ends the need for the records that lie aside, which nothing else would repair.
    const hasRecordAside = blobs.some(({ kind, position }) => kind === "record" && position >= this.base);
    if (hasRecordAside || (latest && !(await isWhole(latest.blob, latest.length)))) {
      if (holders.length >= nodes.leastCopies) await this.takeSnapshot();
    } else if (tail && !(await isWhole(tail.blob.name, tail.blob.length))) this.tail = undefined;
    else if (tail?.base === (latest?.position ?? 0) && !collectionHeld) {
      const isOutdated = async (blob: Blob): Promise<boolean> => {
        if (blob.position < (previous?.position ?? 0)) return true;
        // Only an older copy, so that two replicas never each remove the other's.
        return (
          blob.kind === "tail" &&
          blob.position === tail.base &&
          blob.name < tail.blob.name &&
          (await reachOf(nodes, blob)) <= tail.through
        );
      };
      for (const blob of blobs)
        if (blob.name !== this.tail?.blob.name && (await isOutdated(blob))) await removeBlob(nodes, blob);
    }
    return (latest?.length ?? 0) + (tail?.blob.length ?? 0);
  }
}
