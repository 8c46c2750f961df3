// The tests of the embedded engine, run against a cluster.
import { describe, vi } from "vitest";
import { layouts, runsAllLayouts, useEngine } from "../testing/engine.ts";
import { mirroredEngine, sharedCluster } from "../testing/tenant.ts";

const cluster = sharedCluster();
useEngine((root) => mirroredEngine(cluster, root));
// A cluster has its own workers and costs, so there this is the same as the default layout.
delete layouts["by cost"];
for (const name of runsAllLayouts ? [] : ["one vertex", "7 partitions"]) delete layouts[name];
vi.stubEnv("SEEDS", process.env.SEEDS ?? "1");

describe("the demo", () => import("../project/demo.test.ts"));
describe("random queries", () => import("../random/random.test.ts"));
describe("the examples", () => import("../project/examples.test.ts"));
if (runsAllLayouts) describe("scripts", () => import("../sql/scripts.test.ts"));
if (runsAllLayouts) describe("indexes", () => import("../structured/indexes.test.ts"));
if (runsAllLayouts) describe("limits", () => import("../sql/limits.test.ts"));
