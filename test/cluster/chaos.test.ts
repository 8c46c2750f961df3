import { expect, test } from "vitest";
import { Dice } from "../random/query-generator.ts";
import { startChaos } from "./testing/chaos.ts";

const seed = Number(process.env.SEED ?? 1);

test(`each fault in turn loses no byte and changes no output (seed ${seed})`, { timeout: 480_000 }, async () => {
  const dice = new Dice(seed);
  const chaos = await startChaos(dice);
  for (const names = Object.keys(chaos.faults); names.length > 0; ) {
    await chaos.suffer(names.splice(dice.below(names.length), 1)[0]);
  }
  const done = await chaos.verify();
  if (process.env.SEED) console.log(chaos.history.join("\n"), done);
  expect(Math.min(...Object.values(done))).toBeGreaterThan(chaos.history.length);
});
