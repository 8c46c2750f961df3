// A way to a test's own HTTP server that misbehaves when told.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export async function listening(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** The last two come after the server has acted. */
export const faults = ["throttled", "failed", "dropped", "empty", "cut short", "answer lost"];

/** `faultOf` gives one of `faults`, a body to answer with, or nothing. */
export async function faultyProxy(server: string) {
  const proxy = { endpoint: "", seen: [], faultOf: async (_request) => undefined };
  proxy.endpoint = await listening(async (incoming, response) => {
    const { method, url, headers, socket } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    proxy.seen.push({ method, url, headers });
    const fault = await proxy.faultOf({ method, url, headers });
    if (fault === "throttled") return response.writeHead(503).end("<Error><Code>SlowDown</Code></Error>");
    if (fault === "failed") return response.writeHead(500).end("<html>oops");
    if (fault === "dropped") return socket.destroy();
    if (fault === "empty") return response.end();
    if (fault?.body !== undefined) return response.writeHead(fault.status ?? 200, fault.headers).end(fault.body);
    const [answer] = await once(request(server + url, { method, headers }).end(body), "response").catch(() => []);
    const bytes = answer && (await buffer(answer).catch(() => undefined));
    if (fault === "answer lost" || !bytes) return socket.destroy();
    response.writeHead(answer.statusCode, answer.headers);
    if (fault !== "cut short") return response.end(bytes);
    response.write(bytes.subarray(0, bytes.length >> 1), () => socket.destroy());
    if (bytes.length === 0) socket.destroy();
  });
  return proxy;
}
