import { expect, onTestFinished, test } from "vitest";
import { workerApi } from "#lib/cluster/worker-api.ts";
import { createServer, serveRpc } from "#lib/http/server.ts";
import { RunningAttempt } from "../running-attempt.ts";
import { planOf, success } from "../testing/shapes.ts";
import { ClusterLauncher } from "./cluster-launcher.ts";
import { ReadHistory } from "./locality.ts";
import { Roster } from "./roster.ts";

/** Two workers, each on a host of its own name, and a file whose first half lies on `b` and its second on `a`. */
async function setUp() {
  const [calls, servers, members] = [[], {}, []];
  for (const name of ["a", "b"]) {
    const app = createServer();
    serveRpc(app, workerApi, {
      load: async () => calls.push(`load ${name}`) && {},
      run: async ({ task }) => calls.push(`run ${task.vertex} ${name}`) && { share: 1, result: success(task) },
      drop: async ({ release }) => calls.push(`release ${release}`) && {},
    });
    const url = await app.listen({ host: "127.0.0.1", port: 0 });
    onTestFinished(() => app.close());
    servers[name] = app;
    members.push({ role: "vertex", name, host: name, url, incarnation: "1", slots: 2 });
  }
  const roster = new Roster();
  roster.update(members);
  const pieces = ["b", "a"].map((host) => ({ extent: host, start: 0, length: 50, replicas: [{ host }] }));
  const plan = planOf({ vertices: 2 });
  const files = [{ path: "/f", version: "f", size: 100, virtualValues: [] }];
  const scan = { format: { kind: "parquet", internal: false }, fields: [], virtualFields: [], files, columns: [] };
  plan.stages[0].inputs.push({ kind: "files", name: "in", scan });
  const job = {
    id: "job",
    tokens: { vertex: "token" },
    manager: { roster, history: new ReadHistory() },
    asVertex: { open: async () => [pieces] },
    ended: new AbortController().signal,
  };
  const launcher = new ClusterLauncher(job, { epoch: 1, serial: 0, statement: 0, plan, keepsResults: false });
  const run = (vertex, wishes = {}) => {
    const task = { attempt: launcher.nextAttempt, stage: 0, vertex, producers: [[]] };
    return launcher.run(task, new RunningAttempt(task.attempt, { placed() {} }), {
      near: [],
      avoid: [],
      spare: false,
      ...wishes,
    });
  };
  return { calls, servers, members, roster, launcher, run };
}

test("a split goes to the worker that read it last, else to a host with a replica, and each gets the plan once", async () => {
  const { calls, run } = await setUp();
  await run(0);
  await run(1, { avoid: ["a (1)"] });
  await run(1);
  await run(1, { near: ["a (1)"] });
  expect(calls).toEqual(["load b", "run 0 b", "run 1 b", "run 1 b", "load a", "run 1 a"]);
});

test("a worker that refuses calls is passed over at no cost to the vertex, though its heartbeat is still listed", async () => {
  const { calls, servers, members, roster, run } = await setUp();
  await servers.b.close();
  expect(await run(0)).toMatchObject({ kind: "abandoned", cause: "unstarted" });
  roster.update(members);
  expect([(await run(0)).kind, calls]).toEqual(["succeeded", ["load a", "run 0 a"]]);
});

test("once there is a checkpoint, output is released only with the next one that knows of it", async () => {
  const { calls, launcher, run } = await setUp();
  for (const _ of [0, 1]) await run(0);
  launcher.holdReleases();
  launcher.release(0);
  const onSaved = launcher.holdReleases();
  launcher.release(1);
  onSaved();
  await expect.poll(() => calls.slice(3), { timeout: 10_000 }).toEqual(["release 0"]);
});
