// The program of every process of a local cluster. Its supervisor names the role and sends the configuration.
import type { ServiceRole } from "#lib/cluster/members.ts";
import { OrreryError } from "#lib/errors/error.ts";

const services: Record<ServiceRole, () => Promise<{ start(config: never): Promise<void> }>> = {
  metadata: () => import("#services/metadata/main.ts"),
  "extent-node": () => import("#services/extent-node/main.ts"),
  compiler: () => import("#services/compiler/main.ts"),
  "job-manager": () => import("#services/job-manager/main.ts"),
  vertex: () => import("#services/vertex/main.ts"),
  frontend: () => import("#services/frontend/main.ts"),
};

const writeLine = console.error;
console.error = (...parts: unknown[]): void => writeLine(new Date().toISOString(), ...parts);

function die(error: unknown): void {
  if (!(error instanceof OrreryError)) console.error(error);
  console.error((error as Error).message);
  process.exit(1);
}

// A full disk must not end a service that only wanted to log.
process.stderr.on("error", () => undefined);
process.on("uncaughtException", die);
// An exit would wait for the kernel's running query.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.once("message", async (config) => {
  await (await services[process.argv[2] as ServiceRole]()).start(config as never);
  process.send?.("ready");
});
// Only a listener keeps the channel, and so the process, open.
process.on("message", () => undefined);
