// The scheduler's door, the same on every platform.

import QuickLru from "quick-lru";
import { userRoles } from "#lib/cluster/access.ts";
import type { Crew } from "#lib/cluster/crew.ts";
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import type { MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { schedulerApi } from "#lib/cluster/scheduler-api.ts";
import { opened } from "#lib/connectors/secrets.ts";
import { forbidden } from "#lib/errors/codes/cluster.ts";
import { createServer, type RpcCall, serveRpc } from "#lib/http/server.ts";
import { watchLoad } from "./load.ts";
import { measure } from "./metrics.ts";
import type { Scheduler } from "./scheduler.ts";

/** Starts scheduling, and makes itself known. The ledger must be loaded. */
export async function serve(scheduler: Scheduler, metadata: MetadataEndpoint, config: ServiceConfig): Promise<void> {
  const { platform } = scheduler;
  // What a service's token stands for never changes.
  const managers = new QuickLru<string, { crew: Crew | undefined }>({ maxSize: 20_000 });
  const crewOf = async ({ token }: RpcCall): Promise<Crew | undefined> => {
    if (!managers.has(token)) {
      const { service, crew } = await metadata.as({ token }).identify({});
      if (service !== "job-manager") throw forbidden("ask for tokens");
      managers.set(token, { crew });
    }
    return managers.get(token)?.crew;
  };
  const checkOperator = async ({ token }: RpcCall): Promise<void> => {
    const { role } = await metadata.as({ token }).identify({});
    if (role !== "operator") throw forbidden("operate the cluster: that takes the operator's token");
  };

  const loadOf = watchLoad(scheduler);
  const app = createServer();
  serveRpc(app, schedulerApi, {
    exchange: async (report, call) => scheduler.exchange(await crewOf(call), report),
    async createVc(edit, call) {
      await checkOperator(call);
      await platform.createVc(edit);
      return {};
    },
    async editVc(edit, call) {
      await checkOperator(call);
      return platform.editVc(edit);
    },
    async showLoad(_, { token, vc }) {
      const visible = await metadata.as({ token, vc }).listVcs({});
      return loadOf(visible.map(({ name }) => name));
    },
    async openConnections(served, { token }) {
      const [{ service = "", crew }, { role, vc }] = await Promise.all([
        metadata.as({ token }).identify({}),
        metadata.as(served).identify({}),
      ]);
      // User code can have a vertex's tokens, and those of its author.
      const mayAsk =
        ["compiler", "job-manager", "frontend"].includes(service) && role !== "vertex" && role !== "results";
      if (!mayAsk || !vc || (crew?.vc ?? vc) !== vc) throw forbidden("open connections");
      const [found] = (await metadata.as(config).listVcs({})).filter(({ name }) => name === vc);
      return opened(found?.settings?.connections ?? [], vc, platform.secretsOf(vc));
    },
    async showRecurringJob({ namespace, name }, call) {
      const { role, vc } = await metadata.as({ token: call.token, vc: call.vc }).identify({});
      if (!vc || ![...userRoles, "operator"].includes(role)) throw forbidden("see a RecurringJob");
      return platform.recurrenceOf(vc, namespace, name);
    },
  });
  await app.listen(config.listen);
  measure(scheduler);
  scheduler.start();
  await startHeartbeat(metadata.as({ token: config.token }), config, () => ({}));
}
