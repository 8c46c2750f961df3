// A real Hive metastore, from the jars that come with Spark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import getPort from "get-port";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { sparkHome } from "../../../bench/spark/process.ts";

/** It works in `folder`. */
export async function startMetastore(folder: string) {
  const port = await getPort();
  const settings = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "datanucleus.schema.autoCreateAll": true,
    // Spark leaves out the library for it.
    "hive.async.log.enabled": false,
    "hive.metastore.schema.verification": false,
    "hive.metastore.warehouse.dir": join(folder, "warehouse"),
  };
  const properties = Object.entries(settings).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  writeFileSync(join(folder, "hive-site.xml"), `<configuration>${properties.join("")}</configuration>`);
  const args = [
    "-cp",
    `${folder}:${sparkHome()}/jars/*`,
    "org.apache.hadoop.hive.metastore.HiveMetaStore",
    "-p",
    `${port}`,
  ];
  const child = spawn("java", args, { cwd: folder, stdio: "ignore" });
  const exited = once(child, "exit");
  const stop = async () => void (child.kill("SIGKILL") && (await exited));
  await eventually(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  }).catch((error) => stop().then(() => Promise.reject(error)));
  return { url: `thrift://127.0.0.1:${port}`, stop };
}
