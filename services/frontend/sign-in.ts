// The routes of a sign-in. They keep nothing: the console or the command holds the secret that finishes it.
import type { FastifyInstance } from "fastify";
import { type MetadataClient, metadataApi } from "#lib/cluster/metadata-api.ts";
import { validated } from "#lib/http/server.ts";
import { safetyHeaders } from "./stream.ts";

const headers = { ...safetyHeaders, "cache-control": "no-store", "referrer-policy": "no-referrer" };
const open = { config: { public: true as const }, bodyLimit: 2 ** 14, schema: { hide: true } };
/** A code works once, so a call is not repeated. */
const once = { persistMs: 0, slowMs: 30_000 };

export function serveSignIn(app: FastifyInstance, metadata: MetadataClient): void {
  app.post("/sign-in/start", open, ({ body }) =>
    metadata.beginSignIn(validated(metadataApi.beginSignIn.input, body), once),
  );
  app.get<{ Querystring: Record<string, string> }>("/sign-in/callback", open, ({ query }, reply) => {
    const answer = new URLSearchParams(query);
    // `orrery login` begins its state with the port on which it waits.
    const port = /^(\d{4,5})\./.exec(answer.get("state") ?? "")?.[1];
    return reply
      .headers(headers)
      .redirect(port ? `http://127.0.0.1:${port}/?${answer}` : `/console/#sign-in=${answer}`);
  });
  app.post("/sign-in/finish", open, ({ body }, reply) => {
    reply.headers(headers);
    return metadata.signIn(validated(metadataApi.signIn.input, body), once);
  });
}
