// The PostgreSQL protocol's door: TLS, the token as a password, and requests to cancel.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import { defaultHome } from "#lib/catalog/names.ts";
import type { MetadataClient, MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { badRequest, unauthenticated } from "#lib/errors/codes/cluster.ts";
import { notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { checkSetting } from "#lib/session/definitions.ts";
import type { Settings } from "#lib/session/settings.ts";
import { Store } from "#lib/store/store-files.ts";
import { observeJobs } from "../metrics.ts";
import { Connection } from "./connection.ts";
import { errorResponse } from "./errors.ts";
import { int32, type Message, MessageReader, message } from "./messages.ts";
import { type Parse, Session } from "./session.ts";

export interface PostgresConfig {
  readonly host: string;
  readonly port: number;
  /** The paths of PEM files. With them, TLS is required. */
  readonly tls?: { readonly cert: string; readonly key: string } | undefined;
}

const requests = { cancel: 80_877_102, tls: 80_877_103, gss: 80_877_104 };
const maxStartupBytes = 10_000;
const maxConnections = 1000;
const startupMs = 30_000;
const keepAliveMs = 60_000;
const cleartextPassword = 3;

const readerOf = (socket: Socket): MessageReader => new MessageReader(socket.iterator({ destroyOnReturn: false }));

function startupParameters(startup: Message): Map<string, string> {
  const given = new Map<string, string>();
  for (let name = startup.text(); name !== ""; name = startup.text()) given.set(name.toLowerCase(), startup.text());
  const options = (given.get("options") ?? "").matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/g);
  for (const [, name = "", value = ""] of options)
    given.set(name.toLowerCase().replaceAll("-", "_"), value.replace(/\\(.)/g, "$1"));
  given.delete("options");
  return given;
}

/** Clients that name no database send the user's name, or `postgres`. */
async function databaseOf(wanted: string, user: string, metadata: MetadataClient): Promise<string> {
  if (wanted === defaultHome.database) return wanted;
  const { objects = [] } = await metadata.lookUp({ stat: [], list: [] });
  const names = objects.flatMap(({ kind, name }) => (kind === "database" ? name : []));
  const found = names.find((name) => name === wanted) ?? names.find((name) => name.toLowerCase() === wanted);
  if (found || [user, "postgres", "default"].includes(wanted)) return found ?? defaultHome.database;
  throw unknownName("database", wanted);
}

export class PostgresServer {
  /** By the key with which each is cancelled. */
  private readonly connections = new Map<string, Connection>();
  private readonly store: Store;

  constructor(
    private readonly config: PostgresConfig,
    private readonly endpoint: MetadataEndpoint,
    private readonly parse: Parse,
    private readonly spoolFolder: string,
  ) {
    this.store = new Store(endpoint);
  }

  async listen(): Promise<void> {
    this.secureContext();
    const options = { noDelay: true, keepAlive: true, keepAliveInitialDelay: keepAliveMs };
    const server = createServer(options, (socket) => void this.accept(socket));
    server.maxConnections = maxConnections;
    await once(server.listen(this.config), "listening");
  }

  /** Read for each connection, so that a renewed certificate needs no restart. */
  private secureContext(): SecureContext | undefined {
    const { tls } = this.config;
    return tls && createSecureContext({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) });
  }

  private async accept(plain: Socket): Promise<void> {
    let socket = plain.on("error", () => undefined);
    const deadline = setTimeout(() => plain.destroy(), startupMs);
    try {
      let reader = readerOf(socket);
      for (
        let startup = await reader.next(maxStartupBytes, false);
        startup;
        startup = await reader.next(maxStartupBytes, false)
      ) {
        const code = startup.int32();
        if (code === requests.cancel) return this.connections.get(startup.bytes(8).toString("hex"))?.cancel();
        if (code !== requests.tls && code !== requests.gss)
          return await this.serve(code, startup, socket, reader, deadline);
        // Bytes that came before the handshake would pass for encrypted ones.
        if (reader.hasMore || socket !== plain)
          throw badRequest("the client did not wait for the answer to its request for encryption");
        const secureContext = code === requests.tls ? this.secureContext() : undefined;
        socket.write(secureContext ? "S" : "N");
        if (!secureContext) continue;
        await reader.close();
        socket = new TLSSocket(plain, { isServer: true, secureContext }).on("error", () => undefined);
        reader = readerOf(socket);
      }
    } catch (error) {
      if (socket.writable) socket.write(errorResponse(toOrreryError(error), "FATAL"));
    } finally {
      clearTimeout(deadline);
      socket.destroySoon();
    }
  }

  private async serve(
    version: number,
    startup: Message,
    socket: Socket,
    reader: MessageReader,
    deadline: NodeJS.Timeout,
  ): Promise<void> {
    if (version >> 16 !== 3) throw notSupported(`version ${version >> 16} of the protocol`);
    if (this.config.tls && !(socket instanceof TLSSocket))
      throw unauthenticated("this server takes only TLS connections").hinting("set sslmode=require");
    const given = startupParameters(startup);
    const extensions = [...given.keys()].filter((name) => name.startsWith("_pq_."));
    if (version !== 3 << 16 || extensions.length > 0)
      socket.write(message("v", int32(3 << 16), int32(extensions.length), ...extensions));
    socket.write(message("R", int32(cleartextPassword)));
    const answer = await reader.next(maxStartupBytes);
    if (!answer) return;
    if (answer.type !== "p") throw badRequest("a password was expected");
    const [user = "", token] = [given.get("user"), answer.text()];
    if (!/^[\w.-]+$/.test(user) || !/^[!-~]+$/.test(token))
      throw unauthenticated("the user is a virtual cluster, and the password is a token");
    const metadata = observeJobs(this.endpoint.as({ token, vc: user }));
    await metadata.identify({});
    const database = await databaseOf(given.get("database") || user, user, metadata);
    const chosen = [...given].filter(([name]) => !["user", "database", ...extensions].includes(name));
    const settings: Settings = {
      ...Object.fromEntries(chosen.map(([name, text]) => [name, checkSetting(name, text)])),
      database,
    };
    clearTimeout(deadline);

    const session = new Session(metadata, this.store.files({ token, vc: user }), this.parse, settings);
    const connection = new Connection(socket, reader, session, this.spoolFolder);
    const key = randomBytes(8);
    key[0] = Number(key[0]) >> 1;
    const identity = [message("S", "session_authorization", user), message("S", "is_superuser", "off")];
    socket.write(Buffer.concat([message("R", int32(0)), ...identity, message("K", key)]));
    this.connections.set(key.toString("hex"), connection);
    try {
      await connection.serve();
    } finally {
      this.connections.delete(key.toString("hex"));
      void session.live.end();
    }
  }
}
