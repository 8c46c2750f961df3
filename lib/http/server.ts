// What the HTTP servers of all services share: tokens, validation and the form of errors.

import type { ServerResponse } from "node:http";
import type { Server } from "node:https";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import type * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { badRequest, notFound, unauthenticated } from "../errors/codes/cluster.ts";
import { OrreryError } from "../errors/error.ts";
import { toOrreryError } from "../errors/unexpected.ts";
import { countError, measureServer } from "../telemetry/http.ts";
import { jobNamedBy } from "../telemetry/job.ts";
import { log } from "../telemetry/log.ts";
import { type Api, type Credentials, type InputOf, type OutputOf, requestIdHeader, vcHeader } from "./rpc.ts";
import { serverTls } from "./tls.ts";

const maxJsonBytes = 64 * 2 ** 20;

const statusByCode: Readonly<Record<string, number>> = {
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  FILE_NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
  APPEND_CONFLICT: 409,
  RESULT_LOST: 410,
  TOO_BUSY: 429,
  UNAVAILABLE: 503,
  NEEDS_RECOVERY: 503,
  STORE_FULL: 507,
};

function headerOf(request: FastifyRequest, name: string): string | undefined {
  return request.headers[name]?.toString() || undefined;
}

export function credentialsOf(request: FastifyRequest): Credentials {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
  if (!token)
    throw unauthenticated("it has no token").hinting(
      "run `orrery login`, set ORRERY_TOKEN, or send Authorization: Bearer TOKEN",
    );
  return { token, vc: headerOf(request, vcHeader) };
}

export function validated<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const parsed = schema.safeParse(value, { error: english().localeError });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw badRequest(`${issue?.path.join(".") || "the request"}: ${issue?.message}`);
}

/** Aborts when the client goes away before it has its answer. */
export function departureOf(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  response.on("close", () => !response.writableFinished && controller.abort());
  return controller.signal;
}

function report(error: OrreryError, { headers, routeOptions }: FastifyRequest): void {
  countError(error);
  if (error.fault === "user" || !error.cause) return;
  log.error({ job: jobNamedBy(headers.authorization), route: routeOptions.url, err: error.cause }, "a request failed");
}

function sendError(thrown: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const { statusCode = 500, message } = thrown as { statusCode?: number; message: string };
  const isMalformed = !(thrown instanceof OrreryError) && statusCode < 500;
  const error = isMalformed ? badRequest(message) : toOrreryError(thrown);
  // A caller that has left is the cause of whatever follows.
  if (!request.socket.destroyed) report(error, request);
  const status = isMalformed ? statusCode : (statusByCode[error.code] ?? (error.fault === "user" ? 400 : 500));
  reply.status(status).type("application/json").send({ error: error.toFailure() });
}

/** A server on which every route needs a token, unless its config says `public`. Bytes arrive as `request.raw`. */
export function createServer(): FastifyInstance {
  const https = serverTls((renewed) => (app.server as Server).setSecureContext(renewed)) ?? null;
  const app: FastifyInstance = Fastify({
    https,
    bodyLimit: maxJsonBytes,
    forceCloseConnections: true,
    frameworkErrors: sendError,
  });
  measureServer(app);
  app.addContentTypeParser("application/octet-stream", (_request, _payload, done) => done(null));
  // Before the body is read, so that a stranger cannot make the server parse one.
  app.addHook("onRequest", async (request) => {
    if (!("public" in request.routeOptions.config)) credentialsOf(request);
  });
  app.setErrorHandler(sendError);
  app.setNotFoundHandler(async (request) => Promise.reject(notFound(`route ${request.method} ${request.url}`)));
  return app;
}

export interface RpcCall extends Credentials {
  readonly requestId: string | undefined;
  readonly signal: AbortSignal;
}

export type RpcHandlers<A extends Api> = {
  readonly [Name in keyof A]: (input: InputOf<A[Name]>, call: RpcCall) => Promise<OutputOf<A[Name]>>;
};

/** Each handler must judge the call's token. */
export function serveRpc<A extends Api>(app: FastifyInstance, api: A, handlers: RpcHandlers<A>): void {
  for (const [name, { input }] of Object.entries(api)) {
    app.post(`/${name}`, (request, reply) => {
      const requestId = headerOf(request, requestIdHeader);
      const call = { ...credentialsOf(request), requestId, signal: departureOf(reply.raw) };
      return handlers[name as keyof A](validated(input, request.body) as never, call);
    });
  }
}
