// The guides' commands, as they stand there, print what the guides say.
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { start } from "#lib/volume/testing/processes.ts";
import { blockIn } from "#test/testing/manual.ts";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";
import { program } from "./testing/places.ts";

const cluster = sharedCluster();

test.each([
  ["from-usql.md", false],
  ["from-spark.md", false],
  ["testing-scripts.md", true],
  ["schedulers.md", true],
])("%s", async (page, hasServer) => {
  const server = hasServer && {
    ORRERY_SERVER: cluster.server,
    ORRERY_TOKEN: (await newTenant(cluster, "writer")).token,
  };
  const env = { PATH: `${dirname(program)}:${process.env.PATH}`, ...server };
  const { stdout, stderr, status } = await start("sh", ["-ec", blockIn(page, "sh")], { cwd: temporaryFolder(), env })
    .ended;
  expect([status, stdout.replaceAll("\r", "")], stderr).toEqual([0, blockIn(page, "text")]);
});
