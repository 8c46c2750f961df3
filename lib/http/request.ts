// The one HTTP client. It loads nothing but Node's own modules, so that commands start quickly.

import http, { type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { unavailable } from "../errors/codes/cluster.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { badUsage } from "../errors/codes/job.ts";
import { OrreryError } from "../errors/error.ts";
import { failureSchema } from "../errors/failure.ts";
import { delay } from "../time/delay.ts";

export type Bytes = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface HttpRequest {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  readonly url: string;
  readonly token: string | undefined;
  readonly headers?: Readonly<Record<string, string | number | undefined>>;
  readonly json?: unknown;
  readonly bytes?: Bytes;
  readonly signal?: AbortSignal | undefined;
  /** How long the other side may be silent before its answer begins. Unset, there is no limit. */
  readonly patienceMs?: number | undefined;
}

let secureAgent: http.Agent | undefined;

/** For requests over TLS. */
export function sendThrough(agent: http.Agent): void {
  secureAgent = agent;
}

export function isUnavailable(error: unknown): boolean {
  return error instanceof OrreryError && error.code === unavailable.code;
}

/** A broken connection as one of our errors. */
export function connectionError(error: unknown, url: string, signal?: AbortSignal): OrreryError {
  if (signal?.aborted) return cancelled();
  if (error instanceof OrreryError) return error;
  const { message, code } = error as NodeJS.ErrnoException;
  if (!secureAgent && /CERT|SIGNATURE/.test(code ?? ""))
    return badUsage(`the certificate of ${new URL(url).origin} is not trusted: ${message}`).hinting(
      "name its authority's file in NODE_EXTRA_CA_CERTS",
    );
  return unavailable(new URL(url).origin, message || (code ?? "the connection failed"));
}

async function errorOf(response: IncomingMessage, url: string): Promise<OrreryError> {
  const body = (await json(response).catch(() => undefined)) as { error?: unknown } | undefined;
  const failure = failureSchema.safeParse(body?.error).data;
  return failure
    ? new OrreryError(failure)
    : unavailable(new URL(url).origin, `it answered with status ${response.statusCode}, and not as Orrery does`);
}

/** Resolves once a successful answer begins. Throws the server's error, or UNAVAILABLE. */
export async function send(request: HttpRequest): Promise<IncomingMessage> {
  const { method, url, token, bytes, signal, patienceMs } = request;
  const text = request.json === undefined ? undefined : JSON.stringify(request.json);
  const headers = Object.entries({
    authorization: token && `Bearer ${token}`,
    "content-type": bytes ? "application/octet-stream" : text && "application/json",
    "content-length": text && Buffer.byteLength(text),
    ...request.headers,
  }).filter(([, value]) => value !== undefined);
  const [transport, agent] = url.startsWith("https:") ? [await import("node:https"), secureAgent] : [http, undefined];
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = transport.request(url, { method, headers: Object.fromEntries(headers), signal, agent });
    outgoing.on("error", (error) => reject(connectionError(error, url, signal)));
    outgoing.setTimeout(patienceMs ?? 0, () => {
      if (patienceMs) outgoing.destroy(new Error(`it did not answer in ${patienceMs} ms`));
    });
    outgoing.on("response", (incoming) => {
      outgoing.setTimeout(0);
      // The rest of a refused upload is not worth sending.
      incoming.on("end", () => !outgoing.writableFinished && outgoing.destroy());
      resolve(incoming);
    });
    if (!bytes || Array.isArray(bytes)) {
      for (const chunk of bytes ?? []) outgoing.write(chunk);
      outgoing.end(text);
    } else {
      // A failure of the source is the caller's own, and must not look like one of the connection.
      const source = async function* (): AsyncIterable<Uint8Array> {
        try {
          yield* bytes;
        } catch (error) {
          reject(error);
          throw error;
        }
      };
      pipeline(source(), outgoing).catch(() => outgoing.destroy());
    }
  });
  if ((response.statusCode ?? 0) >= 300) throw await errorOf(response, url);
  return response;
}

/** An answer's bytes. `patienceMs` counts only the time spent waiting for them, not that which the reader takes. */
export async function* bytesOf(
  response: IncomingMessage,
  { url, signal, patienceMs }: Pick<HttpRequest, "url" | "signal" | "patienceMs">,
): AsyncIterable<Buffer> {
  let waiting = true;
  const giveUp = (): void => {
    if (waiting) response.destroy(new Error(`it sent nothing for ${patienceMs} ms`));
  };
  const timer = patienceMs ? setTimeout(giveUp, patienceMs) : undefined;
  try {
    for await (const chunk of response) {
      waiting = false;
      yield chunk;
      waiting = true;
      timer?.refresh();
    }
  } catch (error) {
    throw connectionError(error, url, signal);
  } finally {
    clearTimeout(timer);
  }
}

export async function sendForJson(request: HttpRequest): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of bytesOf(await send(request), request)) chunks.push(chunk);
  return JSON.parse(Buffer.concat(chunks).toString() || "null");
}

/** Repeats `work` while it is UNAVAILABLE, for up to `forMs`. */
export async function persisting<T>(
  work: (tries: number) => Promise<T>,
  { forMs, signal }: { readonly forMs: number; readonly signal?: AbortSignal | undefined },
): Promise<T> {
  const deadline = performance.now() + forMs;
  for (let tries = 0; ; tries++) {
    try {
      return await work(tries);
    } catch (error) {
      if (!isUnavailable(error) || performance.now() >= deadline) throw error;
    }
    await delay(Math.min(500, 5 * 2 ** tries), signal);
  }
}
