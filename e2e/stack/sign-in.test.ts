// Single sign-on through a real provider, and the audit log.
import { hash, randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { temporaryFolder, writeFiles } from "#lib/volume/testing/folders.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import { failure } from "#test/testing/shell.ts";
import { launchChromium } from "../console/testing/chromium.ts";
import { commandsWith, onCluster } from "./testing/places.ts";
import { client, signInAt, startProvider } from "./testing/provider.ts";

const groupsOf = { both: ["analysts", "cn=data,ou=eng"], analyst: ["analysts"], stranger: ["other"] };
let [cluster, provider] = [undefined, undefined];

beforeAll(async () => {
  provider = await startProvider(groupsOf);
  vi.stubEnv("ORRERY_OIDC_SECRET", client.secret);
  cluster = await startCluster(["--workers", "1", "--oidc-issuer", provider.issuer, "--oidc-client", client.id]);
  provider.admit(cluster.server);
  const { vcs } = new OrreryClient(cluster);
  await vcs.create("sales", { readers: ["analysts"], writers: ["cn=data,ou=eng"] });
  await vcs.create("ops", { admins: ["cn=data,ou=eng"] });
  return () => cluster.stop().then(provider.stop);
});

const operator = () => commandsWith({ ORRERY_SERVER: cluster.server, ORRERY_TOKEN: cluster.token });

async function loggedIn(name: string) {
  const home = temporaryFolder();
  const user = commandsWith({ ORRERY_SERVER: cluster.server, XDG_CONFIG_HOME: home });
  const { printed, ended } = user.launch("login --no-browser");
  const link = await eventually(() => /http\S+/.exec(printed.stderr));
  const back = await signInAt(link[0], name, `${cluster.server}/sign-in/callback`);
  expect(await (await fetch(back)).text()).toContain("terminal");
  return { ...user, home, outcome: await ended };
}

test("`orrery login` gives the highest role of the user's groups in each virtual cluster, until `logout`", async () => {
  const { outcome, home, rows, trySql, ok, orrery } = await loggedIn("both");
  expect(outcome.stderr + outcome.stdout).toMatch(/both@example.com is writer of sales.*is admin of ops/s);
  expect(statSync(join(home, "orrery/logins.json")).mode & 0o077).toBe(0);
  await rows("CREATE TABLE t AS SELECT 1 AS n", "--vc", "sales");
  await ok("token list --vc ops");
  expect(await orrery("token list --vc sales")).toMatchObject(failure(1, "FORBIDDEN"));
  expect(await trySql("SELECT 1", "--vc", "default")).toMatchObject(failure(1, "FORBIDDEN"));

  const analyst = await loggedIn("analyst");
  expect(await analyst.rows("TABLE t")).toEqual(["1"]);
  expect(await analyst.trySql("DROP TABLE t")).toMatchObject(failure(1, "FORBIDDEN"));

  const token = (await ok("login --print --vc sales")).stdout.trim();
  const withToken = commandsWith({ ORRERY_SERVER: cluster.server, ORRERY_TOKEN: token });
  expect(await withToken.rows("TABLE t")).toEqual(["1"]);
  await ok("logout");
  expect(await withToken.trySql("TABLE t")).toMatchObject(failure(1, "UNAUTHENTICATED"));
  const entries = (await operator().json("audit --kind access")).filter(({ who }) => who === "both@example.com");
  expect(entries.map(({ action, vc }) => `${action} ${vc}`)).toEqual([
    "sign-in sales",
    "sign-in ops",
    "sign-out sales",
    "sign-out ops",
  ]);
});

test("a user in no known group, or one whom the provider turns away, gets no token", async () => {
  expect((await loggedIn("stranger")).outcome).toMatchObject(failure(1, "the provider named these groups: other"));
  expect((await loggedIn("")).outcome).toMatchObject(failure(1, "access_denied"));
  expect((await operator().json("audit")).at(-1)).toMatchObject({
    action: "refuse-sign-in",
    who: "stranger@example.com",
  });
});

test("a provider's answer works once, and only with the secret of whoever asked", async () => {
  const post = (step: string, input: object) =>
    fetch(`${cluster.server}/sign-in/${step}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(input),
    });
  const secret = () => randomBytes(32).toString("base64url");
  const begun = async () => {
    const [verifier, state] = [secret(), secret()];
    const { url } = await (await post("start", { challenge: hash("sha256", verifier, "base64url"), state })).json();
    return { verifier, state, answer: new URL(await signInAt(url, "analyst", cluster.server)).search.slice(1) };
  };
  expect((await post("finish", { ...(await begun()), verifier: secret() })).status).toBe(401);
  expect((await post("finish", { ...(await begun()), state: secret() })).status).toBe(401);
  const own = await begun();
  expect([(await post("finish", own)).status, (await post("finish", own)).status]).toEqual([200, 401]);
});

test("the console signs in, returns to its view, changes the virtual cluster and signs out", async () => {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${cluster.server}/console/jobs`);
  await page.getByRole("button", { name: "Use single sign-on" }).click();
  await page.locator("[name=name]").fill("both");
  await page.keyboard.press("Enter");
  await page.getByText("both@example.com · writer").waitFor();
  expect(page.url()).toBe(`${cluster.server}/console/jobs`);
  await page.getByLabel("Virtual cluster").selectOption("ops");
  await page.getByText("both@example.com · admin").waitFor();
  const token = await page.evaluate("sessionStorage.token");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("button", { name: "Use single sign-on" }).waitFor();
  expect((await fetch(`${cluster.server}/v1/identity`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(
    401,
  );
});

test("the audit log has grants and what destroys data, for that virtual cluster's admins, and outlasts a restart", async () => {
  const { vc, cwd, ok, json, rows, as, orrery } = await onCluster(cluster);
  const { token, id } = await json("token create --role writer --note loader");
  const loader = as(token);
  writeFiles(cwd, { a: "1" });
  for (const command of [
    "fs put a /a",
    "fs put a /a",
    "grant /a --to ops",
    "revoke /a --from ops",
    "fs rm /a",
    "fs purge /a",
  ])
    await ok(command);
  await loader.rows(`CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2); TABLE t; DELETE FROM t WHERE n = 1;
    INSERT OVERWRITE INTO t SELECT 3; TRUNCATE t; CREATE TEMP TABLE mine (n int); DROP TABLE mine; DROP TABLE t`);
  expect(await loader.orrery("audit")).toMatchObject(failure(1, "FORBIDDEN"));
  await ok(`token revoke ${id}`);
  expect((await orrery("fs rm /none")).status).toBe(1);
  await rows("SELECT 1");
  await cluster.down();
  await cluster.up();
  const entries = await json("audit");
  expect(entries.filter((entry) => entry.vc !== vc)).toEqual([]);
  expect(
    entries.slice(2).map(({ who, action, target }) => `${who === "loader" ? "loader " : ""}${action} ${target}`),
  ).toEqual([
    ...["overwrite /a", "grant path /a to ops", "revoke-grant path /a from ops", "remove /a", "purge /a"],
    ...["loader change-rows t", "loader overwrite t", "loader truncate t", "loader drop-table t", `revoke-token ${id}`],
  ]);
});
