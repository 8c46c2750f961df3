// The tests of the embedded engine, run against a cluster.
import { describe, vi } from "vitest";
import { layouts, useEngine } from "../testing/engine.ts";
import { mirroredEngine, sharedCluster } from "../testing/tenant.ts";

const cluster = sharedCluster();
useEngine((root) => mirroredEngine(cluster, root));
// A cluster has its own workers, so these two differ in nothing but width from the two that stay.
delete layouts["one vertex"];
delete layouts["7 partitions"];
vi.stubEnv("SEEDS", process.env.SEEDS ?? "2");

describe("scripts", () => import("../sql/scripts.test.ts"));
describe("the demo", () => import("../project/demo.test.ts"));
describe("random queries", () => import("../random/random.test.ts"));
