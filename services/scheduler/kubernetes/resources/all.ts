import { scopeJobs } from "./scope-job.ts";
import { virtualClusters } from "./virtual-cluster.ts";

export const resources = [virtualClusters, scopeJobs];
