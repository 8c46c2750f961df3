// A real OpenID provider on loopback: the certified library oidc-provider, with a form that asks only for a name.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const client = { id: "orrery", secret: "a secret of the client's: +/%" };

/** `groupsOf` is by name, and may be changed. */
export async function startProvider(groupsOf: Record<string, string[]>) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  return {
    issuer,
    stop: () => void server.close().closeAllConnections(),
    admit(cluster: string) {
      const provider = new Provider(issuer, {
        clients: [
          { client_id: client.id, client_secret: client.secret, redirect_uris: [`${cluster}/sign-in/callback`] },
        ],
        claims: { email: ["email"], profile: ["groups"] },
        features: { devInteractions: { enabled: false } },
        pkce: { required: () => true },
        findAccount: (_, name) => ({
          accountId: name,
          claims: () => ({ sub: name, email: `${name}@example.com`, groups: groupsOf[name] }),
        }),
      });
      const serve = provider.callback();
      server.on("request", async (request, response) => {
        if (!request.url.startsWith("/interaction/")) return serve(request, response);
        if (request.method === "GET")
          return response.setHeader("content-type", "text/html").end('<form method="post"><input name="name"></form>');
        const accountId = new URLSearchParams(await text(request)).get("name");
        const grant = new provider.Grant({ accountId, clientId: client.id });
        grant.addOIDCScope("openid profile email");
        const granted = { login: { accountId }, consent: { grantId: await grant.save() } };
        await provider.interactionFinished(request, response, accountId ? granted : { error: "access_denied" });
      });
    },
  };
}

/** Goes as a browser would. Returns the first address that starts with `end`. */
export async function signInAt(start: string, name: string, end: string) {
  const cookies = new Map();
  let url = start;
  while (!url.startsWith(end)) {
    const form = url.includes("/interaction/") && { method: "POST", body: new URLSearchParams({ name }) };
    const response = await fetch(url, {
      redirect: "manual",
      headers: { cookie: [...cookies.values()].join("; ") },
      ...form,
    });
    for (const [pair] of response.headers.getSetCookie().map((each) => each.split(";")))
      cookies.set(pair.split("=")[0], pair);
    if (!response.headers.has("location")) throw new Error(`${url}: ${await response.text()}`);
    url = new URL(response.headers.get("location"), url).href;
  }
  return url;
}
