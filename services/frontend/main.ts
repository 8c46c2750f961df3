// The cluster's only door. It holds no secret of the cluster's and no state.
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { expectBulkBytes } from "#lib/http/bulk.ts";
import { createFrontend } from "./server.ts";

export type FrontendConfig = ServiceConfig;

export async function start(config: FrontendConfig): Promise<void> {
  expectBulkBytes();
  const endpoint = metadataAt(config.metadata);
  await (await createFrontend(endpoint)).listen(config.listen);
  await startHeartbeat(endpoint.as({ token: config.token }), config, () => ({}));
}
