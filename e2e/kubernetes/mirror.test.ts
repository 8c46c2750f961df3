import { expect, onTestFinished, test } from "vitest";
import { exampleMirror } from "#services/scheduler/kubernetes/mirroring/testing/example.ts";
import { apply, get, kubectl, list } from "./testing/commands.ts";
import { connected, newVc, until } from "./testing/jobs.ts";
import { release } from "./testing/release.ts";

const frontend = connected();

test("[core] a Mirror follows a source that its virtual cluster names, and its copy outlives it", async () => {
  const service = `${release.name}-frontend`;
  const [{ appProtocol, port }] = (await get(`service/${service}`, "-n", release.namespace)).spec.ports;
  const url = `${appProtocol}://${service}.${release.namespace}.svc:${port}`;
  const near = await newVc(frontend);
  const far = await newVc(frontend, { mirrorSources: [{ name: "east", url, secret: "east" }] });
  const { token } = await near.client.tokens.create({ role: "reader" });
  await near.client.files.append("/receipts/today.csv", "1\n");
  await kubectl("create", "secret", "generic", "east", "-n", far.namespace, `--from-literal=ORRERY_TOKEN=${token}`);

  const name = far.vc;
  const spec = { ...exampleMirror.spec, virtualCluster: far.vc, database: "master" };
  const mirrorIn = (namespace) => ({ ...exampleMirror, metadata: { name, namespace, labels: { e2e: name } }, spec });
  const statusIn = async (namespace) => (await get(`mirror/${name}`, "-n", namespace)).status;
  const remove = () => kubectl("delete", "mirrors", "-A", "-l", `e2e=${name}`);
  onTestFinished(remove);
  await apply([mirrorIn("default"), mirrorIn("kube-public")]);
  await until(() => statusIn("kube-public"), { conditions: [{ status: "False", reason: "NamespaceNotAllowed" }] });
  await until(() => statusIn("default"), {
    ...{ mirror: `default.${name}`, commits: 1, lagSeconds: expect.any(Number) },
    conditions: [{ status: "True", reason: "Mirroring" }],
  });

  await near.client.files.append("/receipts/today.csv", "2\n");
  await until(() => far.client.files.readText("/receipts/today.csv"), "1\n2\n");
  await expect(far.client.files.write("/receipts/mine", "")).rejects.toMatchObject({ code: "MIRRORED" });
  const own = (kind) => list(kind, "-n", far.namespace, "-l", "app.kubernetes.io/component=mirror");
  const pods = await own("pods");
  expect(pods).toHaveLength(1);
  const log = await kubectl("logs", pods[0].metadata.name, "-n", far.namespace);
  expect(log + JSON.stringify([pods, await statusIn("default")])).not.toContain("eyJ");

  await remove();
  await until(async () => (await own("pods,secrets")).length, 0);
  expect(await far.client.tokens.list()).toMatchObject([{ role: "writer", revoked: expect.any(Number) }]);
  await frontend.orrery("mirror", "stop", `default.${name}`, "--vc", far.vc);
  await far.client.files.append("/receipts/today.csv", "3\n");
  expect(await far.client.files.readText("/receipts/today.csv")).toBe("1\n2\n3\n");
});
