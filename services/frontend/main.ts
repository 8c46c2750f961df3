// The cluster's only door. It holds no key and no state.
import { mkdirSync } from "node:fs";
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { expectBulkBytes } from "#lib/http/bulk.ts";
import { type PostgresConfig, PostgresServer } from "./postgres/server.ts";
import type { Parse } from "./postgres/session.ts";
import { createFrontend } from "./server.ts";

export interface FrontendConfig extends ServiceConfig {
  readonly postgres: PostgresConfig;
  readonly hasSignIn?: boolean;
}

/** `parse` is the compiler's, which splits a query into statements and tells what they set. */
export async function start(config: FrontendConfig, parse: Parse): Promise<void> {
  expectBulkBytes();
  const endpoint = metadataAt(config.metadata);
  await (await createFrontend(endpoint, config.token, config.hasSignIn ?? false)).listen(config.listen);
  mkdirSync(config.dir, { recursive: true });
  await new PostgresServer(config.postgres, endpoint, parse, config.dir).listen();
  await startHeartbeat(endpoint.as({ token: config.token }), config, () => ({}));
}
