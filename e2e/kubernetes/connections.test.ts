import { expect, onTestFinished, test } from "vitest";
import { apply, get, kubectl, list } from "./testing/commands.ts";
import { connected, finished, newVc, until } from "./testing/jobs.ts";

const frontend = connected();

const token = "a-token-that-no-pod-may-show";

/** WebHDFS for one file, as far as a reader needs it. */
const nameNode = `require("http").createServer(({ url }, response) => {
  const { op, delegation, offset, length } = Object.fromEntries(new URL(url, "http://any").searchParams);
  const [text, isFile] = ["n\\n20\\n22\\n", url.includes("n.csv")];
  const FileStatus = { type: isFile ? "FILE" : "DIRECTORY", length: text.length, modificationTime: 1, fileId: 1 };
  response.statusCode = delegation === "${token}" ? 200 : 403;
  response.end(op === "OPEN" ? text.substr(offset, length) : JSON.stringify({ FileStatus }));
}).listen(9870)`;

test("[core] a job reads through a connection with a Secret, and its pods may reach only that host", async () => {
  const { vc, set, submit, namespace, client } = await newVc(frontend);
  const containers = [{ name: "hdfs", image: process.env.IMAGE, command: ["node", "-e", nameNode] }];
  await apply({ apiVersion: "v1", kind: "Pod", metadata: { name: vc, namespace: "default" }, spec: { containers } });
  onTestFinished(() => kubectl("delete", "pod", vc, "-n", "default", "--now", "--wait=false"));
  await kubectl("wait", `pod/${vc}`, "-n", "default", "--for=condition=Ready", "--timeout=2m");
  const { podIP } = (await get(`pod/${vc}`, "-n", "default")).status;

  await set({ connections: [{ name: "lake", url: `hdfs://${podIP}`, secret: "lake" }] });
  const lastRule = async () => (await list("networkpolicies", "-n", namespace))[0].spec.egress.at(-1);
  await until(lastRule, { to: [{ ipBlock: { cidr: `${podIP}/32` } }], ports: [{ port: 9870 }] });
  const script = `COPY (SELECT sum(n) FROM 'hdfs://${podIP}/n.csv') TO '/sum.csv'`;
  expect(await finished(await submit("early", { script }))).toMatchObject({ reason: "BadConnection" });

  await kubectl(
    "create",
    "secret",
    "generic",
    "lake",
    "-n",
    namespace,
    `--from-literal=HADOOP_DELEGATION_TOKEN=${token}`,
  );
  expect(await finished(await submit("read", { script }))).toMatchObject({ phase: "Succeeded" });
  expect(await client.files.readText("/sum.csv")).toContain("42");
  expect(await kubectl("get", "pods,scopejobs,events,vc", "-n", namespace, "-o", "yaml")).not.toContain(token);
});
