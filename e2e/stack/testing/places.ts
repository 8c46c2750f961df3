// The command line in a plain folder, and in a new virtual cluster.
import { join } from "node:path";
import { writeFiles } from "#lib/volume/testing/folders.ts";
import { shell } from "#test/testing/shell.ts";
import { newTenant } from "#test/testing/tenant.ts";

export const program = join(import.meta.dirname, "../../../bin/orrery");

export function commandsWith(env, placeFlags = []) {
  const commands = shell(program, env, placeFlags);
  const { cwd, ok, orrery } = commands;
  const script = (text: string) => {
    writeFiles(cwd, { "job.usql": text });
    return ["run", "job.usql"];
  };
  return {
    ...commands,
    /** The lines of CSV, without a header. */
    rows: async (sql: string, ...flags) =>
      (await ok(["sql", "--format", "csv", "-c", sql, ...flags])).stdout.split("\n").slice(1, -1),
    trySql: (sql: string, ...flags) => orrery(["sql", "-c", sql, ...flags]),
    run: (text: string, ...flags) => ok([...script(text), ...flags]),
    tryRun: (text: string, ...flags) => orrery([...script(text), ...flags]),
    launchRun: (text: string, ...flags) => commands.launch([...script(text), ...flags]),
    async connect(name: string, { url, secrets = undefined, flags = [] }, ...more) {
      const lines = Object.entries(secrets ?? {}).map(([key, value]) => `${key}='${value}'\n`);
      writeFiles(commands.scratch, { [`${name}.env`]: lines.join("") });
      const secret = secrets ? ["--secret", join(commands.scratch, `${name}.env`)] : [];
      await ok(["connection", "set", name, url, ...secret, ...flags, ...more]);
    },
  };
}

export const inFolder = () => commandsWith({});

/** Only the operator changes connections. */
export async function onCluster(cluster) {
  const tenant = await newTenant(cluster);
  const as = (token: string) =>
    commandsWith({ ORRERY_SERVER: cluster.server, ORRERY_TOKEN: token }, ["--vc", tenant.vc]);
  const operator = as(cluster.token);
  return { ...tenant, ...as(tenant.token), connect: operator.connect, operator, as };
}

export const placesOf = (cluster) => [
  ["in a folder", inFolder],
  ["on a cluster", () => onCluster(cluster)],
];
