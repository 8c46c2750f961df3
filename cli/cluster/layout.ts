// Which processes a local cluster has, and what each is told.

import { randomInt } from "node:crypto";
import { statfsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
import type { ServiceConfig, ServiceRole } from "#lib/cluster/members.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { tlsFiles } from "#lib/http/tls.ts";
import type { CompilerConfig } from "#services/compiler/main.ts";
import type { ExtentNodeConfig } from "#services/extent-node/main.ts";
import type { FrontendConfig } from "#services/frontend/main.ts";
import type { MetadataConfig } from "#services/metadata/main.ts";
import { storageKeyOf, tokensFrom } from "#services/metadata/tokens.ts";
import type { VertexConfig } from "#services/vertex/main.ts";
import { defaultMemoryBytes, defaultThreads, minimumMemoryBytes } from "../embedded/budget.ts";
import type { StoreSettings } from "./home.ts";

export interface UpFlags {
  readonly dir: string;
  readonly port: number;
  readonly postgresPort?: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tls?: string;
  readonly oidcIssuer?: string;
  readonly oidcClient?: string;
  readonly oidcScopes?: string;
  readonly oidcGroupsClaim?: string;
  readonly publicUrl?: string;
  readonly listen: string;
  readonly extentNodes?: number;
  readonly workers: number;
  readonly replicas: number;
  readonly nats?: string | false;
  readonly redis?: string;
  readonly memory?: number;
  readonly threads?: number;
  readonly cache?: number;
  readonly nodeCapacity?: number;
}

export interface ProcessPlan {
  readonly role: ServiceRole;
  readonly config: ServiceConfig;
  readonly metrics: ServiceConfig["listen"];
}

const loopback = "127.0.0.1";
const usualPostgresPort = 7432;
const repairAfterMs = 10_000;
const workersShare = 0.7 / 0.9;
const compilerCacheBytes = 2 ** 30;

/** Below the ports of outgoing connections, one of which could take a process's own while it restarts. */
function freePort(host: string): Promise<number> {
  return getPort({ host, port: Array.from({ length: 50 }, () => randomInt(20_000, 32_000)) });
}

async function chosenPort(port: number, host: string, flag: string): Promise<number> {
  if (port === 0) return freePort(host);
  if ((await getPort({ host, port })) === port) return port;
  throw badUsage(`the port ${port} is in use`).hinting(`choose another with ${flag}, or any with ${flag} 0`);
}

async function postgresOf({
  port,
  postgresPort,
  listen: host,
  tlsCert: cert,
  tlsKey: key,
  tls,
}: UpFlags): Promise<FrontendConfig["postgres"]> {
  if (!cert !== !key) throw badUsage("--tls-cert and --tls-key go together");
  const chosen = chosenPort(postgresPort ?? (port === 0 ? 0 : usualPostgresPort), host, "--postgres-port");
  const own = await (postgresPort === undefined ? chosen.catch(() => freePort(host)) : chosen);
  return { host, port: own, tls: cert && key ? { cert, key } : tls ? tlsFiles(tls) : undefined };
}

function oidcOf(flags: UpFlags, port: number): MetadataConfig["oidc"] {
  const { oidcIssuer: issuer, oidcClient: clientId, oidcScopes: scopes, oidcGroupsClaim: groupsClaim } = flags;
  if (!issuer && !clientId) return undefined;
  if (!issuer || !clientId || !URL.canParse(issuer))
    throw badUsage("--oidc-issuer, which is a URL, and --oidc-client go together");
  const { publicUrl = `${flags.tls ? "https" : "http"}://${loopback}:${port}` } = flags;
  return { issuer, clientId, clientSecret: process.env.ORRERY_OIDC_SECRET, scopes, groupsClaim, publicUrl };
}

function workerBudget({
  memory = defaultMemoryBytes() * workersShare,
  workers,
  threads = defaultThreads(),
}: UpFlags): Pick<VertexConfig, "slots" | "memoryBytes" | "threads"> {
  const memoryBytes = Math.floor(memory / workers);
  if (memoryBytes < minimumMemoryBytes)
    throw badUsage(`--memory leaves less than 128MB for each of ${workers} workers`);
  return { slots: memoryBytes < 2 * minimumMemoryBytes ? 1 : 2, memoryBytes, threads };
}

export async function layOut(
  dir: string,
  flags: UpFlags,
  { store, secret, extentNodes, nats }: StoreSettings,
): Promise<ProcessPlan[]> {
  const { replicas, redis, listen } = flags;
  if (replicas > 1 && !redis) throw badUsage("several replicas need --redis, to share what they hear");
  const budget = workerBudget(flags);
  const frontendPort = await chosenPort(flags.port, listen, "--port");
  const oidc = oidcOf(flags, frontendPort);
  const metadata: string[] = [];
  const plans: ProcessPlan[] = [];
  const add = async <Config>(
    role: ServiceRole,
    count: number,
    own: (name: string) => Omit<Config, keyof ServiceConfig>,
  ): Promise<void> => {
    const token = await tokensFrom(secret).sign({ use: "service", role });
    for (let number = 1; number <= count; number++) {
      const name = `${role}-${number}`;
      const [host, port] = role === "frontend" ? [listen, frontendPort] : [loopback, await freePort(loopback)];
      const address = ["0.0.0.0", "::"].includes(host) ? loopback : host;
      const url = `${flags.tls ? "https" : "http"}://${address.includes(":") ? `[${address}]` : address}:${port}`;
      if (role === "metadata") metadata.push(url);
      plans.push({
        role,
        metrics: { host: loopback, port: await freePort(loopback) },
        config: {
          name,
          host: hostname(),
          listen: { host, port },
          url,
          dir: join(dir, name),
          metadata,
          token,
          tls: flags.tls,
          ...own(name),
        },
      });
    }
  };
  const log = nats ? { nats } : { folder: join(dir, "metadata-log") };
  const cacheOf = (name: string): string => join(dir, "cache", name);
  await add<MetadataConfig>("metadata", replicas, () => ({
    store,
    secret,
    log,
    redis,
    nodeCount: extentNodes,
    repairAfterMs,
    oidc,
  }));
  await add<ExtentNodeConfig>("extent-node", extentNodes, (name) => ({
    store,
    storageKey: storageKeyOf(secret),
    zone: name,
    capacityBytes: flags.nodeCapacity,
  }));
  await add<CompilerConfig>("compiler", replicas, (name) => ({
    cacheDir: cacheOf(name),
    cacheBytes: compilerCacheBytes,
  }));
  await add<ServiceConfig>("job-manager", replicas, () => ({}));
  const { bavail, bsize } = statfsSync(dir);
  const cacheBytes = flags.cache ?? Math.min(16 * 2 ** 30, Math.floor((bavail * bsize) / 2 / flags.workers));
  await add<VertexConfig>("vertex", flags.workers, (name) => ({
    ...budget,
    cacheDir: cacheOf(name),
    cacheBytes,
  }));
  await add<ServiceConfig>("scheduler", 1, () => ({}));
  const postgres = await postgresOf(flags);
  await add<FrontendConfig>("frontend", 1, () => ({ postgres, hasSignIn: oidc !== undefined }));
  return plans;
}
