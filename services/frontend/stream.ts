import { once } from "node:events";
import type { FastifyReply } from "fastify";
import { contentTypes, type Streamed } from "#lib/api/route.ts";
import type { StreamedAnswer } from "./call.ts";

export const safetyHeaders = { "x-content-type-options": "nosniff", "cache-control": "no-store" };

/** The socket's own limit is below one chunk, so obeying it would cost a system call and a wait for each. */
const unsentBytes = 2 ** 20;

export async function stream(
  answer: StreamedAnswer,
  kind: Streamed,
  reply: FastifyReply,
  departure: AbortSignal,
): Promise<void> {
  const { status = 200, headers, length, bytes } = answer;
  const response = reply.hijack().raw;
  response.strictContentLength = true;
  response.writeHead(status, {
    ...headers,
    ...safetyHeaders,
    "content-type": contentTypes[kind],
    "content-length": length,
  });
  try {
    for await (const chunk of bytes) {
      if (reply.request.method === "HEAD") break;
      departure.throwIfAborted();
      response.write(chunk);
      if (response.writableLength >= unsentBytes) await once(response, "drain", { signal: departure });
    }
    response.end();
  } catch {
    // The answer ends short of its length, after all that is sound. A client that asks for the rest is told the cause.
    response.socket?.destroySoon();
  }
}
