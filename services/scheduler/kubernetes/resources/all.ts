import { mirrors } from "./mirror.ts";
import { recurringJobs } from "./recurring-job.ts";
import { scopeJobs } from "./scope-job.ts";
import { virtualClusters } from "./virtual-cluster.ts";

export const resources = [virtualClusters, scopeJobs, recurringJobs, mirrors];
