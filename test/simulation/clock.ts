// Time that passes only when nothing else can happen, so that a seed gives one schedule.
import { setImmediate } from "node:timers";

export function pretendClock() {
  const real = { setTimeout, clearTimeout, setInterval, clearInterval, dateNow: Date.now, now: performance.now };
  let now = 1_800_000_000_000;
  /** Latest first. */
  const timers = [];
  const schedule = (timer) => {
    timer.at = now + timer.ms;
    timers.splice(timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  };
  const start = (repeats) => (run, ms) =>
    schedule({
      run,
      ms: Math.max(0, ms ?? 0),
      repeats,
      unref() {
        return this;
      },
    });
  const clear = (timer) => {
    const index = timers.lastIndexOf(timer);
    if (index >= 0) timers.splice(index, 1);
  };
  Object.assign(globalThis, {
    setTimeout: start(false),
    setInterval: start(true),
    clearTimeout: clear,
    clearInterval: clear,
  });
  Date.now = () => Math.floor(now);
  performance.now = () => now;
  return {
    /** Runs timers until the promise settles. */
    async run(promise) {
      let settled = false;
      const done = () => {
        settled = true;
      };
      promise.then(done, done);
      for (await new Promise(setImmediate); !settled; await new Promise(setImmediate)) {
        now = timers.at(-1).at;
        while (timers.at(-1)?.at === now) {
          const timer = timers.pop();
          if (timer.repeats) schedule(timer);
          timer.run();
        }
      }
      return promise;
    },
    restore() {
      const { dateNow, now: performanceNow, ...functions } = real;
      Object.assign(globalThis, functions);
      Date.now = dateNow;
      performance.now = performanceNow;
    },
  };
}
