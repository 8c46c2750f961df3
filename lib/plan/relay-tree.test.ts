import fc from "fast-check";
import { expect, test } from "vitest";
import { fanOut, RelayTree } from "./relay-tree.ts";

const workers = (count) => [...Array(count).keys()];

/** How many fetch from each worker, and from the origin. */
function loadsOf(routes) {
  const loads = new Map();
  for (const [source = "origin"] of routes) loads.set(source, (loads.get(source) ?? 0) + 1);
  return loads;
}

test("500 workers are five steps from the origin, and neither it nor any of them serves more than four", () => {
  const tree = new RelayTree(() => false);
  const routes = workers(500).map((worker) => tree.relaysOf(worker));
  expect(loadsOf(routes).get("origin")).toBe(4);
  expect(Math.max(...loadsOf(routes).values())).toBe(4);
  expect(Math.max(...routes.map((relays) => relays.length + 1))).toBe(5);
  expect(workers(500).map((worker) => tree.relaysOf(worker))).toEqual(routes);
  expect(routes.slice(0, 2)).toEqual([[], []]);
});

test("workers that replace lost ones mend the tree, and no two ever wait for each other", () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(499), { minLength: 1, maxLength: 200 }), (losses) => {
      const gone = new Set();
      const tree = new RelayTree((worker) => gone.has(worker));
      const all = workers(500 + losses.length);
      const given = all.map((worker) => {
        if (worker >= 500) gone.add(losses[worker - 500]);
        const relays = tree.relaysOf(worker);
        expect(relays.filter((relay) => gone.has(relay))).toEqual([]);
        return relays;
      });
      const live = all.filter((worker) => !gone.has(worker));
      const routes = new Map(live.map((worker) => [worker, tree.relaysOf(worker)]));
      expect(Math.max(...loadsOf(routes.values()).values())).toBe(fanOut);
      const isAbove = (relay, worker) => gone.has(relay) || routes.get(relay).length < routes.get(worker).length;
      expect(live.filter((worker) => !given[worker].every((relay) => isAbove(relay, worker)))).toEqual([]);
    }),
    { seed: 4, numRuns: 10 },
  );
});
