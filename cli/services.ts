import type { ServiceRole } from "#lib/cluster/members.ts";
import type { Parse } from "#services/frontend/postgres/session.ts";

/** Each role's code, which is run only by the process that has the role. */
export const services: Record<ServiceRole, () => Promise<{ start(config: never): Promise<void> }>> = {
  metadata: () => import("#services/metadata/main.ts"),
  "extent-node": () => import("#services/extent-node/main.ts"),
  async compiler() {
    const { start } = await import("#services/compiler/main.ts");
    return { start: (config) => start(config, async () => (await import("./row-runtime.ts")).rowRuntime) };
  },
  "job-manager": () => import("#services/job-manager/main.ts"),
  vertex: () => import("#services/vertex/main.ts"),
  async frontend() {
    const { start } = await import("#services/frontend/main.ts");
    const parse: Parse = async (source) => (await import("#services/compiler/compile.ts")).parseJobs(source, "sql");
    return { start: (config) => start(config, parse) };
  },
  scheduler: () => import("#services/scheduler/main.ts"),
};
