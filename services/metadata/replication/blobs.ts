// The metadata's own files on the extent nodes. No log names where they lie: they are found by asking the nodes.
import { randomBytes } from "node:crypto";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { batchesOf, sizeOf } from "#lib/store/batches.ts";
import { bytesOfBlock, ChunkQueue, encodeBlocks } from "#lib/store/blocks.ts";
import { readBlocks } from "#lib/store/extent-reader.ts";
import type { ExtentAccess } from "#lib/store/layout.ts";
import { blobPrefix, parseReplicaName, replicaName } from "#lib/store/node-api.ts";
import { appendToAll } from "#lib/store/writer.ts";
import type { Nodes } from "../nodes.ts";
import { chooseSites } from "../upkeep/placement.ts";

/** A snapshot at its position; the records after its position; one record too large for the log, near its position. */
export type BlobKind = "snapshot" | "tail" | "record";

export interface Blob {
  readonly name: string;
  readonly kind: BlobKind;
  readonly position: number;
  readonly holders: string[];
}

const patienceMs = 4000;

function accessTo(nodes: Nodes, name: string, holders: readonly string[], mode: "read" | "write"): ExtentAccess {
  return nodes.access({ id: name, replicas: Object.fromEntries(holders.map((node) => [node, 0])) }, mode);
}

/** Appends lines to a new blob. A node that fails is left behind, with the lines that it has. */
export class BlobWriter {
  readonly name: string;
  length = 0;
  holders: string[];

  constructor(
    private readonly nodes: Nodes,
    kind: BlobKind,
    position: number,
    draining: readonly string[],
  ) {
    this.name = `${blobPrefix}${kind}-${position}-${Date.now()}-${randomBytes(4).toString("hex")}`;
    this.holders = homesOfBlobs(nodes, draining);
  }

  async append(lines: Iterable<string>): Promise<void> {
    const bytes = (function* () {
      for (const line of lines) yield Buffer.from(`${line}\n`);
    })();
    for await (const batch of batchesOf(bytes)) {
      const append = {
        offset: this.length,
        blocks: encodeBlocks(this.name, this.length, batch),
        target: "metadata",
        patienceMs,
      };
      const failures = await appendToAll(
        this.nodes.link,
        accessTo(this.nodes, this.name, this.holders, "write"),
        append,
      );
      this.holders = this.holders.filter((node) => !failures.has(node));
      this.length += sizeOf(batch);
      if (this.holders.length < this.nodes.leastCopies) {
        throw unavailable(
          "a place for the metadata's copy",
          [...failures.values()][0]?.message ?? "too few extent nodes are alive",
        );
      }
    }
  }
}

export function homesOfBlobs(nodes: Nodes, draining: readonly string[]): string[] {
  const live = nodes.live();
  const staying = live.filter(({ name }) => !draining.includes(name));
  const sites = staying.length >= nodes.leastCopies ? staying : live;
  return chooseSites(sites, nodes.copies, { affinity: "metadata" }).map(({ name }) => name);
}

/** The blobs on the live nodes, latest first, and which nodes answered. */
export async function listBlobs(nodes: Nodes): Promise<{ blobs: Blob[]; answered: string[] }> {
  const blobs = new Map<string, Blob>();
  const answered: string[] = [];
  const list = async ({ name: node }: { name: string }): Promise<void> => {
    for (const replica of await nodes.ask(node, (client, options) =>
      client.inventory({ prefix: blobPrefix }, options),
    )) {
      const name = parseReplicaName(replica).extent;
      const [, kind, position] = name.split("-");
      const blob = blobs.get(name) ?? { name, kind: kind as BlobKind, position: Number(position), holders: [] };
      blobs.set(name, blob).get(name)?.holders.push(node);
    }
    answered.push(node);
  };
  await Promise.allSettled(nodes.live().map(list));
  return { blobs: [...blobs.values()].sort((a, b) => b.position - a.position), answered };
}

/** How many of a blob's bytes each holder has, or has sound. */
export function measureBlob(
  nodes: Nodes,
  { name, holders }: Pick<Blob, "name" | "holders">,
  deep: boolean,
): Promise<number[]> {
  const measure = async (node: string): Promise<number> => {
    const [finding] = await nodes.ask(node, (client, options) =>
      client.inspect({ names: [replicaName(name, 0)], deep }, options),
    );
    return finding?.length ?? 0;
  };
  return Promise.all(holders.map((node) => measure(node).catch(() => 0)));
}

/** The lines that end between two offsets. The first is only the end of one, unless `start` is 0. */
export async function* linesOfBlob(nodes: Nodes, name: string, end: number, start = 0): AsyncIterable<string> {
  const access = accessTo(
    nodes,
    name,
    nodes.live().map((site) => site.name),
    "read",
  );
  const pending = new ChunkQueue();
  for await (const block of readBlocks(access, { start, end }, { link: nodes.link })) {
    for (let bytes of bytesOfBlock(block, start, end)) {
      for (let cut = bytes.indexOf("\n"); cut >= 0; cut = bytes.indexOf("\n")) {
        yield Buffer.concat([...pending.take(pending.length), bytes.subarray(0, cut)]).toString();
        bytes = bytes.subarray(cut + 1);
      }
      pending.push(bytes);
    }
  }
}

export async function removeBlob(nodes: Nodes, { name, holders }: Pick<Blob, "name" | "holders">): Promise<void> {
  const names = [replicaName(name, 0)];
  await Promise.allSettled(
    holders.map((node) => nodes.ask(node, (client, options) => client.remove({ names }, options))),
  );
}
