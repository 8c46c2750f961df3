// A named way to a system outside Orrery. It says where its credentials are, and never holds them.

import * as z from "zod/mini";
import { field } from "../cluster/described.ts";
import { noConnection } from "../errors/codes/connectors.ts";
import { pathOf } from "./paths.ts";

const text = z.string().check(z.minLength(1), z.maxLength(1024));
const hostPattern = /^(?:(?:\*\.)?[\w.-]+|\[[\da-f:]+\]|[\da-f.:]+\/\d{1,3})(?::\d{1,5})?$/i;

export const connectionSchema = z.object({
  name: z
    .string()
    .check(z.regex(/^[a-z][a-z0-9_]*$/, "use lower-case letters, digits and underscores"), z.maxLength(63)),
  url: text.check(
    z.describe(
      "s3://BUCKET[/PREFIX], hdfs://NAMENODE[/FOLDER], postgres://HOST[:PORT]/DATABASE or thrift://HOST[:PORT].",
    ),
  ),
  endpoint: field(text, "The HTTP URL of an S3 server other than AWS, or of WebHDFS. Commas separate name nodes."),
  region: field(z.string().check(z.regex(/^[\w-]+$/), z.maxLength(64)), "Of the bucket. Unset, us-east-1."),
  secret: field(text, "The Secret with its credentials, in the virtual cluster's namespace."),
  hosts: field(
    z
      .array(text.check(z.regex(hostPattern, "give HOST, *.DOMAIN or a CIDR, with or without :PORT")))
      .check(z.maxLength(256)),
    "What it may reach besides its own server, such as data nodes: HOST, *.DOMAIN or a CIDR, with or without :PORT.",
  ),
  readOnly: field(z.boolean(), "Nothing is written through it."),
  instanceCredentials: field(z.boolean(), "Asks the cloud's metadata service for S3's credentials."),
});
export type Connection = z.infer<typeof connectionSchema>;

/** The keys of a Secret that are read. */
export const secretKeys = [
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
  "AWS_SESSION_TOKEN",
  "HADOOP_USER_NAME",
  "HADOOP_DELEGATION_TOKEN",
  "PGUSER",
  "PGPASSWORD",
  "CA_CERT",
] as const;
export type Secrets = Partial<Record<(typeof secretKeys)[number], string>>;

/** With its credentials. It is only ever in memory, and on the way from one service to another. */
export const openConnectionSchema = z.extend(connectionSchema, {
  /** Whose it is. No tenant may find another's bytes in a cache. */
  tenant: z.string(),
  secrets: z.partialRecord(z.enum(secretKeys), z.string()),
  /** Why it cannot be used. */
  problem: z.optional(z.string()),
  /** Of PostgreSQL: what all of a statement's reads see. */
  snapshot: z.optional(z.string()),
});
export type OpenConnection = z.infer<typeof openConnectionSchema>;

const kinds = {
  "s3:": "s3",
  "hdfs:": "hdfs",
  "postgres:": "postgres",
  "postgresql:": "postgres",
  "thrift:": "hive",
} as const;
export type ConnectionKind = (typeof kinds)[keyof typeof kinds];

export function kindOf({ url }: Connection): ConnectionKind | undefined {
  return kinds[url.slice(0, url.indexOf("//")) as keyof typeof kinds];
}

/** The folder that it serves, if it is one for files. */
export function rootOf(connection: Connection): string | undefined {
  return ["s3", "hdfs"].includes(kindOf(connection) ?? "") ? pathOf(connection.url) : undefined;
}

const usualPorts: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "thrift:": 9083 };

export function addressOf({ hostname, port, protocol }: URL): { host: string; port: number } {
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) || (usualPorts[protocol] ?? 5432) };
}

/** Where its requests go. For files, a path follows each. */
export function serversOf(connection: Connection): URL[] {
  const { url, endpoint, region = "us-east-1" } = connection;
  const { host, hostname } = new URL(url);
  const given = endpoint?.split(",").map((each) => each.trim().replace(/\/$/, ""));
  switch (kindOf(connection)) {
    case "s3": {
      const aws = `s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
      // A certificate's wildcard covers no name with a dot.
      const usual = /^[a-z\d-]+$/.test(host) ? `https://${host}.${aws}` : `https://${aws}/${host}`;
      return [new URL(given ? `${given[0]}/${host}` : usual)];
    }
    case "hdfs":
      return (given ?? [`http://${hostname}:9870`]).map((each) => new URL(`${each}/webhdfs/v1`));
    default:
      return [new URL(url)];
  }
}

function problemOf(connection: Connection): string | undefined {
  const { url, endpoint, instanceCredentials } = connection;
  const [kind, endpoints] = [kindOf(connection), endpoint?.split(",").map((each) => each.trim()) ?? []];
  if (!kind || !URL.parse(url)?.hostname)
    return "needs a URL that starts with s3://, hdfs://, postgres:// or thrift://";
  if (endpoints.some((each) => !/^https?:$/.test(URL.parse(each)?.protocol ?? "")))
    return "needs an endpoint that is an HTTP URL";
  const all = [url, ...endpoints].map((each) => new URL(each));
  if (all.some(({ username, password }) => username || password))
    return "has a user in its URL, which belongs in its secret";
  const isKnown = ({ search }: URL): boolean =>
    search === "" || (kind === "postgres" && /^\?sslmode=(?:disable|require|verify-full)$/.test(search));
  if (!all.every(isKnown)) return "has a parameter in its URL other than sslmode=disable, require or verify-full";
  if (kind === "postgres" && new URL(url).pathname.length < 2) return "names no database in its URL";
  if (endpoints.length > (kind === "hdfs" ? 8 : kind === "s3" ? 1 : 0)) return "has more endpoints than its kind takes";
  return instanceCredentials && kind !== "s3" ? "is not for S3, and so takes no instance credentials" : undefined;
}

/** What the schema cannot say. It never quotes a URL, which might hold a password. */
export function problemAmong(connections: readonly Connection[]): string | undefined {
  for (const [at, connection] of connections.entries()) {
    const { name } = connection;
    const problem = problemOf(connection);
    if (problem) return `the connection "${name}" ${problem}`;
    const root = rootOf(connection);
    const twin = connections.slice(0, at).find((other) => other.name === name || (root && rootOf(other) === root));
    if (twin)
      return `the connections "${twin.name}" and "${name}" have the same ${twin.name === name ? "name" : "URL"}`;
  }
  return undefined;
}

/** Replaces those of the same name. */
export function withConnections(
  before: readonly Connection[],
  added: readonly Connection[],
  removed: readonly string[],
): Connection[] {
  const unknown = removed.find((name) => !before.some((each) => each.name === name));
  if (unknown !== undefined) throw noConnection(`named "${unknown}"`);
  return [
    ...before.filter(({ name }) => !removed.includes(name) && !added.some((each) => each.name === name)),
    ...added,
  ];
}
