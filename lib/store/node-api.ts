// What an extent node does for others. It decides nothing: the metadata service says what it should hold.
import * as z from "zod/mini";
import { bytesOf, send, sendForJson } from "../http/request.ts";
import { Endpoint, type RpcClient } from "../http/rpc.ts";
import type { ByteRange } from "../volume/volume.ts";
import { type ExtentAccess, extentAccessSchema, type Replica } from "./layout.ts";

/** Extents that hold the metadata's own copies. They may use the space that a full node keeps back. */
export const blobPrefix = "meta-";

/** `extent.generation`. Nothing else ever names a file on a node. */
export const replicaNameSchema = z.string().check(z.regex(/^[a-z0-9-]{1,80}\.\d{1,15}$/));

export function replicaName(extent: string, generation: number): string {
  return `${extent}.${generation}`;
}

export function parseReplicaName(name: string): { extent: string; generation: number } {
  const [extent = "", generation] = name.split(".");
  return { extent, generation: Number(generation) };
}

/** `length` counts the bytes from the start that are there, or that are sound. */
const findingSchema = z.object({ length: z.int(), target: z.string(), time: z.number() });
export type Finding = z.infer<typeof findingSchema>;

/** These need a grant for the whole node. */
export const nodeApi = {
  inventory: { input: z.object({ prefix: z.string() }), output: z.array(replicaNameSchema) },
  /** Null for a replica that is missing. `deep` verifies every checksum. */
  inspect: {
    input: z.object({ names: z.array(replicaNameSchema), deep: z.boolean() }),
    output: z.array(z.nullable(findingSchema)),
  },
  remove: { input: z.object({ names: z.array(replicaNameSchema) }), output: z.object({}) },
  /** Makes a new replica, taking each block from any other that has it sound. */
  pull: {
    input: z.object({ source: extentAccessSchema, length: z.int(), generation: z.int() }),
    output: z.object({}),
  },
};
export type NodeClient = RpcClient<typeof nodeApi>;

export interface Append {
  readonly offset: number;
  readonly blocks: Buffer;
  /** What the extent is for, kept in its header. */
  readonly target: string;
  readonly patienceMs: number;
  readonly signal?: AbortSignal | undefined;
}

/** The port to the nodes. */
export interface NodeLink {
  /** Resolves once the blocks are synced. */
  append(access: ExtentAccess, replica: Replica, append: Append): Promise<void>;
  /** The blocks that cover a range, unverified. */
  read(access: ExtentAccess, replica: Replica, range: ByteRange, signal: AbortSignal): AsyncIterable<Uint8Array>;
  manage(url: string, grant: string): NodeClient;
}

const readPatienceMs = 10_000;
const maxTargetLength = 200;

function urlOf({ extent }: ExtentAccess, { url, generation }: Replica, query: Record<string, string>): string {
  return `${url}/replicas/${replicaName(extent, generation)}?${new URLSearchParams(query)}`;
}

export const httpLink: NodeLink = {
  async append(access, replica, { offset, blocks, target, patienceMs, signal }) {
    const url = urlOf(access, replica, { offset: String(offset), target: target.slice(0, maxTargetLength) });
    const headers = { "content-length": blocks.length };
    await sendForJson({ method: "POST", url, token: access.grant, headers, bytes: [blocks], patienceMs, signal });
  },
  async *read(access, replica, { start, end }, signal) {
    const url = urlOf(access, replica, { start: String(start), end: String(end) });
    const request = { method: "GET", url, token: access.grant, patienceMs: readPatienceMs, signal } as const;
    yield* bytesOf(await send(request), request);
  },
  manage: (url, grant) => new Endpoint(nodeApi, [url]).as({ token: grant }),
};
