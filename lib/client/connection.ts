// Turns a route and its input into a request, and repeats it while the frontend is away.
import { randomUUID } from "node:crypto";
import { pathFields, type Route } from "../api/route.ts";
import { type Input, type JsonRouteName, type Output, type RouteName, routes } from "../api/routes.ts";
import { badUsage } from "../errors/codes/job.ts";
import { badPath } from "../errors/codes/store.ts";
import { type HttpRequest, isUnavailable, persisting, sendForJson } from "../http/request.ts";
import { requestIdHeader, vcHeader } from "../http/rpc.ts";
import type { ChangeOptions } from "../volume/files.ts";

export interface ClientOptions {
  /** The frontend's URL. By default, ORRERY_SERVER. */
  readonly server?: string | undefined;
  /** By default, ORRERY_TOKEN. */
  readonly token?: string | undefined;
  /** The virtual cluster to act in, where the token is good for several. */
  readonly vc?: string | undefined;
  /** How long a call keeps trying while the cluster is away. By default a minute, or 10 s if it has never answered. */
  readonly persistMs?: number | undefined;
}

const defaultPersistMs = { unheard: 10_000, heard: 60_000 };

/** Longer than the frontend itself keeps trying the services behind it. */
const patienceMs = 100_000;

/** These answer only when work of any length is done. */
const unbounded: ReadonlySet<RouteName> = new Set([
  "write",
  "append",
  "check",
  "query",
  "jobResults",
  "explain",
  "checkScript",
  "recover",
]);

export function baseOf(server: string | undefined): string {
  if (!server) throw badUsage("no server is given").hinting("set ORRERY_SERVER");
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw badUsage(`the server "${server}" is not an HTTP URL`).hinting("write it as http://HOST:PORT");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

/** Two of these fit in the 16 KB that servers allow a request's head. */
const maxEscapedLength = 7000;

function escaped(value: unknown): string {
  const text = String(value);
  if (/\p{Surrogate}/u.test(text)) throw badPath(text, "is not valid Unicode");
  const result = encodeURIComponent(text);
  if (result.length > maxEscapedLength) {
    throw badPath(`${text.slice(0, 40)}...`, `takes more than ${maxEscapedLength} characters in a URL`);
  }
  return result;
}

export class Connection {
  readonly base: string;
  private readonly token: string | undefined;
  private heard = false;
  /** The virtual cluster, once it is known. */
  vc: string | undefined;

  constructor(private readonly options: ClientOptions) {
    this.base = baseOf(options.server ?? process.env.ORRERY_SERVER);
    this.token = (options.token ?? process.env.ORRERY_TOKEN)?.trim() || undefined;
    this.vc = options.vc;
    for (const [what, text = ""] of [
      ["token", this.token],
      ["virtual cluster's name", this.vc],
    ]) {
      if (/[^!-~]/.test(text)) throw badUsage(`the ${what} has a space, or a character that is not ASCII`);
    }
  }

  /** Sending the result again repeats the call under the same idempotency key. */
  request<Name extends RouteName>(name: Name, input: Input<Name>, options: ChangeOptions = {}): HttpRequest {
    const route: Route = routes[name];
    const given: Readonly<Record<string, unknown>> = input;
    const fields = Object.entries(given).filter(
      ([key, value]) => value !== undefined && !pathFields(route).includes(key),
    );
    const path = route.path.replace(/:(\w+)/g, (_, key) => escaped(given[key]));
    const query = route.body === "json" ? [] : fields.map(([key, value]) => `${key}=${escaped(value)}`);
    return {
      method: route.method,
      url: `${this.base}${path}${query.length > 0 ? "?" : ""}${query.join("&")}`,
      token: this.token,
      headers: {
        [vcHeader]: this.options.vc,
        [requestIdHeader]: route.method === "GET" ? undefined : (options.requestId ?? randomUUID()),
      },
      json: route.body === "json" ? Object.fromEntries(fields) : undefined,
      signal: options.signal,
      patienceMs: unbounded.has(name) ? undefined : patienceMs,
    };
  }

  call<Name extends JsonRouteName>(name: Name, input: Input<Name>, options?: ChangeOptions): Promise<Output<Name>> {
    const request = this.request(name, input, options);
    return this.persist(() => sendForJson(request), options?.signal) as Promise<Output<Name>>;
  }

  /** The time allowed counts from the first failure, since a call may have run for hours before it. */
  async persist<T>(work: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const started = performance.now();
    const result = await work().catch((error: unknown) => {
      if (!isUnavailable(error)) throw error;
      const wasHeld = performance.now() - started > defaultPersistMs.unheard;
      const forMs = this.options.persistMs ?? defaultPersistMs[this.heard || wasHeld ? "heard" : "unheard"];
      return persisting(work, { forMs, signal });
    });
    this.heard = true;
    return result;
  }
}
