// The REST API from a browser. The token stays in this tab, and is never a cookie, so no other site can use it.
import type { Route } from "#lib/api/route.ts";
import type { Input, JsonRouteName, Output, RouteName } from "#lib/api/routes.ts";
import type { Failure } from "#lib/errors/error.ts";
import type { Offer } from "../../pages.ts";

interface Server extends Offer {
  readonly routes: Readonly<Record<RouteName, Pick<Route, "method" | "path" | "body">>>;
}

export const server: Server = JSON.parse(document.getElementById("server")?.textContent ?? "");

export class ApiError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export function failureOf(error: unknown): Failure {
  return error instanceof ApiError
    ? error.failure
    : { code: "UNAVAILABLE", fault: "system", message: `the server cannot be reached: ${(error as Error).message}` };
}

export const signedOut = new EventTarget();

export interface Sending {
  readonly signal?: AbortSignal | undefined;
  readonly bytes?: Blob;
}

export async function send<Name extends RouteName>(
  name: Name,
  input: Input<Name>,
  { signal, bytes }: Sending = {},
): Promise<Response> {
  const { method, path, body } = server.routes[name];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const url = path.replace(/:(\w+)/g, (_, field) => {
    const value = fields.get(field);
    fields.delete(field);
    return encodeURIComponent(String(value));
  });
  const vc = localStorage.getItem("vc");
  const headers = {
    authorization: `Bearer ${sessionStorage.getItem("token")}`,
    ...(vc && sessionStorage.getItem("operator") && { "orrery-vc": vc }),
    ...(body && { "content-type": body === "json" ? "application/json" : "application/octet-stream" }),
  };
  const query =
    body === "json" ? "" : `?${new URLSearchParams([...fields].map(([field, value]) => [field, String(value)]))}`;
  const content = body === "json" ? JSON.stringify(Object.fromEntries(fields)) : bytes;
  const response = await fetch(url + query, { method, headers, body: content ?? null, signal: signal ?? null });
  if (response.ok) return response;
  if (response.status === 401) signedOut.dispatchEvent(new Event("change"));
  throw new ApiError((await response.json()).error);
}

export async function call<Name extends JsonRouteName>(
  name: Name,
  input: Input<Name>,
  sending?: Sending,
): Promise<Output<Name>> {
  return (await send(name, input, sending)).json();
}

/** `crypto.randomUUID` is missing on a page that is not served over TLS. */
export function newId(): string {
  const digit = (mark: string): string => {
    const [random = 0] = crypto.getRandomValues(new Uint8Array(1));
    return (mark === "x" ? random & 15 : 8 + (random & 3)).toString(16);
  };
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
}
