import { expect, test } from "vitest";
import { egressFor } from "./egress.ts";

const addresses = { "db.example": ["192.0.2.7", "2001:db8::1"] };
const rulesFor = (connection) => egressFor([{ name: "c", ...connection }], async (host) => addresses[host] ?? []);
const block = (cidr: string) => ({ ipBlock: { cidr } });

test("a name becomes its addresses, and one that has none opens nothing", async () => {
  expect(await rulesFor({ url: "postgres://db.example/shop", hosts: ["*.example", "gone.example:80"] })).toEqual([
    { to: [block("192.0.2.7/32"), block("2001:db8::1/128")], ports: [{ port: 5432 }] },
  ]);
});

test("a network is kept, and a Service becomes its namespace", async () => {
  expect(await rulesFor({ url: "hdfs://name.hadoop.svc", hosts: ["192.0.2.0/24:9864"] })).toEqual([
    { to: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "hadoop" } } }] },
    { to: [block("192.0.2.0/24")], ports: [{ port: 9864 }] },
  ]);
});

test("a cloud's metadata service is open only where a connection asks for it", async () => {
  for (const { to } of await rulesFor({ url: "s3://lake", hosts: ["0.0.0.0/0"] }))
    expect(to).toMatchObject([{ ipBlock: { cidr: "0.0.0.0/0", except: expect.arrayContaining(["169.254.0.0/16"]) } }]);
  const [, added] = await rulesFor({ url: "s3://lake", instanceCredentials: true });
  expect(added).toMatchObject({ to: expect.arrayContaining([block("169.254.169.254/32")]), ports: [{ port: 80 }] });
});
