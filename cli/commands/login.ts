// The provider sends the browser to the cluster, which sends it on to this command. Only this command can use its code.
import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { baseOf } from "#lib/client/connection.ts";
import { OrreryClient } from "#lib/client/index.ts";
import { unauthenticated } from "#lib/errors/codes/cluster.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { sendForJson } from "#lib/http/request.ts";
import { type Login, loginFor, loginsAt, saveLogins } from "../logins.ts";
import { moment } from "../output/printable.ts";
import { confirm, type ReportFlags } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { clusterOf } from "../place.ts";

const patienceMs = 600_000;

function answerAt(listener: Server, state: string): Promise<string> {
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(unauthenticated("nobody signed in for ten minutes")), patienceMs).unref();
    listener.on("request", ({ url = "" }, response) => {
      const answer = new URLSearchParams(url.split("?")[1]);
      const isOurs = answer.get("state") === state;
      response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
      response.end(
        isOurs ? "Go back to your terminal. You can close this tab." : "",
        () => isOurs && resolve(`${answer}`),
      );
    });
  });
}

async function signIn(server: string, opensBrowser: boolean): Promise<Login[]> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  try {
    const verifier = randomBytes(32).toString("base64url");
    const state = `${(listener.address() as AddressInfo).port}.${randomBytes(24).toString("base64url")}`;
    const start = { challenge: hash("sha256", verifier, "base64url"), state };
    const post = (step: string, json: object): Promise<unknown> =>
      sendForJson({ method: "POST", url: `${baseOf(server)}/sign-in/${step}`, token: undefined, json });
    const { url } = (await post("start", start)) as { url: string };
    const answered = answerAt(listener, state);
    note("Sign in with a browser on this machine:", `  ${url}`);
    if (opensBrowser && /^https?:/.test(url))
      await (await import("open")).default(url).then(
        (child) => child.on("error", () => undefined),
        () => undefined,
      );
    return (await post("finish", { answer: await answered, verifier, state })) as Login[];
  } finally {
    listener.close().closeAllConnections();
  }
}

export async function login(flags: ReportFlags & { browser: boolean; print?: boolean }): Promise<void> {
  const { server, vc } = clusterOf(flags, "login");
  const isValid = (loginFor(server, vc)?.expires ?? 0) > Date.now();
  if (!flags.print || !isValid) saveLogins(server, await signIn(server, flags.browser));
  if (flags.print) return void (await print(`${loginFor(server, vc)?.token}\n`));
  const logins = loginsAt(server).map(({ token, ...info }) => info);
  const lines = logins.map(({ user, role, vc, expires }) => `${user} is ${role} of ${vc} until ${moment(expires)}`);
  await confirm(
    flags,
    logins,
    ...lines,
    ...(process.env.ORRERY_TOKEN ? ["ORRERY_TOKEN is set, and is used instead"] : []),
  );
}

export async function logout(flags: ReportFlags): Promise<void> {
  const { server } = clusterOf(flags, "logout");
  const logins = loginsAt(server);
  for (const { token } of logins)
    await new OrreryClient({ server, token })
      .signOut()
      .catch((error) => toOrreryError(error).code === unauthenticated.code || Promise.reject(error));
  saveLogins(server, []);
  await confirm(flags, { revoked: logins.length }, logins.length > 0 ? "signed out" : "nobody was signed in");
}
