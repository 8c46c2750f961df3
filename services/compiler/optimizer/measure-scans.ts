import { measureFiles } from "../files/measure.ts";
import { rewriteNodes } from "../plan/program.ts";
import type { Pass } from "./pass.ts";

/** After pruning, so that no file is opened which the job will not read. */
export const measureScans: Pass = {
  name: "measure-scans",
  run: (program, { workspace, signal }) =>
    rewriteNodes(program, (node) => {
      if (node.kind !== "scan") return undefined;
      const { format, fields, files } = node.source;
      return async () => ({ ...node, statistics: await measureFiles(workspace, format, fields, files, signal) });
    }),
};
