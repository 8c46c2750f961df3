import type { Kernel } from "#lib/kernel/kernel.ts";
import type { VertexMetrics } from "#lib/plan/attempt.ts";
import type { Step } from "#lib/plan/job-plan.ts";
import { isLopsided, leastSkewedRows } from "#lib/plan/skew.ts";
import { findShuffleFiles, readShuffleSql } from "./shuffle.ts";

const sampledRows = 10_000;
/** Of a larger partition, only the start is read. */
const readRows = 500_000;
const shownLength = 100;

interface Written {
  readonly folder: string;
  readonly rows: number;
  readonly partitionBytes: readonly number[];
  readonly vertices: number;
}

/** The commonest key in a sample of the largest partition. It costs nothing unless the shuffle is lopsided. */
export async function findHeavyKey(
  kernel: Kernel,
  { into, columns }: Step,
  { folder, rows, partitionBytes, vertices }: Written,
): Promise<VertexMetrics["heavyKey"]> {
  const keys = (into.kind === "shuffle" && into.keys?.map(({ sql }) => sql)) || [];
  if (keys.length === 0 || keys.includes(undefined)) return undefined;
  if (rows * vertices < leastSkewedRows || !isLopsided(partitionBytes)) return undefined;
  const start = partitionBytes.indexOf(partitionBytes.reduce((most, bytes) => Math.max(most, bytes)));
  const files = findShuffleFiles(folder, { start, end: start + 1 }) ?? [];
  const partition = readShuffleSql(files, columns);
  const items = keys.map((sql, at) => `${sql} AS k${at}`).join(", ");
  const shown = keys.map((_, at) => `left(CAST(k${at} AS VARCHAR), ${shownLength})`).join(", ");
  // One query, whose failure leaves the job as it is.
  const found = await kernel
    .query(
      `SELECT CAST(round(n / sum(n) OVER () * (SELECT count(*) FROM (${partition}))) AS DOUBLE), ${shown}
       FROM (SELECT count(*) AS n, * FROM (
         FROM (SELECT ${items} FROM (${partition}) LIMIT ${readRows}) USING SAMPLE reservoir(${sampledRows} ROWS) REPEATABLE (1)
       ) GROUP BY ALL) ORDER BY n DESC LIMIT 1`,
    )
    .catch(() => undefined);
  const [count, ...values] = found?.rows[0] ?? [];
  return (
    found?.rows[0] && { rows: Number(count), values: values.map((value) => (value === null ? null : String(value))) }
  );
}
