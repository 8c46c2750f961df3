// From a connection's reference to its credentials, and keeping those out of messages.
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { reasonOf } from "../errors/system.ts";
import { type Connection, type OpenConnection, secretKeys } from "./connection.ts";

/** Throws the reason why there is none. */
export type SecretReader = (name: string) => Promise<Readonly<Record<string, string | undefined>>>;

/** Without Kubernetes, a secret is a file of KEY=VALUE lines, or `env` for the process's own variables. */
export function secretFiles(folder: string): SecretReader {
  return async (name) => {
    if (name === "env") return process.env;
    const text = await readFile(resolve(folder, name), "utf8").catch((error) =>
      Promise.reject(new Error(reasonOf(error))),
    );
    // Trimming also drops a byte order mark.
    return parseEnv(text.trim()) as Record<string, string>;
  };
}

/** A secret that is missing fails only the jobs that need it. */
export function opened(
  connections: readonly Connection[],
  tenant: string,
  read: SecretReader,
): Promise<OpenConnection[]> {
  const open = async (connection: Connection): Promise<OpenConnection> => {
    const { secret } = connection;
    const bare = { ...connection, tenant, secrets: {} };
    if (secret === undefined) return bare;
    try {
      const values = await read(secret);
      const found = secretKeys.flatMap((key) => (values[key] ? [[key, values[key].replace(/\r?\n$/, "")]] : []));
      if (found.length > 0) return { ...bare, secrets: Object.fromEntries(found) };
      return { ...bare, problem: `finds none of ${secretKeys.join(", ")} in its secret ${secret}` };
    } catch (error) {
      return { ...bare, problem: `cannot read its secret ${secret}: ${(error as Error).message}` };
    }
  };
  return Promise.all(connections.map(open));
}

/** Servers quote what they were sent. */
export function redacted(text: string, { secrets }: Pick<OpenConnection, "secrets">): string {
  const { HADOOP_USER_NAME, PGUSER, CA_CERT, ...hidden } = secrets;
  return Object.values(hidden)
    .flatMap((value) => (value ? [value, encodeURIComponent(value)] : []))
    .reduce((rest, value) => rest.replaceAll(value, "[hidden]"), text)
    .slice(0, 600);
}
