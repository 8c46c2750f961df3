// The one release is installed anew, since a cluster has only one operator.
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { eventually, get } from "./testing/commands.ts";
import { finished, newVc } from "./testing/jobs.ts";
import { portForward } from "./testing/port-forward.ts";
import { release } from "./testing/release.ts";

async function reinstall(values = {}) {
  await release.helm("uninstall", "--wait", "--ignore-not-found");
  await eventually(async () => !(await get("namespace/orrery-vc-default")), 300_000);
  await release.install(values);
}

afterAll(() => reinstall());

/** As a client sees it. */
async function serialOf(component: string, port: string) {
  const [{ metadata }] = await release.pods(component);
  const { url, close } = await portForward(release.namespace, `pod/${metadata.name}`, port);
  try {
    const options = { input: "", stdio: "pipe" };
    return new X509Certificate(execFileSync("openssl", ["s_client", "-connect", new URL(url).host], options))
      .serialNumber;
  } finally {
    close();
  }
}

test("with TLS the data is kept, jobs run, and new certificates are taken with no restart", {
  timeout: 1_500_000,
}, async () => {
  await reinstall({ tls: { enabled: true } });
  const frontend = await release.connect();
  onTestFinished(frontend.close);
  expect(await frontend.client.files.stat("/samples/cook.usql")).toBeDefined();
  const { submit, client } = await newVc(frontend);
  async function expectWorking(name: string) {
    const { serialNumber } = await release.trust();
    const ports = { frontend: "http", metadata: "http", "extent-node": "http", compiler: "http", redis: "client" };
    for (const [component, port] of Object.entries(ports))
      await eventually(async () => (await serialOf(component, port)) === serialNumber, 180_000);
    const script = `COPY (SELECT count(*) FROM (SELECT DISTINCT n % 42 FROM 'n.csv') t) TO '/${name}.csv'`;
    expect(await finished(await submit(name, { script, partitions: 2, tokens: 2 }))).toMatchObject({
      phase: "Succeeded",
    });
    expect(await client.files.readText(`/${name}.csv`)).toContain("42");
  }

  await expectWorking("first");
  const podsNow = () =>
    release.kubectl(
      "get",
      "pods",
      "-l",
      "app.kubernetes.io/component!=setup",
      "-o",
      "jsonpath={.items[*].status.containerStatuses[*].containerID}",
    );
  const before = await podsNow();
  await release.install({ tls: { enabled: true, extraNames: ["orrery.example"] } });
  expect((await release.trust()).checkHost("orrery.example")).toBeDefined();
  await expectWorking("renewed");
  await eventually(
    async () => (await release.kubectl("logs", `${release.name}-nats-0`)).includes("Reloaded: tls"),
    180_000,
  );
  expect(await podsNow()).toBe(before);
});
