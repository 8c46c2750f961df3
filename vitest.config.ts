import { defineConfig } from "vitest/config";

const limits = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      { test: { ...limits, name: "main", include: ["{lib,services,cli,bench,test}/**/*.test.ts"] } },
      { test: { ...limits, name: "formats", include: ["e2e/formats/*.test.ts"] } },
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
