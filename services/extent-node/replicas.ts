import pMap from "p-map";
import QuickLru from "quick-lru";
import { appendConflict, badRequest, notFound, storeFull } from "#lib/errors/codes/cluster.ts";
import { systemCode } from "#lib/errors/system.ts";
import { type Block, blockHeaderBytes, decodeBlocks } from "#lib/store/blocks.ts";
import { readBlocks } from "#lib/store/extent-reader.ts";
import type { ExtentAccess } from "#lib/store/layout.ts";
import {
  blobPrefix,
  type Finding,
  type NodeLink,
  parseReplicaName,
  replicaName,
  replicaNameSchema,
} from "#lib/store/node-api.ts";
import { delay } from "#lib/time/delay.ts";
import type { ByteRange } from "#lib/volume/volume.ts";
import type { Disk, DiskFile } from "./disk.ts";
import { BlockIndex, chunksOf, encodeLabel, readLabel } from "./replica-file.ts";

const maxReserveBytes = 2 ** 30;
const reserveShare = 0.2;
const writeBytes = 2 ** 20;
const turnWaitMs = { early: 250, busy: 10_000 };
/** A writer whose grant names one extent cannot fill the node with it. */
const maxReplicaBytes = 300 * 2 ** 20;

/** The replicas on one disk. Bytes that it has acknowledged are never changed. */
export class Replicas {
  usedBytes = 0;
  private readonly indexes = new QuickLru<string, BlockIndex>({ maxSize: 2000 });
  private readonly scans = new Map<string, Promise<unknown>>();
  /** Replicas that are being written. */
  private readonly busy = new Set<string>();

  private constructor(
    private readonly node: string,
    private readonly disk: Disk,
    private readonly capacityBytes: number,
  ) {}

  static async open(node: string, disk: Disk, capacityBytes = Infinity): Promise<Replicas> {
    const replicas = new Replicas(node, disk, capacityBytes);
    const sizes = await pMap(await replicas.inventory(""), (name) => disk.sizeOf(name), { concurrency: 16 });
    replicas.usedBytes = sizes.reduce((total, size) => total + size, 0);
    return replicas;
  }

  /** For users' data. Some of the disk is kept back, so that the metadata can still record a delete. */
  get freeBytes(): number {
    const { freeBytes, totalBytes } = this.disk.space();
    const reserve = Math.min(maxReserveBytes, totalBytes * reserveShare);
    return Math.max(0, Math.floor(Math.min(this.capacityBytes - this.usedBytes, freeBytes - reserve)));
  }

  async inventory(prefix: string): Promise<string[]> {
    return (await this.disk.list()).filter(
      (name) => name.startsWith(prefix) && replicaNameSchema.safeParse(name).success,
    );
  }

  /** Adds blocks at the replica's end, which must be `offset`, and syncs them. */
  append(name: string, offset: number, bytes: AsyncIterable<Uint8Array>, target: string): Promise<void> {
    return this.extend(name, offset, decodeBlocks(parseReplicaName(name).extent, bytes), target);
  }

  pull(source: ExtentAccess, length: number, generation: number, link: NodeLink): Promise<void> {
    const blocks = readBlocks(source, { start: 0, end: length }, { link });
    return this.extend(replicaName(source.extent, generation), 0, blocks, "a copy");
  }

  /** The reader verifies the blocks, and notices if they end too soon. */
  async *read(name: string, range: ByteRange): AsyncGenerator<Buffer> {
    const file = await this.existing(name);
    try {
      yield* chunksOf(file, (await this.indexOf(name, file)).locate(range));
    } finally {
      await file.close();
    }
  }

  async inspect(name: string, deep: boolean): Promise<Finding | null> {
    const file = await this.disk.open(name);
    if (!file) return null;
    const finding = { length: 0, target: "", time: 0 };
    try {
      const label = await readLabel(file);
      if (!label) return finding;
      Object.assign(finding, { target: label.target, time: label.time });
      // From the disk, since what is remembered may no longer be there.
      const index = await BlockIndex.scan(file);
      if (!deep) return { ...finding, length: index.length };
      const chunks = chunksOf(file, index.locate({ start: 0, end: Infinity }));
      for await (const { length } of decodeBlocks(parseReplicaName(name).extent, chunks)) finding.length += length;
    } catch {
      // It is sound up to the block that failed.
    } finally {
      await file.close();
    }
    return finding;
  }

