import { expect, test } from "vitest";

const entries = ["one", "", "línea\n\0二", "four"].map((body, at) => ({ position: at + 1, body }));

/** What every Log must do. `locate` names a log that does not exist yet, and returns a function that opens it. */
export function testLogContract(locate) {
  async function create(records = []) {
    const open = await locate();
    await (await open()).create();
    for (const entry of records) expect(await (await open()).append(entry)).toBe(true);
    return open;
  }

  test("a log that does not exist differs from an empty one", async () => {
    const log = await (await locate())();
    expect(await log.start()).toBeUndefined();
    await log.create();
    await log.create();
    expect([await log.start(), await log.read(0)]).toEqual([0, []]);
  });

  test("every client reads the records in order, from any position", async () => {
    const open = await create(entries);
    for (const after of [0, 1, 4]) expect(await (await open()).read(after)).toEqual(entries.slice(after));
  });

  test("exactly one writer gets a position", async () => {
    const open = await create();
    const logs = await Promise.all([..."abcd"].map(open));
    for (const position of [1, 2]) {
      const won = await Promise.all(logs.map((log, index) => log.append({ position, body: "abcd"[index] })));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await logs[0].read(position - 1)).toEqual([{ position, body: "abcd"[won.indexOf(true)] }]);
    }
  });

  test("nothing can be put or read beyond the end", async () => {
    const log = await (await create())();
    await expect(log.append({ position: 2, body: "early" })).rejects.toThrow();
    await expect(log.read(1)).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    expect(await log.read(0)).toEqual([]);
  });

  test("a trim frees no position, and a reader that has fallen behind it is told", async () => {
    const open = await create(entries);
    await (await open()).trim(3);
    const log = await open();
    for (const position of [1, 2, 3])
      expect(await log.append({ position, body: "late" }).catch(() => false)).toBe(false);
    for (const after of [0, 2]) await expect(log.read(after)).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    expect([await log.start(), await log.read(3)]).toEqual([3, entries.slice(3)]);
  });

  test("after a restart, a writer of the old log gets nothing in", async () => {
    const open = await create(entries);
    const [old, log, far] = [await open(), await open(), 2 ** 32];
    await old.read(0);
    await log.restart(far);
    expect(await old.append({ position: 5, body: "stale" }).catch(() => false)).toBe(false);
    await expect(old.read(4)).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    expect(await log.append({ position: far + 1, body: "new" })).toBe(true);
    expect([await old.start(), await old.read(far)]).toEqual([far, [{ position: far + 1, body: "new" }]]);
  });
}
