// The scheduler of `orrery up`. That of Kubernetes starts in kubernetes/main.ts.
import { dirname } from "node:path";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { log } from "#lib/telemetry/log.ts";
import { Ledger } from "./ledger.ts";
import { LocalPlatform } from "./local-platform.ts";
import { Scheduler } from "./scheduler.ts";
import { serve } from "./serve.ts";

export async function start(config: ServiceConfig): Promise<void> {
  const endpoint = metadataAt(config.metadata);
  const metadata = endpoint.as({ token: config.token });
  const ledger = new Ledger(metadata);
  const scheduler = new Scheduler(ledger, new LocalPlatform(ledger, metadata, dirname(config.dir)), metadata);
  // A cluster whose metadata has halted must still start, so that it can be recovered.
  ledger
    .follow()
    .then(() => serve(scheduler, endpoint, config))
    .catch((error: Error) => {
      log.fatal(error.message);
      process.exit(1);
    });
}
