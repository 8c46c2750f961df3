import { typicalWidth } from "#lib/types/forms.ts";
import type { Scan } from "../plan/plan.ts";

/** Roughly how much of those bytes a vertex fetches, where the format lets it leave out columns. */
export function shareRead({ source: { format, fields }, reads }: Scan): number {
  if (format.kind !== "parquet" && format.kind !== "orc") return 1;
  const widthOf = (some: typeof fields): number => some.reduce((sum, { type }) => sum + typicalWidth(type), 1);
  return Math.min(1, widthOf(reads.flatMap(({ field }) => fields[field] ?? [])) / widthOf(fields));
}
