// A limit straight over Parquet needs only the first row groups. A cluster would fetch all the others too.
import { present } from "#lib/errors/assert.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { rewriteNodes } from "../plan/program.ts";
import type { Pass, PassContext } from "./pass.ts";
import { narrowed, rowGroupsOf } from "./row-groups.ts";

const scanUnder = (plan: Plan): Scan | undefined =>
  plan.kind === "compute" ? scanUnder(plan.input) : plan.kind === "scan" ? plan : undefined;

const withScan = (plan: Plan, scan: Scan): Plan =>
  plan.kind === "compute" ? { ...plan, input: withScan(plan.input, scan) } : scan;

async function firstRows(scan: Scan, wanted: number, context: PassContext): Promise<Scan> {
  const { files } = scan.source;
  const kept: ScanFile[] = [];
  let missing = wanted;
  for (const [at, groups] of (await rowGroupsOf(files, scan, context)).entries()) {
    if (missing <= 0) break;
    if (!groups) return scan;
    const isNeeded = ({ rows }: { rows: number }): boolean => {
      missing -= rows;
      return missing + rows > 0;
    };
    const counts: [number, number] = [0, 0];
    const file = narrowed(present(files[at]), groups, isNeeded, counts);
    if (counts[0] > 0) kept.push(counts[0] < counts[1] ? file : present(files[at]));
  }
  if (missing > 0) return scan;
  const prunedFiles = (scan.prunedFiles ?? 0) + files.length - kept.length;
  return { ...scan, source: { ...scan.source, files: kept }, prunedFiles };
}

export const limitScans: Pass = {
  name: "limit-scans",
  run: (program, context) =>
    rewriteNodes(program, (node) => {
      if (node.kind !== "limit" || node.order.length > 0 || !node.count || node.ties) return undefined;
      const scan = scanUnder(node.input);
      if (scan?.source.format.kind !== "parquet" || scan.clustering) return undefined;
      const wanted = Number(node.count + node.offset);
      return async () => ({ ...node, input: withScan(node.input, await firstRows(scan, wanted, context)) });
    }),
};
