// Signing in through the cluster's identity provider. The secret that finishes it never leaves this tab until then.
import type { TokenInfo } from "#lib/cluster/access.ts";
import { ApiError } from "./api.ts";

export type Issued = TokenInfo & { readonly token: string };

const urlSafe = (bytes: Uint8Array): string =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

const refusal = (message: string): ApiError => new ApiError({ code: "UNAUTHENTICATED", fault: "user", message });

async function post<Answer>(step: string, input: object): Promise<Answer> {
  const response = await fetch(`/sign-in/${step}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(input),
  });
  if (!response.ok) throw new ApiError((await response.json()).error);
  return response.json();
}

export async function goToProvider(): Promise<void> {
  if (!isSecureContext) throw refusal("single sign-on needs the console to be served over TLS");
  const [verifier = "", state = ""] = [32, 32].map((length) => urlSafe(crypto.getRandomValues(new Uint8Array(length))));
  const challenge = urlSafe(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier))));
  sessionStorage.setItem("sign-in", JSON.stringify({ verifier, state, view: location.pathname + location.search }));
  location.assign((await post<{ url: string }>("start", { challenge, state })).url);
}

/** Undefined unless the provider has just sent the browser back. */
export function returnedFromProvider(): Promise<Issued[]> | undefined {
  const answer = /^#sign-in=(.*)$/.exec(location.hash)?.[1];
  if (answer === undefined) return undefined;
  const { view = "/console/", ...secret } = JSON.parse(sessionStorage.getItem("sign-in") ?? "{}");
  sessionStorage.removeItem("sign-in");
  history.replaceState(null, "", view);
  const finish = async (): Promise<Issued[]> => {
    if (!secret.verifier) throw refusal("this tab has begun no sign-in");
    const issued = await post<Issued[]>("finish", { answer, ...secret });
    sessionStorage.setItem("issued", JSON.stringify(issued));
    return issued;
  };
  return finish();
}

/** One for each virtual cluster in which the user has a role. */
export function issuedTokens(): Issued[] {
  return JSON.parse(sessionStorage.getItem("issued") ?? "[]");
}
