// The Log and SoftState ports on real servers.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { NatsLog } from "#lib/log/nats-log.ts";
import { testLogContract } from "#lib/log/testing/contract.ts";
import { memorySoftState } from "#lib/soft-state/memory.ts";
import { redisSoftState } from "#lib/soft-state/redis.ts";
import { eventually } from "./testing/cluster.ts";
import { startNats, startRedis } from "./testing/servers.ts";

const newName = () => randomBytes(4).toString("hex");

describe.each([1, 3])("the log on %i NATS server(s)", (count) => {
  let nats: Awaited<ReturnType<typeof startNats>>;
  const open = async (store) => {
    const log = await NatsLog.connect(nats.url, store);
    onTestFinished(() => log.close());
    return log;
  };
  beforeAll(async () => {
    nats = await startNats(count);
    const log = await NatsLog.connect(nats.url, "first");
    await eventually(() => log.create()).finally(() => log.close());
  });
  afterAll(() => nats.stop());
  testLogContract(() => {
    const store = newName();
    return () => open(store);
  });

  test("an acknowledged record outlives the death of every server", async () => {
    const log = await open(newName());
    await log.create();
    await log.append({ position: 1, body: "kept" });
    for (const server of nats.servers) await server.kill();
    await expect(log.append({ position: 2, body: "" })).rejects.toMatchObject({ code: "UNAVAILABLE" });
    for (const server of nats.servers) await server.start();
    await eventually(async () => expect((await log.read(0))[0]).toEqual({ position: 1, body: "kept" }));
  });
});

describe.each(["memory", "Redis"])("soft state in %s", (kind) => {
  async function open() {
    if (kind === "memory") return memorySoftState();
    const redis = await startRedis();
    const state = redisSoftState(redis.url, newName());
    onTestFinished(async () => {
      state.close();
      await redis.kill();
    });
    return state;
  }

  test("holds the last value of each key", async () => {
    const state = await open();
    for (const [key, value] of ["a1", "b2", "a3"]) await state.put(key, value);
    await state.remove("b");
    expect(await state.all()).toEqual({ a: "3" });
  });

  test("gives the lease to one holder until it runs out", async () => {
    const state = await open();
    expect([await state.lead("a", 60_000), await state.lead("b", 60_000), await state.lead("a", 1)]).toEqual([
      true,
      false,
      true,
    ]);
    await sleep(20);
    expect([await state.lead("b", 60_000), await state.lead("a", 60_000)]).toEqual([true, false]);
  });
});
