// Serves the console: one page for every view, and the files that the build has put beside this program.
import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { FastifyInstance } from "fastify";
import { routes } from "#lib/api/routes.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { safetyHeaders } from "./stream.ts";

/** `folder` is `orrery ui`, which has no virtual clusters or nodes. */
export type Setting = "cluster" | "folder";

export interface Offer {
  readonly setting: Setting;
  /** The cluster has an identity provider. */
  readonly hasSignIn?: boolean | undefined;
}

const folder = join(import.meta.dirname, "console");
const types: Readonly<Record<string, string>> = {
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** The editor sets styles as it draws. No script runs but ours, and nothing is fetched from elsewhere. */
const policy =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

async function pageFor(offer: Offer): Promise<string> {
  const names = await readdir(folder);
  const link = (pattern: RegExp): string => `/console/assets/${names.find((name) => pattern.test(name))}`;
  const lines = Object.entries(routes).map(([name, { method, path, body }]) => [name, { method, path, body }]);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Orrery</title>
<link rel="icon" href="${link(/^logo-.*\.svg$/)}">
<link rel="stylesheet" href="${link(/^main-.*\.css$/)}">
<script type="application/json" id="server">${JSON.stringify({ ...offer, routes: Object.fromEntries(lines) })}</script>
<script type="module" src="${link(/^main-.*\.js$/)}"></script>
<body><noscript>Orrery's console needs JavaScript.</noscript></body>
</html>`;
}

export function serveConsole(app: FastifyInstance, offer: Offer): void {
  const open = { config: { public: true as const } };
  const packed = new Map<string, Promise<Buffer>>();
  app.get("/", open, (_, reply) => reply.redirect("/console/"));
  for (const url of ["/console", "/console/*"]) {
    app.get(url, open, async (_, reply) => {
      reply.headers({ ...safetyHeaders, "content-security-policy": policy, "referrer-policy": "no-referrer" });
      return reply.type("text/html; charset=utf-8").send(await pageFor(offer));
    });
  }
  app.get<{ Params: { name: string } }>("/console/assets/:name", open, async ({ params: { name }, headers }, reply) => {
    if (!(await readdir(folder)).includes(name)) throw notFound(`file ${name} of the console`);
    // Each name holds a hash of its content.
    reply.headers({ ...safetyHeaders, "cache-control": "max-age=31536000, immutable", vary: "accept-encoding" });
    reply.type(`${types[extname(name)]}; charset=utf-8`);
    if (!headers["accept-encoding"]?.includes("gzip")) return readFile(join(folder, name));
    if (!packed.has(name)) packed.set(name, readFile(join(folder, name)).then(promisify(gzip)));
    reply.header("content-encoding", "gzip");
    return packed.get(name);
  });
}
