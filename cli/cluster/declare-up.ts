import { resolve } from "node:path";
import bytes from "bytes";
import { type Command, InvalidArgumentError } from "commander";
import { count, memorySize } from "../arguments.ts";

function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

function diskSize(text: string): number {
  const size = /^\d+(?:\.\d+)? ?[kmgt]b$/i.test(text) ? bytes.parse(text) : 0;
  if (!size) throw new InvalidArgumentError("Give a size such as 500MB or 20GB.");
  return size;
}

export function declareUp(program: Command): void {
  program
    .command("up")
    .description("run a cluster on this machine, a process for each service, until Ctrl-C")
    .requiredOption("--dir <dir>", "where it keeps its data, its logs and cluster.json")
    .option("--port <port>", "of the frontend; 0 picks a free one", port, 7070)
    .option("--postgres-port <port>", "for PostgreSQL's clients (default: 7432, or a free one if that is taken)", port)
    .option("--tls-cert <file>", "with --tls-key, makes PostgreSQL's clients use TLS", (file) => resolve(file))
    .option("--tls-key <file>", "the certificate's private key", (file) => resolve(file))
    .option("--tls <dir>", "with tls.crt, tls.key and ca.crt: all services and clients use TLS", (dir) => resolve(dir))
    .option("--oidc-issuer <url>", "the provider through which users sign in")
    .option("--oidc-client <id>", "the cluster's id there; its secret, if any, is ORRERY_OIDC_SECRET")
    .option("--oidc-scopes <scopes>", "(default: openid profile email)")
    .option("--oidc-groups-claim <name>", "(default: groups)")
    .option("--public-url <url>", "the frontend as browsers reach it, if that is not on loopback")
    .option("--listen <address>", "of the frontend", "127.0.0.1")
    .option("--extent-nodes <n>", "(default: 3, or as many as last time)", count(64))
    .option("--workers <n>", "processes that run vertices", count(64), 2)
    .option(
      "--replicas <n>",
      "of the metadata service, compiler and job manager; more than 1 needs --redis",
      count(9),
      1,
    )
    .option("--nats <urls>", "keep the metadata's log in NATS JetStream (default: files, or as last time)")
    .option("--no-nats", "keep it in files again")
    .option("--redis <url>", "keep heartbeats and progress in Redis (default: memory)")
    .option("--memory <size>", "for all workers together (default: 70% of the machine or container)", memorySize)
    .option("--threads <n>", "for each worker (default: one per core)", count(1024))
    .option("--cache <size>", "for each worker's copies of the files that it reads (default: up to 16GB)", diskSize)
    .option("--node-capacity <size>", "the most that each extent node holds (default: its disk)", diskSize)
    .action(async (options) => {
      process.exitCode = await (await import("./up.ts")).up(options);
    });
}
