// What every HTTP server reports: its requests by route, its errors by code, and its bytes.
import type { Socket } from "node:net";
import type { FastifyInstance } from "fastify";
import { Counter, Histogram } from "prom-client";
import { dataUnreadable, needsRecovery, storeFull, unavailable } from "../errors/codes/cluster.ts";
import { internalError } from "../errors/codes/evaluation.ts";
import { ioFailed } from "../errors/codes/job.ts";
import type { Failure } from "../errors/error.ts";
import { secondsBuckets } from "./metrics.ts";

const requestSeconds = new Histogram({
  name: "orrery_http_request_seconds",
  help: "The time until a request was answered in full.",
  labelNames: ["route"],
  buckets: secondsBuckets,
});

const errors = new Counter({
  name: "orrery_http_errors_total",
  help: "Requests that were answered with an error.",
  labelNames: ["code", "fault"],
});

export function countError({ code, fault }: Pick<Failure, "code" | "fault">, amount = 1): void {
  errors.inc({ code, fault }, amount);
}

// Prometheus sees the first of these only as a rise from 0.
for (const kind of [unavailable, needsRecovery, storeFull, dataUnreadable, internalError, ioFailed])
  countError(kind, 0);

/** How much of each open connection has been counted. Asking the sockets costs the bytes' own path nothing. */
const counted = new Map<Socket, { received: number; sent: number }>();

const bytes = new Counter({
  name: "orrery_http_bytes_total",
  help: "Bytes of the requests that it received, and of the answers that it sent.",
  labelNames: ["direction"],
  collect() {
    for (const socket of counted.keys()) countBytes(socket);
  },
});

function countBytes(socket: Socket): void {
  const last = counted.get(socket) ?? { received: 0, sent: 0 };
  // What was still queued on a broken connection leaves its count again.
  const now = { received: socket.bytesRead, sent: Math.max(last.sent, socket.bytesWritten) };
  for (const direction of ["received", "sent"] as const) bytes.inc({ direction }, now[direction] - last[direction]);
  counted.set(socket, now);
}

export function measureServer(app: FastifyInstance): void {
  app.addHook("onResponse", ({ method, routeOptions: { url } }, reply, done) => {
    requestSeconds.observe({ route: url ? `${method} ${url}` : "unknown" }, reply.elapsedTime / 1000);
    done();
  });
  app.server.on("connection", (socket) => {
    countBytes(socket);
    socket.once("close", () => {
      countBytes(socket);
      counted.delete(socket);
    });
  });
}
