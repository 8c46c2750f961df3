import { incarnation, startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataApi, metadataAt } from "#lib/cluster/metadata-api.ts";
import { createServer, serveRpc } from "#lib/http/server.ts";
import { Ballast } from "#lib/log/ballast.ts";
import { FileLog } from "#lib/log/file-log.ts";
import { memorySoftState } from "#lib/soft-state/memory.ts";
import { httpLink } from "#lib/store/node-api.ts";
import type { OidcConfig } from "./identity-provider.ts";
import { watchMetadata } from "./metrics.ts";
import type { StorePolicy } from "./nodes.ts";
import { MetadataService } from "./service.ts";
import { storageKeyOf, tokensFrom } from "./tokens.ts";

export interface MetadataConfig extends ServiceConfig, StorePolicy {
  readonly store: string;
  readonly secret: string;
  readonly log: { readonly folder: string } | { readonly nats: string };
  /** Several replicas need it, to share what they hear. */
  readonly redis?: string | undefined;
  readonly crewPort?: number | undefined;
  readonly oidc?: OidcConfig | undefined;
}

export async function start(config: MetadataConfig): Promise<void> {
  const { store, secret, log, redis } = config;
  const service = new MetadataService({
    id: incarnation,
    crewPort: config.crewPort,
    openLog: async () =>
      "folder" in log
        ? new FileLog(log.folder, new Ballast(`${log.folder}.ballast`))
        : (await import("#lib/log/nats-log.ts")).NatsLog.connect(log.nats, store),
    shared: redis ? (await import("#lib/soft-state/redis.ts")).redisSoftState(redis, store) : memorySoftState(),
    link: httpLink,
    tokens: tokensFrom(secret),
    provider: config.oidc && new (await import("./identity-provider.ts")).IdentityProvider(config.oidc),
    storageKey: storageKeyOf(secret),
    policy: config,
  });
  watchMetadata(service);
  const app = createServer();
  serveRpc(app, metadataApi, service.handlers);
  await app.listen(config.listen);
  service.start();
  await startHeartbeat(metadataAt([config.url]).as(config), config, () => ({}));
}
