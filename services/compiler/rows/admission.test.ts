import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Admission } from "./admission.ts";

test("a virtual cluster that floods the service is refused, and leaves room for another", async () => {
  const [admission, started] = [new Admission(), []];
  let open: (value: string) => void;
  const gate = new Promise((resolve) => {
    open = resolve;
  });
  const run = (vc, bytes = 0) => admission.hold(vc, bytes, (inTurn) => inTurn(() => started.push(vc) && gate));
  const held = [...Array.from({ length: 256 }, () => run("busy")), run("other", 2 ** 26), run("third", 2 ** 26)];
  for (const refused of [run("busy"), run("other", 1), run("fourth", 1)])
    await expect(refused).rejects.toMatchObject({ code: "TOO_BUSY" });
  await setImmediate();
  expect(started.sort()).toEqual(["busy", "busy", "other"]);
  open("done");
  await Promise.all(held);
  expect(await run("busy", 2 ** 26)).toBe("done");
});
