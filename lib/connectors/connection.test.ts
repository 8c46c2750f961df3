import { expect, test } from "vitest";
import { temporaryFolder } from "../volume/testing/folders.ts";
import { problemAmong, serversOf } from "./connection.ts";
import { mayReach } from "./hosts.ts";
import { opened, secretFiles } from "./secrets.ts";

test.each([
  [{ url: "s3://lake/raw", region: "eu-west-1" }, "https://lake.s3.eu-west-1.amazonaws.com/"],
  [{ url: "s3://my.lake" }, "https://s3.us-east-1.amazonaws.com/my.lake"],
  [{ url: "hdfs://name:8020" }, "http://name:9870/webhdfs/v1"],
])("%j is served by %s", (connection, server) => expect(serversOf(connection).map(String)).toEqual([server]));

test.each([
  [{ url: "postgres://me:hunter2@db/shop" }, "belongs in its secret"],
  [{ url: "postgres://db/shop?password=hunter2" }, "a parameter"],
  [{ url: "s3://lake", endpoint: "file:///hunter2" }, "an HTTP URL"],
  [{ url: "hunter2" }, "starts with"],
])("%j is refused, and not quoted", (connection, reason) => {
  const problem = problemAmong([{ name: "c", ...connection }]);
  expect([problem.includes(reason), problem.includes("hunter2")]).toEqual([true, false]);
});

test("a host is covered by its name, its domain or its network, and by the port if one is given", () => {
  const connection = { url: "hdfs://name", hosts: ["*.Data.example:9864", "192.0.2.0/24", "128.0.0.0/1:80"] };
  const covered = (host: string) => mayReach(connection, new URL(`http://${host}`));
  expect(["name:9870", "a.data.example:9864", "192.0.2.9:1"].filter((host) => !covered(host))).toEqual([]);
  expect(["name", "a.data.example", "baddata.example:9864", "192.0.3.9:1", "169.254.169.254"].filter(covered)).toEqual(
    [],
  );
});

const lines = "PGUSER=app\nPGPASSWORD='pä#ss=w'\n";

test.each([
  ["plain", lines],
  ["as Windows saves it", `\uFEFF${lines.replaceAll("\n", "\r\n")}`],
  ["as a shell reads it", "# the shop\nexport PGUSER=\"app\"\n\nexport PGPASSWORD='pä#ss=w'"],
])("a secret's file gives the same %s", async (_, text) => {
  const [{ secrets }] = await opened([{ secret: "s" }], "", secretFiles(temporaryFolder({ s: text })));
  expect(secrets).toEqual({ PGUSER: "app", PGPASSWORD: "pä#ss=w" });
});

test("a file of another kind is told which keys it needs", async () => {
  const folder = temporaryFolder({ s: "[default]\naws_access_key_id = hunter2\n" });
  const [{ problem }] = await opened([{ secret: "s" }], "", secretFiles(folder));
  expect(problem).toMatch(/^finds none of AWS_ACCESS_KEY_ID, [A-Z_, ]+ in its secret s$/);
});
