import type { Command } from "commander";
import { names } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

const load = () => import("../commands/connection.ts");

export function declareConnection(program: Command): void {
  const connection = program
    .command("connection")
    .description("name the S3 buckets, HDFS clusters, databases and metastores that scripts may use");
  reporting(
    connection,
    "set <name> <url>",
    "add or replace one: s3://BUCKET, hdfs://NAMENODE, postgres://HOST/DATABASE or thrift://HOST",
  )
    .option("--secret <secret>", "a file of KEY=VALUE lines, or env; on Kubernetes, a Secret's name")
    .option("--endpoint <url>", "of an S3 server other than AWS, or of WebHDFS")
    .option("--region <region>", "of the bucket (default: us-east-1)")
    .option("--hosts <hosts>", "what it may reach besides, such as data nodes, with commas between", names)
    .option("--read-only", "write nothing through it")
    .option("--instance-credentials", "ask the cloud's metadata service for S3's credentials")
    .action(lazily(load, "set"));
  reporting(connection, "list", "list them").action(lazily(load, "list"));
  reporting(connection, "rm <name>", "remove one").action(lazily(load, "remove"));
}
