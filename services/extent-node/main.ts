import { existsSync } from "node:fs";
import { Readable } from "node:stream";
import type { FastifyInstance, FastifyRequest } from "fastify";
import pMap from "p-map";
import * as z from "zod/mini";
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { forbidden } from "#lib/errors/codes/cluster.ts";
import { storeDamaged } from "#lib/errors/codes/store.ts";
import { expectBulkBytes } from "#lib/http/bulk.ts";
import { createServer, credentialsOf, serveRpc, validated } from "#lib/http/server.ts";
import { checkGrant, type GrantMode, wholeNode } from "#lib/store/grants.ts";
import { httpLink, nodeApi, parseReplicaName, replicaNameSchema } from "#lib/store/node-api.ts";
import { claimDisk } from "./claim.ts";
import { folderDisk } from "./disk.ts";
import { measuredDisk, watchSpace } from "./metrics.ts";
import { Replicas } from "./replicas.ts";

export interface ExtentNodeConfig extends ServiceConfig {
  /** Names the store, so that a disk never joins another. */
  readonly store: string;
  /** Verifies grants. */
  readonly storageKey: string;
  readonly zone: string;
  readonly capacityBytes?: number | undefined;
}

const offsetSchema = z.pipe(z.string().check(z.regex(/^\d{1,15}$/)), z.transform(Number));

function serve(app: FastifyInstance, replicas: Replicas, key: string): void {
  const granted = (request: FastifyRequest, mode: GrantMode): string => {
    const { name } = validated(z.object({ name: replicaNameSchema }), request.params);
    const { extent, generation } = parseReplicaName(name);
    checkGrant(key, credentialsOf(request).token, extent, mode);
    if (mode === "write" && generation !== 0) throw forbidden("write to a copy");
    return name;
  };
  app.post("/replicas/:name", async (request) => {
    const name = granted(request, "write");
    const query = z.object({ offset: offsetSchema, target: z.string().check(z.maxLength(200)) });
    const { offset, target } = validated(query, request.query);
    // Left open on a failure, so that the writer learns its cause.
    await replicas
      .append(name, offset, request.raw.iterator({ destroyOnReturn: false }), target)
      .finally(() => request.raw.resume());
    return {};
  });
  app.get("/replicas/:name", (request, reply) => {
    const name = granted(request, "read");
    const range = validated(z.object({ start: offsetSchema, end: offsetSchema }), request.query);
    return reply.type("application/octet-stream").send(Readable.from(replicas.read(name, range), { highWaterMark: 1 }));
  });
  const asMetadata =
    <I, O>(work: (input: I) => Promise<O>) =>
    async (input: I, { token }: { token: string }): Promise<O> => {
      checkGrant(key, token, wholeNode, "write");
      return work(input);
    };
  serveRpc(app, nodeApi, {
    inventory: asMetadata(({ prefix }) => replicas.inventory(prefix)),
    inspect: asMetadata(({ names, deep }) => pMap(names, (name) => replicas.inspect(name, deep), { concurrency: 4 })),
    remove: asMetadata(({ names }) =>
      pMap(names, (name) => replicas.remove(name), { concurrency: 4 }).then(() => ({})),
    ),
    pull: asMetadata(({ source, length, generation }) =>
      replicas.pull(source, length, generation, httpLink).then(() => ({})),
    ),
  });
}

export async function start(config: ExtentNodeConfig): Promise<void> {
  expectBulkBytes();
  const folder = await claimDisk(config.dir, config);
  const replicas = await Replicas.open(config.name, measuredDisk(folderDisk(folder)), config.capacityBytes);
  watchSpace(replicas);
  const app = createServer();
  serve(app, replicas, config.storageKey);
  await app.listen(config.listen);
  await startHeartbeat(metadataAt(config.metadata).as(config), config, () => {
    // Starting again makes the node count what it has, and the metadata service compare that with what it should.
    if (!existsSync(folder)) throw storeDamaged(config.dir, "its extents are gone");
    return { storage: { zone: config.zone, usedBytes: replicas.usedBytes, freeBytes: replicas.freeBytes } };
  });
}
