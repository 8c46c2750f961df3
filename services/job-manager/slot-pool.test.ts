import { expect, test } from "vitest";
import { SlotPool } from "./slot-pool.ts";

/** A request's job is the first letter of its name. */
function poolOf(workers) {
  const pool = new SlotPool();
  for (const [worker, slots] of Object.entries(workers)) pool.addWorker(worker, slots);
  const requests = new Map();
  const grants = [];
  const dispatch = () => {
    pool.dispatch();
    return grants.splice(0).join(" ");
  };
  return {
    pool,
    dispatch,
    ask(names, { likes, ...wishes } = {}) {
      for (const name of names.split(" ")) {
        const grant = (worker) => grants.push(`${name}@${worker}`);
        const liked = likes ? [{ worker: likes, liking: 1 }] : [];
        requests.set(name, { job: name[0], alone: false, avoid: [], spare: false, likes: liked, grant, ...wishes });
        pool.request(requests.get(name));
      }
    },
    end(name) {
      pool.cancel(requests.get(name));
      return dispatch();
    },
  };
}

test("a free slot goes to the job that holds the fewest, and jobs take turns at a single slot", () => {
  const { ask, dispatch, end } = poolOf({ w: 3 });
  ask("a1 a2 a3 a4 a5");
  expect(dispatch()).toBe("a1@w a2@w a3@w");
  ask("b1 b2 b3");
  expect([end("a1"), end("a2"), end("b1")]).toEqual(["b1@w", "a4@w", "b2@w"]);

  const single = poolOf({ w: 1 });
  single.ask("a1 a2 b1 b2");
  expect([single.dispatch(), single.end("a1"), single.end("b1")]).toEqual(["a1@w", "b1@w", "a2@w"]);
});

test("a worker takes the attempt that likes it, but no attempt waits for the worker that it likes", () => {
  const { ask, dispatch, end } = poolOf({ v: 1, w: 1 });
  ask("a1");
  ask("a2 a3", { likes: "v" });
  expect(dispatch()).toBe("a2@v a1@w");
  expect(end("a1")).toBe("a3@w");
});

test("an avoided worker is used only when there is no other, and never by a duplicate", () => {
  const { pool, ask, dispatch } = poolOf({ v: 1, w: 2 });
  ask("a1 a2", { avoid: ["w"] });
  ask("a3", { avoid: ["w"], spare: true });
  expect(dispatch()).toBe("a1@v");
  pool.removeWorker("v");
  expect(dispatch()).toBe("a2@w");
});

test("a duplicate waits for all other work, and an attempt that runs alone fills its worker", () => {
  const { ask, dispatch, end } = poolOf({ w: 2 });
  ask("a1", { spare: true });
  ask("b1", { alone: true });
  ask("b2");
  expect([dispatch(), end("b1")]).toEqual(["b1@w", "b2@w a1@w"]);
});

test("an idle worker comes before a busy one that is liked", () => {
  const { ask, dispatch } = poolOf({ v: 2, w: 2 });
  ask("a1 a2 a3", { likes: "v" });
  expect(dispatch()).toBe("a1@v a2@w a3@v");
});

test("a brief attempt takes an express slot only where no other is free, and one at a time", () => {
  const { pool, ask, dispatch, end } = poolOf({ v: 1 });
  pool.addWorker("w", 1, true);
  ask("a1 a2 a3");
  expect(dispatch()).toBe("a1@v a2@w");
  ask("b1 c1", { isBrief: true });
  expect([dispatch(), end("b1"), end("c1"), end("a2")]).toEqual(["b1@w", "c1@w", "", "a3@w"]);
});
