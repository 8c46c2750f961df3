// The program of every process of a local cluster. Its supervisor sends the role and the configuration.
import { useTls } from "#lib/http/tls.ts";
import { log } from "#lib/telemetry/log.ts";
import { logDeaths } from "#lib/telemetry/process.ts";
import { serveTelemetry } from "#lib/telemetry/server.ts";
import { services } from "../services.ts";
import type { ProcessPlan } from "./layout.ts";

logDeaths();
// An exit would wait for the kernel's running query.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.once("message", async ({ role, config, metrics }: ProcessPlan) => {
  let isReady = false;
  if (config.tls) useTls(config.tls);
  await serveTelemetry(metrics, () => isReady);
  await (await services[role]()).start(config as never);
  isReady = true;
  log.info({ member: config.name, url: config.url }, "ready");
  process.send?.("ready");
});
// Only a listener keeps the channel, and so the process, open.
process.on("message", () => undefined);
