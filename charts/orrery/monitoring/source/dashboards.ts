// After a change here, `UPDATE=1 npx vitest run test/monitoring/files` writes ../dashboards/*.json.
import { jobs } from "./jobs.ts";
import { overview } from "./overview.ts";
import { storage } from "./storage.ts";
import { virtualClusters } from "./virtual-clusters.ts";

export const dashboards = { overview, "virtual-clusters": virtualClusters, jobs, storage };
