// Requests to a connection's servers. No redirect is followed unasked, and no other host is called.
import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { pipeline } from "node:stream/promises";
import { badConnection } from "../errors/codes/connectors.ts";
import type { Bytes } from "../http/request.ts";
import type { ByteRange } from "../volume/volume.ts";
import { mayReach } from "./hosts.ts";
import { backOff, type Task, Throttled } from "./retry.ts";

export interface Request {
  readonly method: string;
  readonly url: URL;
  readonly headers?: OutgoingHttpHeaders | undefined;
  readonly body?: Buffer | Bytes | undefined;
}

const silenceMs = { connecting: 10_000, connected: 60_000 };
const options = { keepAlive: true, maxSockets: 64, timeout: silenceMs.connecting };
const [plain, secure] = [new http.Agent(options), new https.Agent(options)];

export function exchange(
  { method, url, headers, body }: Request,
  { connection, signal }: Task,
): Promise<IncomingMessage> {
  if (!/^https?:$/.test(url.protocol) || !mayReach(connection, url))
    throw badConnection(connection.name, `does not name the host ${url.host}`).hinting(
      "add it to the connection's hosts",
    );
  const [transport, agent] = url.protocol === "https:" ? [https, secure] : [http, plain];
  return new Promise((resolve, reject) => {
    const outgoing = transport.request(
      url,
      { method, headers, agent, signal, ca: connection.secrets.CA_CERT },
      resolve,
    );
    outgoing.on("error", reject);
    outgoing.setTimeout(silenceMs.connected, () =>
      outgoing.destroy(Object.assign(new Error(`${url.host} does not answer`), { code: "ETIMEDOUT" })),
    );
    if (body === undefined || Buffer.isBuffer(body)) outgoing.end(body);
    else pipeline(body, outgoing).catch(reject);
  });
}

/** For an answer that says to come back later. */
export function passing({ statusCode = 0, headers }: IncomingMessage, reason: string): Error | undefined {
  const mayPass = statusCode === 408 || statusCode === 429 || (statusCode >= 500 && statusCode !== 501);
  return mayPass ? new Throttled(reason, 1000 * Number(headers["retry-after"]) || 0) : undefined;
}

/** A range's bytes. After a break it asks for the rest. */
export async function* resuming(
  { start, end }: ByteRange,
  task: Task,
  open: (rest: ByteRange, failures: number) => Promise<AsyncIterable<Buffer>>,
): AsyncIterable<Buffer> {
  for (let [position, failures] = [start, 0]; position < end; ) {
    try {
      for await (const chunk of await open({ start: position, end }, failures)) {
        if (position + chunk.length > end) throw new Error("it sent more bytes than were asked for");
        position += chunk.length;
        failures = 0;
        yield chunk;
      }
      if (position < end) throw new Error("it sent fewer bytes than were asked for");
    } catch (error) {
      await backOff(error, ++failures, task);
    }
  }
}

export function escapedPath(path: string): string {
  return encodeURIComponent(path)
    .replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%2F", "/");
}

export function urlAt(server: URL, key: string, query: Readonly<Record<string, string | number | undefined>>): URL {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${escapedPath(String(value)).replaceAll("/", "%2F")}`,
  );
  return new URL(
    `${server.href.replace(/\/$/, "")}/${escapedPath(key)}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`,
  );
}
