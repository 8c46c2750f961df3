import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import {
  attemptWaitMs,
  copiesPath,
  type Listing,
  sharedSchema,
  shufflePath,
  shuffleRequestSchema,
  workerApi,
} from "#lib/cluster/worker-api.ts";
import { resultLost } from "#lib/errors/codes/cluster.ts";
import { credentialsOf, serveRpc, validated } from "#lib/http/server.ts";
import { countBy } from "#lib/telemetry/metrics.ts";
import { settlesWithin } from "#lib/time/delay.ts";
import { areWhole, type ShuffleFile } from "../shuffle.ts";
import { type CheckedFile, chunksOf } from "./local-files.ts";
import type { Worker } from "./worker.ts";

/** A stream takes longer to set up than this takes to read. */
const smallBodyBytes = 2 ** 18;

function bodyOf(files: readonly ShuffleFile[]): { length: number; body: Buffer | Readable } {
  const length = files.reduce((total, { bytes }) => total + bytes, 0);
  if (length <= smallBodyBytes) return { length, body: Buffer.concat(files.map(({ path }) => readFileSync(path))) };
  const chunks = async function* (): AsyncIterable<Buffer> {
    for (const { path, bytes } of files) yield* chunksOf(path, bytes);
  };
  return { length, body: Readable.from(chunks(), { objectMode: false }) };
}

const countServed = countBy(
  "kind",
  ["produced", "relayed"],
  "orrery_vertex_served_bytes_total",
  "What it has sent to other workers: its own shuffle output, and copies of what many vertices read.",
);

type Found = readonly (readonly CheckedFile[] | undefined)[];

function listingOf(found: Found): Listing {
  return found.map((files) => files?.map(({ bytes, checksum }) => ({ bytes, checksum })) ?? null);
}

function sendFiles(reply: FastifyReply, kind: "produced" | "relayed", found: Found): FastifyReply {
  const { length, body } = bodyOf(found.flatMap((files) => files ?? []));
  countServed(kind, length);
  return reply.type("application/octet-stream").header("content-length", length).send(body);
}

/** A name in a request is only ever a key of a map. Every path is one that the worker made. */
export function serveWorker(app: FastifyInstance, worker: Worker): void {
  serveRpc(app, workerApi, {
    async load(order, { token }) {
      (await worker.jobOf(token)).heed(order.epoch).load(order);
      return {};
    },
    run: async (order, { token }) => (await worker.jobOf(token)).heed(order.epoch).run(order, token),
    watch: async ({ epoch, attempt }, { token }) => (await worker.jobOf(token)).heed(epoch).watch(attempt),
    async drop({ epoch, release, discard }, { token }) {
      const job = (await worker.jobOf(token)).heed(epoch);
      for (const attempt of release) job.release(attempt);
      for (const attempt of discard) job.discard(attempt);
      return {};
    },
    takeOver: async ({ epoch, keep }, { token }) => ({
      missing: (await worker.jobOf(token)).heed(epoch).keepOnly(keep),
    }),
    async listShuffle({ attempts, partitions }, { token }) {
      const job = await worker.jobOf(token);
      return listingOf(attempts.map((attempt) => job.shuffleFiles(attempt, partitions)));
    },
    async gather(order, { token }) {
      const { copies } = await worker.jobOf(token);
      const gathering = copies.gather(order, token);
      if (!(await settlesWithin(attemptWaitMs, gathering))) return {};
      await gathering;
      return { listing: listingOf(copies.find(order.shared)) };
    },
  });

  app.post(shufflePath, async (request, reply) => {
    const job = await worker.jobOf(credentialsOf(request).token);
    const { attempts, partitions } = validated(shuffleRequestSchema, request.body);
    return sendFiles(
      reply,
      "produced",
      attempts.map((attempt) => job.shuffleFiles(attempt, partitions)),
    );
  });
  app.post(copiesPath, async (request, reply) => {
    const { copies } = await worker.jobOf(credentialsOf(request).token);
    return sendFiles(reply, "relayed", copies.find(validated(sharedSchema, request.body)));
  });

  const { results } = worker.parts;
  const resultNamedBy = async (request: FastifyRequest): Promise<{ job: string; name: string }> => {
    const named = request.params as { job: string; name: string };
    await worker.checkResultsToken(credentialsOf(request).token, named.job);
    return named;
  };
  app.get("/results/:job/:name", async (request, reply) => {
    const { job, name } = await resultNamedBy(request);
    const file = results.find(job, name);
    if (!file || !areWhole([file])) throw resultLost(job);
    const { length, body } = bodyOf([file]);
    return reply.type("application/x-ndjson").header("content-length", length).send(body);
  });
  app.delete("/results/:job/:name", async (request) => {
    const { job, name } = await resultNamedBy(request);
    if (results.find(job, name)) results.remove(name);
    return {};
  });
}
