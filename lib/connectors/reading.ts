// The connections through which a statement's vertices read.
import type { JobPlan } from "../plan/job-plan.ts";
import type { OpenConnection } from "./connection.ts";
import type { Connectors } from "./connectors.ts";
import type { PostgresTable } from "./postgres/share.ts";

export interface Reading {
  readonly connections: OpenConnection[];
  /** Ends the snapshots. */
  release(): void;
}

export function postgresTablesOf({ stages }: JobPlan): PostgresTable[] {
  return stages.flatMap(({ inputs }) =>
    inputs.flatMap((input) =>
      input.kind === "files" && input.scan.format.kind === "postgres" ? input.scan.format : [],
    ),
  );
}

export async function beginReading(
  plan: JobPlan,
  connectors: Connectors,
  signal: AbortSignal | undefined,
): Promise<Reading> {
  const [names, releases] = [plan.connections?.read ?? [], [] as (() => void)[]];
  const reading: Reading = { connections: [], release: () => releases.splice(0).forEach((release) => void release()) };
  try {
    for (const connection of names.length > 0 ? await connectors.all() : []) {
      if (!names.includes(connection.name)) continue;
      const tables = postgresTablesOf(plan).filter((table) => table.connection === connection.name);
      const snapshot =
        tables.length > 0
          ? await (await import("./postgres/read.ts")).holdSnapshot(connection, tables, signal)
          : undefined;
      if (snapshot) releases.push(snapshot.release);
      reading.connections.push({ ...connection, snapshot: snapshot?.id });
    }
    return reading;
  } catch (error) {
    reading.release();
    throw error;
  }
}
