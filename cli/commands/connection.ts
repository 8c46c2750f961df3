import { resolve } from "node:path";
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { type Connection, connectionSchema, withConnections } from "#lib/connectors/connection.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { readConnections, writeConnections } from "../embedded/connections.ts";
import { volumeAt } from "../embedded/root.ts";
import { confirm, type ReportFlags, show } from "../output/report.ts";
import { openClient, placeOf } from "../place.ts";

async function change(flags: ReportFlags, putConnections: Connection[], dropConnections: string[]): Promise<void> {
  const place = placeOf(flags);
  if (place.kind === "folder") {
    const { root } = volumeAt(place.root);
    return writeConnections(root, withConnections(readConnections(root), putConnections, dropConnections));
  }
  const client = await openClient(flags, "connection");
  await client.vcs.set((await client.identify()).vc ?? "", {}, { putConnections, dropConnections });
}

export async function set(name: string, url: string, flags: ReportFlags & Partial<Connection>): Promise<void> {
  // A Secret's name has no slash.
  const isFile = flags.secret !== "env" && (placeOf(flags).kind === "folder" || flags.secret?.includes("/"));
  const secret = flags.secret && isFile ? resolve(flags.secret) : flags.secret;
  const { data, error } = z.safeParse(
    connectionSchema,
    { ...flags, name, url, secret },
    { error: english().localeError },
  );
  if (!data) throw badUsage(`the connection's ${error.issues[0]?.path[0]?.toString()}: ${error.issues[0]?.message}`);
  await change(flags, [data], []);
  await confirm(flags, data, `set the connection ${name}`);
}

export async function remove(name: string, flags: ReportFlags): Promise<void> {
  await change(flags, [], [name]);
  await confirm(flags, { name }, `removed the connection ${name}`);
}

async function connectionsIn(flags: ReportFlags): Promise<Connection[]> {
  const place = placeOf(flags);
  if (place.kind === "folder") return readConnections(volumeAt(place.root).root);
  const client = await openClient(flags, "connection");
  const [{ vc }, all] = await Promise.all([client.identify(), client.vcs.list()]);
  return all.find(({ name }) => name === vc)?.settings?.connections ?? [];
}

export async function list(flags: ReportFlags): Promise<void> {
  const connections = await connectionsIn(flags);
  await show(flags, connections, () => [
    ["NAME", "URL", "ACCESS", "ENDPOINT", "SECRET", "HOSTS"],
    ...connections.map(({ name, url, readOnly, endpoint, secret, instanceCredentials, hosts }) => [
      ...[name, url, readOnly ? "read" : "read, write", endpoint ?? "-"],
      ...[instanceCredentials ? "(the instance's)" : (secret ?? "-"), hosts?.join(",")],
    ]),
  ]);
}
