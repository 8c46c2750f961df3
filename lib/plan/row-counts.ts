// What a job's run teaches the planning of its next.
import * as z from "zod/mini";
import type { JobPlan } from "./job-plan.ts";
import type { StageReport } from "./report.ts";

/** By the name of a part of the plan: the rows that it gave, and the bytes of the files under it. */
export const rowCountsSchema = z.record(
  z.string().check(z.maxLength(64)),
  z.object({ rows: z.number(), bytes: z.number() }),
);
export type RowCounts = z.infer<typeof rowCountsSchema>;

export function rowCountsOf({ stages }: JobPlan, reports: readonly StageReport[], statement: number): RowCounts {
  return Object.fromEntries(
    stages.flatMap(({ counts }, at) => {
      const rows = reports[at]?.rowsOut;
      return counts && rows !== undefined ? [[`${statement} ${counts.name}`, { rows, bytes: counts.bytes }]] : [];
    }),
  );
}

export function ofStatement(counts: RowCounts, statement: number): RowCounts {
  const prefix = `${statement} `;
  return Object.fromEntries(
    Object.entries(counts).flatMap(([name, count]) =>
      name.startsWith(prefix) ? [[name.slice(prefix.length), count]] : [],
    ),
  );
}
