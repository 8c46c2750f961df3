// The program of the pods that never call the API server.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { podFolder, podPorts } from "#lib/cluster/pod.ts";
import { tlsFiles } from "#lib/http/tls.ts";
import { services } from "../services.ts";
import { givenConfig, serviceConfig, variable } from "./environment.ts";
import { type ExtentNodeSet, untilNodesListen } from "./extent-nodes.ts";
import { exitOnSigterm, runNamed, serve } from "./run.ts";

const postgresPort = 5432;

const cached = (): object => ({ cacheDir: join(podFolder, "cache") });

/** What each role derives beyond what all do. */
const particulars = {
  async metadata(): Promise<object> {
    const { extentNodes, provider } = givenConfig<{ extentNodes: ExtentNodeSet; provider?: object }>();
    await untilNodesListen(extentNodes);
    return {
      store: variable("ORRERY_STORE"),
      secret: variable("ORRERY_SECRET"),
      log: { nats: variable("ORRERY_NATS") },
      redis: variable("ORRERY_REDIS"),
      nodeCount: extentNodes.replicas,
      crewPort: podPorts.http,
      oidc: provider && { ...provider, clientSecret: process.env.ORRERY_OIDC_SECRET },
    };
  },
  "extent-node": (): object => ({
    store: variable("ORRERY_STORE"),
    storageKey: variable("ORRERY_STORAGE_KEY"),
    ...JSON.parse(readFileSync(givenConfig<{ siteFile: string }>().siteFile, "utf8")),
  }),
  compiler: cached,
  vertex: cached,
  "job-manager": (): object => ({}),
  frontend(): object {
    const { postgresTls, tls: folder } = givenConfig<{ postgresTls?: object; tls?: string }>();
    const tls = postgresTls ?? (folder && tlsFiles(folder));
    return { postgres: { host: serviceConfig().listen.host, port: postgresPort, tls } };
  },
};

function programOf(role: keyof typeof particulars): () => Promise<void> {
  const start = async (config: ServiceConfig): Promise<void> =>
    (await services[role]()).start({ ...(await particulars[role]()), ...config } as never);
  return () => serve(start);
}

exitOnSigterm(0);
runNamed({
  ...Object.fromEntries(Object.keys(particulars).map((role) => [role, programOf(role as never)])),
  mirror: async () => (await import("./mirror.ts")).runMirror(),
});