  async remove(name: string): Promise<void> {
    if (this.busy.has(name)) return;
    this.busy.add(name);
    try {
      const size = await this.disk.sizeOf(name);
      await this.disk.remove(name);
      this.indexes.delete(name);
      this.usedBytes = Math.max(0, this.usedBytes - size);
    } finally {
      this.busy.delete(name);
    }
  }

  private async existing(name: string): Promise<DiskFile> {
    const file = await this.disk.open(name);
    if (!file) throw notFound(`replica ${name} on ${this.node}`);
    return file;
  }

  private async indexOf(name: string, file: DiskFile): Promise<BlockIndex> {
    const known = this.indexes.get(name);
    if (known) return known;
    // A vertex asks for many ranges at once. Its first request scans, and the others then find the index.
    const other = this.scans.get(name);
    if (other) return other.catch(() => undefined).then(() => this.indexOf(name, file));
    const scan = BlockIndex.scan(file).then((index) => {
      // A write may have overtaken the scan.
      if (!this.busy.has(name) && !this.indexes.has(name)) this.indexes.set(name, index);
      return index;
    });
    const ended = scan.finally(() => this.scans.delete(name));
    this.scans.set(name, ended);
    return ended;
  }

  /** A writer sends its next blocks before these are synced, and its two requests may arrive in either order. */
  private async takeTurn(name: string, offset: number): Promise<void> {
    const started = Date.now();
    const isEarly = (): boolean => offset > (this.indexes.peek(name)?.length ?? 0);
    while (this.busy.has(name) || (isEarly() && Date.now() < started + turnWaitMs.early)) {
      if (Date.now() > started + turnWaitMs.busy) throw appendConflict(name, "another write to it is under way");
      await delay(1);
    }
    this.busy.add(name);
  }

  private async extend(name: string, offset: number, blocks: AsyncIterable<Block>, target: string): Promise<void> {
    await this.takeTurn(name, offset);
    let file: DiskFile | undefined;
    try {
      try {
        file = offset === 0 ? await this.disk.create(name) : await this.existing(name);
        const index = offset === 0 ? new BlockIndex() : await this.indexOf(name, file);
        if (index.length !== offset) throw appendConflict(name, `it ends at byte ${index.length}, not ${offset}`);
        this.indexes.set(name, index);
        const label = { extent: parseReplicaName(name).extent, target, time: Date.now() };
        await this.writeBlocks(name, file, index, offset === 0 ? encodeLabel(label) : undefined, blocks);
      } finally {
        this.busy.delete(name);
      }
      await Promise.all([file.sync(), offset === 0 && this.disk.syncNames()]);
    } catch (error) {
      throw systemCode(error) === "ENOSPC" || systemCode(error) === "EDQUOT" ? this.full() : error;
    } finally {
      await file?.close();
    }
  }

  private async writeBlocks(
    name: string,
    file: DiskFile,
    index: BlockIndex,
    label: Buffer | undefined,
    blocks: AsyncIterable<Block>,
  ): Promise<void> {
    const isBlob = name.startsWith(blobPrefix);
    const start = label ? 0 : index.fileEnd;
    const added: { offset: number; length: number; storedLength: number }[] = [];
    let [chunks, written, end] = [label ? [label] : [], start, index.fileEnd];
    let writing: Promise<void> = Promise.resolve();
    const flush = async (): Promise<void> => {
      await writing;
      if (!isBlob && end - written > this.freeBytes) throw this.full();
      this.usedBytes += end - written;
      writing = file.write(written, chunks);
      writing.catch(() => undefined);
      [chunks, written] = [[], end];
    };
    try {
      for await (const { header, stored, offset, length, storedLength } of blocks) {
        if (added.length === 0 && offset !== index.length) throw badRequest(`the first block is for byte ${offset}`);
        if (!isBlob && offset + length > maxReplicaBytes) throw badRequest("the extent is too long");
        added.push({ offset, length, storedLength });
        chunks.push(header, ...stored);
        end += blockHeaderBytes + storedLength;
        if (end - written >= writeBytes) await flush();
      }
      if (chunks.length > 0) await flush();
      await writing;
    } catch (error) {
      await writing.catch(() => undefined);
      await file.truncate(start).catch(() => undefined);
      this.usedBytes -= written - start;
      throw error;
    }
    for (const block of added) index.add(block);
  }

  private full(): Error {
    return storeFull(`${this.node} has no room`).hinting("remove files, and empty the trash with `orrery fs purge`");
  }
}
