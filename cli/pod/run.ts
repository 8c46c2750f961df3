// The life of a pod's process.

import type { ServiceConfig } from "#lib/cluster/members.ts";
import { podPorts } from "#lib/cluster/pod.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { useTls } from "#lib/http/tls.ts";
import { exitAfterQueries } from "#lib/kernel/exit.ts";
import { log } from "#lib/telemetry/log.ts";
import { logDeaths } from "#lib/telemetry/process.ts";
import { serveTelemetry } from "#lib/telemetry/server.ts";
import { serviceConfig } from "./environment.ts";

/** Runs the program that the command line names. Its last words are what `kubectl describe` shows. */
export function runNamed(programs: Readonly<Record<string, () => Promise<void>>>): void {
  logDeaths();
  const name = process.argv[2] ?? "";
  const program = Object.hasOwn(programs, name) && programs[name];
  if (!program) throw badUsage(`a pod cannot run "${name}"`);
  void program();
}

/** The first process of a container is sent only the signals that it handles. */
export function exitOnSigterm(status: number): void {
  process.on("SIGTERM", () => exitAfterQueries(status));
}

export async function serve<Config extends ServiceConfig>(start: (config: Config) => Promise<void>): Promise<void> {
  const config = serviceConfig<Config>();
  let isReady = false;
  if (config.tls) useTls(config.tls);
  await serveTelemetry({ host: config.listen.host, port: podPorts.metrics }, () => isReady);
  await start(config);
  isReady = true;
  log.info({ member: config.name, url: config.url }, "ready");
}
