// A transaction on a connection's PostgreSQL.
import pg from "pg";
import { badConnection } from "../../errors/codes/connectors.ts";
import { addressOf, type OpenConnection } from "../connection.ts";
import { Refusal, retrying, type Task } from "../retry.ts";

/** How values are spelled must not depend on the server, and a snapshot is held for as long as its job runs. */
const settings = Object.entries({
  ...{
    client_encoding: "UTF8",
    TimeZone: "UTC",
    DateStyle: "ISO, YMD",
    IntervalStyle: "postgres",
    bytea_output: "hex",
  },
  ...{ extra_float_digits: "3", lock_timeout: "60s", idle_in_transaction_session_timeout: "0" },
})
  .map(([name, value]) => `SET LOCAL ${name} = '${value}'`)
  .join("; ");

/** A lost connection, a server that is full, starting or stopping, and a deadlock. */
const passingStates = /^(?:08|53300|57P0[1-3]|40)/;

export function classified(error: unknown): unknown {
  if (error instanceof pg.DatabaseError && !passingStates.test(error.code ?? ""))
    return new Refusal(error.code ?? "", [error.message, error.detail].filter(Boolean).join(": "));
  const { message } = error as Error;
  if (/does not support SSL/.test(message))
    return new Refusal("no TLS", "add ?sslmode=disable to its URL to do without");
  return /^SASL/.test(message) ? new Refusal("no password", "its secret needs PGPASSWORD") : error;
}

function clientFor(connection: OpenConnection): pg.Client {
  const { name, secrets } = connection;
  const url = new URL(connection.url);
  const { host, port } = addressOf(url);
  if (!secrets.PGUSER) throw badConnection(name, "needs PGUSER in its secret");
  const mode =
    url.searchParams.get("sslmode") ?? (/^(?:localhost|127(?:\.\d+){3}|::1)$/.test(host) ? "disable" : "verify-full");
  return new pg.Client({
    ...{ host, port, user: secrets.PGUSER, database: decodeURIComponent(url.pathname.slice(1)) },
    // As a function, so that the driver looks for none among this process's variables and files.
    password: () => secrets.PGPASSWORD ?? "",
    ssl: mode !== "disable" && { host, ca: secrets.CA_CERT, rejectUnauthorized: mode === "verify-full" },
    ...{
      application_name: "orrery",
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
    },
  });
}

export function hangUp(client: pg.Client): void {
  client.connection.stream.destroy();
}

/** One try. On success the transaction is left open, until its caller hangs up or the task is cancelled. */
export async function begin<T>(
  task: Task,
  mode: string,
  work: (client: pg.Client) => Promise<T>,
): Promise<[T, pg.Client]> {
  const client = clientFor(task.connection);
  const stop = (): void => hangUp(client);
  task.signal?.throwIfAborted();
  task.signal?.addEventListener("abort", stop);
  // Each query reports its own failure.
  client.on("error", () => undefined).on("end", () => task.signal?.removeEventListener("abort", stop));
  try {
    await client.connect();
    await client.query(`BEGIN ${mode}; ${settings}`);
    return [await work(client), client];
  } catch (error) {
    stop();
    throw classified(error);
  }
}

export const atOneMoment = "ISOLATION LEVEL REPEATABLE READ READ ONLY";

/** `work` is repeated after a failure that may pass. */
export function reading<T>(task: Task, work: (client: pg.Client) => Promise<T>): Promise<T> {
  return retrying(task, async () => {
    const [result, client] = await begin(task, atOneMoment, work);
    await client.query("COMMIT").finally(() => client.end());
    return result;
  });
}
