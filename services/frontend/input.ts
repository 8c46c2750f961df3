// A route's input, gathered from the parts of a request.
import type { IncomingMessage } from "node:http";
import type { FastifyRequest } from "fastify";
import * as z from "zod/mini";
import type { Route } from "#lib/api/route.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { validated } from "#lib/http/server.ts";

/** A query holds only text. What does not spell the field's type stays text, for the schema to refuse. */
function typed(text: unknown, schema: z.core.$ZodType | undefined): unknown {
  if (schema instanceof z.core.$ZodOptional) return typed(text, schema._zod.def.innerType);
  if (typeof text !== "string") return text;
  if (schema instanceof z.core.$ZodNumber && /^-?\d+(?:\.\d+)?$/.test(text)) return Number(text);
  if (schema instanceof z.core.$ZodBoolean && (text === "true" || text === "false")) return text === "true";
  return text;
}

function queryOf({ input }: Route, request: FastifyRequest): object {
  try {
    // Fastify's parser would keep such escapes as they stand, and so name another file.
    decodeURIComponent(request.url);
  } catch {
    throw badRequest("the query is not percent-encoded UTF-8");
  }
  const fields = Object.entries(request.query as object);
  return Object.fromEntries(fields.map(([name, text]) => [name, typed(text, input.shape[name])]));
}

export function inputOf(route: Route, request: FastifyRequest): unknown {
  const query = queryOf(route, request);
  if (route.body !== "json") return validated(route.input, { ...query, ...(request.params as object) });
  const { body = {} } = request;
  if (Object.keys(query).length > 0) throw badRequest("this route takes its fields in a JSON body, not in the query");
  if (typeof body !== "object" || body === null || Array.isArray(body)) {
    throw badRequest("the body must be a JSON object, sent as application/json");
  }
  return validated(route.input, { ...body, ...(request.params as object) });
}

/** Refuses an upload whose body is not simply the file's bytes. */
export function checkUpload({ headers }: FastifyRequest): void {
  if (/^multipart\//i.test(headers["content-type"] ?? "")) throw badRequest("send the bytes themselves, not a form");
  for (const name of ["content-encoding", "content-range"]) {
    if (headers[name] !== undefined && headers[name] !== "identity") throw badRequest(`an upload takes no ${name}`);
  }
}

export async function* uploadOf(request: IncomingMessage): AsyncIterable<Uint8Array> {
  try {
    // The connection must outlive a reader that gives up, to carry its error back.
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw cancelled();
  }
  if (!request.complete) throw cancelled();
}
