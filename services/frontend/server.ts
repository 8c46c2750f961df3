// Serves the table of routes. Every token is passed on, for the metadata service to judge.

import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Route } from "#lib/api/route.ts";
import { type RouteName, routes } from "#lib/api/routes.ts";
import { clusterConnectors } from "#lib/cluster/ask-scheduler.ts";
import type { MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import type { Connectors } from "#lib/connectors/connectors.ts";
import { withRemoteFiles } from "#lib/connectors/files.ts";
import { needsCluster } from "#lib/errors/codes/frontend.ts";
import { type Credentials, requestIdHeader } from "#lib/http/rpc.ts";
import { createServer, credentialsOf, departureOf } from "#lib/http/server.ts";
import { Store } from "#lib/store/store-files.ts";
import type { Handlers, PlainCall, StreamedAnswer } from "./call.ts";
import { handlers } from "./handlers.ts";
import { checkUpload, inputOf, uploadOf } from "./input.ts";
import { observeJobs } from "./metrics.ts";
import { describeRoutes } from "./openapi.ts";
import { type Setting, serveConsole } from "./pages.ts";
import { serveSignIn } from "./sign-in.ts";
import { safetyHeaders, stream } from "./stream.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    operation?: RouteName;
    public?: true;
  }
}

/** A longer body is read only once its token is known to be good. */
const unjudgedBytes = 2 ** 16;

/** What answers the routes. `Parts` is what it adds to each call. */
interface Backend<Parts> {
  readonly setting: Setting;
  readonly hasSignIn?: boolean;
  readonly handlers: Partial<Handlers<PlainCall & Parts>>;
  /** Throws for a bad token. */
  judge(credentials: Credentials): Promise<unknown>;
  partsFor(credentials: Credentials): Promise<Parts>;
}

/** `token` is the service's own. */
export async function createFrontend(
  endpoint: MetadataEndpoint,
  token: string,
  hasSignIn: boolean,
): Promise<FastifyInstance> {
  const store = new Store(endpoint);
  const connectorsFor = async (credentials: Credentials, path: string | undefined): Promise<Connectors> => {
    const metadata = endpoint.as(credentials);
    await (path === undefined ? metadata.listVcs({}) : metadata.announceRemoteWrite({ path }));
    return clusterConnectors(endpoint, token, credentials);
  };
  const app = await serveRoutes({
    setting: "cluster",
    hasSignIn,
    handlers,
    judge: (credentials) => endpoint.as(credentials).identify({}),
    partsFor: async (credentials) => ({
      metadata: observeJobs(endpoint.as(credentials)),
      files: withRemoteFiles(store.files(credentials), (path) => connectorsFor(credentials, path)),
    }),
  });
  serveSignIn(app, endpoint.as({ token }));
  return app;
}

export async function serveRoutes<Parts extends Pick<PlainCall, "files">>(
  backend: Backend<Parts>,
): Promise<FastifyInstance> {
  const judgeEarly = async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    reply.headers(safetyHeaders);
    const { "content-length": length, "transfer-encoding": chunked } = request.headers;
    if (chunked || Number(length) > unjudgedBytes) await backend.judge(credentialsOf(request));
  };

  const handle = async (name: RouteName, request: FastifyRequest, reply: FastifyReply): Promise<unknown> => {
    const route: Route = routes[name];
    const credentials = credentialsOf(request);
    const call = {
      credentials,
      requestId: request.headers[requestIdHeader]?.toString() || undefined,
      signal: departureOf(reply.raw),
      headers: request.headers,
      body: uploadOf(request.raw),
      ...(await backend.partsFor(credentials)),
    };
    try {
      if (route.body === "bytes") checkUpload(request);
      const handler = backend.handlers[name];
      if (!handler) throw needsCluster(`${route.method} ${route.path}`);
      const answer = await handler(inputOf(route, request) as never, call);
      return typeof route.output === "string"
        ? await stream(answer as StreamedAnswer, route.output, reply, call.signal)
        : answer;
    } finally {
      // Some clients read no answer until they have sent everything.
      request.raw.resume();
    }
  };

  const serve = (scope: FastifyInstance, uploads: boolean): void => {
    for (const [name, route] of Object.entries(routes) as [RouteName, Route][]) {
      if ((route.body === "bytes") !== uploads) continue;
      scope.route({
        method: route.method,
        url: route.path,
        config: { operation: name },
        exposeHeadRoute: route.output === "bytes",
        onRequest: judgeEarly,
        handler: (request, reply) => handle(name, request, reply),
      });
    }
  };

  const app = createServer();
  await describeRoutes(app);
  app.get("/healthz", { config: { public: true } }, async () => ({ ok: true }));
  serveConsole(app, { setting: backend.setting, hasSignIn: backend.hasSignIn });
  serve(app, false);
  await app.register(async (scope) => {
    // An upload is bytes, whatever type its sender gives it.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _payload, done) => done(null));
    serve(scope, true);
  });
  return app;
}
