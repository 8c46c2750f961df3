import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const limits = { testTimeout: 120_000, hookTimeout: 120_000 };

/** Vitest begins with the largest files. These are short and take the longest, so one would be left to run alone. */
const longest = /test\/(?:cluster\/(?:chaos|sql)|sql\/scripts)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rankOf = ({ moduleId }: TestSpecification): number => (longest.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}

export default defineConfig({
  test: {
    maxWorkers: "100%",
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...limits, name: "main", include: ["{lib,services,cli,bench,test}/**/*.test.ts"] } },
      { test: { ...limits, name: "formats", include: ["e2e/formats/*.test.ts"] } },
      { test: { ...limits, name: "tpcds", include: ["e2e/tpcds/*.test.ts"] } },
      { test: { ...limits, name: "spark", include: ["e2e/spark/*.test.ts"], hookTimeout: 600_000 } },
      { test: { ...limits, name: "console", include: ["e2e/console/*.test.ts"] } },
      { test: { ...limits, name: "jdbc", include: ["e2e/jdbc/*.test.ts"] } },
      { test: { ...limits, name: "stack", include: ["e2e/stack/*.test.ts"], hookTimeout: 600_000 } },
      { test: { ...limits, name: "changing", include: ["e2e/changing/*.test.ts"], testTimeout: 300_000 } },
      { test: { ...limits, name: "store", include: ["e2e/store/*.test.ts"] } },
      { test: { ...limits, name: "soak", include: ["e2e/soak/*.test.ts"] } },
      {
        test: {
          name: "kubernetes",
          include: ["e2e/kubernetes/*.test.ts"],
          globalSetup: "e2e/kubernetes/testing/global-setup.ts",
          setupFiles: "e2e/kubernetes/testing/on-failure.ts",
          // They share one cluster.
          fileParallelism: false,
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
