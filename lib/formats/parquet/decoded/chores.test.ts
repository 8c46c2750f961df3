import { once } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Chores } from "./chores.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Each chore takes 500 ms, unless it is stopped. */
function setUp() {
  const [chores, log] = [new Chores(), []];
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const add = (name, isUrgent = false) =>
    chores.add(name, {
      isUrgent,
      async run(signal) {
        await Promise.race([sleep(500), once(signal, "abort")]);
        log.push(`${name} ${signal.aborted ? "stopped" : "done"}`);
      },
    });
  const work = (ms, during = () => undefined) =>
    chores.yieldingTo(async () => {
      during();
      await sleep(ms);
    });
  return { chores, log, add, work };
}

test("a chore waits for a quiet second, gives way to work, and is then done again", async () => {
  const { chores, log, add, work } = setUp();
  work(100, () => add("a"));
  await vi.advanceTimersByTimeAsync(1200);
  work(5000);
  await vi.advanceTimersByTimeAsync(5900);
  expect([log, chores.backlog]).toEqual([["a stopped"], 1]);
  await vi.advanceTimersByTimeAsync(700);
  expect([log, chores.backlog]).toEqual([["a stopped", "a done"], 0]);
});

test("an urgent chore runs beside work, and closing stops even that", async () => {
  const { chores, log, add, work } = setUp();
  work(10_000);
  work(1, () => [add("a"), add("b", true), add("c", true)]);
  await vi.advanceTimersByTimeAsync(100);
  work(100);
  await vi.advanceTimersByTimeAsync(600);
  chores.close();
  await vi.advanceTimersByTimeAsync(20_000);
  expect(log).toEqual(["b done", "c stopped"]);
});
