import { expect, test } from "vitest";
import { Obstacles } from "./obstacles.ts";

const up = { containerStatuses: [{ restartCount: 0, state: { running: {} } }] };
const container = (state, lastState?) => ({
  containerStatuses: [{ restartCount: lastState ? 3 : 0, state, lastState }],
});
const waiting = { reason: "StartingPods", since: 0, until: 1 };

/** Of a job that was already waiting when this operator began. A role whose status is null has no pod. */
function obstacle(statuses = {}, { demand = {}, silentMs = 0, refusal = undefined } = {}) {
  const pods = Object.entries({ "job-manager": up, compiler: up, vertex: up, ...statuses })
    .filter(([, status]) => status)
    .map(([name, status]) => ({
      metadata: { name, namespace: "n", labels: { "app.kubernetes.io/component": name } },
      spec: { containers: [{ image: "mine:1" }] },
      status,
    }));
  const muster = { podsOf: () => pods, memoryOf: () => ({ reportedAt: Date.now() - silentMs }) };
  const crews = { muster, refusals: new Map([["a", refusal]]) };
  const obstacles = new Obstacles({ demands: new Map([["j", demand]]) }, { obstacleOf: () => undefined }, crews);
  return obstacles.of({ id: "j", vc: "a", dedicated: true, epoch: 1, waiting });
}

test("a wait that ended while the operator was away is over, however late that is noticed", () => {
  expect(obstacle()).toBeUndefined();
});

test("a job that is running vertices does not wait for its compiler", () => {
  expect(obstacle({ compiler: {} }, { demand: { running: 1, wanted: 4 } })).toBeUndefined();
});

test.each([
  ["StartingPods", "starting", { vertex: {} }, {}],
  ["StartingPods", "starting", {}, { demand: { running: 0, wanted: 1 } }],
  ["JobManagerSilent", "does not answer", {}, { silentMs: 6000 }],
  ["ImagePullFailed", "mine:1", { vertex: container({ waiting: { reason: "ImagePullBackOff" } }) }, {}],
  ["Unschedulable", "cpu", { vertex: { conditions: [{ type: "PodScheduled", status: "False", message: "cpu" }] } }, {}],
  [
    "PodCrashing",
    "137 (OOMKilled)",
    {
      compiler: container(
        { running: { startedAt: new Date().toISOString() } },
        { terminated: { exitCode: 137, reason: "OOMKilled" } },
      ),
    },
    {},
  ],
  ["PodRefused", "no", { vertex: null }, { refusal: { reason: "PodRefused", message: "no" } }],
])("it says %s: %s", (reason, words, statuses, others) => {
  expect(obstacle(statuses, others)).toEqual({ reason, message: expect.stringContaining(words) });
});
