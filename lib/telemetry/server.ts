// Metrics and probes have a port of their own, which needs no token and which users never reach.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { collectDefaultMetrics, register } from "prom-client";
import { log } from "./log.ts";

async function sendMetrics(response: ServerResponse): Promise<void> {
  try {
    response.setHeader("content-type", register.contentType).end(await register.metrics());
  } catch (err) {
    log.error({ err }, "cannot collect the metrics");
    response.writeHead(500).end();
  }
}

export async function serveTelemetry(listen: { host: string; port: number }, isReady: () => boolean): Promise<void> {
  // By default an idle process wakes a hundred times a second, which takes 0.5% of a core.
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 100 });
  const server = createServer(({ url }, response) => {
    if (url === "/metrics") void sendMetrics(response);
    else response.writeHead(url === "/healthz" ? 200 : url !== "/readyz" ? 404 : isReady() ? 200 : 503).end();
  });
  await once(server.listen(listen), "listening");
}
