import { expect, test } from "vitest";

/** What every Log must do. `create` makes an empty log, and returns a function that opens another client of it. */
export function testLogContract(create) {
  test("a new log has no record and no snapshot", async () => {
    const log = (await create())();
    expect(await log.read(0)).toEqual([]);
    expect(await log.loadSnapshot()).toBeUndefined();
  });

  test("every client reads the records in order, from any position", async () => {
    const open = await create();
    const entries = ["one", "", "línea\n\0二"].map((body, at) => ({ position: at + 1, body }));
    for (const entry of entries) expect(await open().append(entry)).toBe(true);
    for (const after of [0, 1, 3]) expect(await open().read(after)).toEqual(entries.slice(after));
  });

  test("exactly one writer gets a position", async () => {
    const open = await create();
    const won = await Promise.all(["a", "b", "c", "d"].map((body) => open().append({ position: 1, body })));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await open().read(0)).toEqual([{ position: 1, body: "abcd"[won.indexOf(true)] }]);
  });

  test("no record can be put beyond the end", async () => {
    const log = (await create())();
    await expect(log.append({ position: 2, body: "early" })).rejects.toThrow();
    expect(await log.read(0)).toEqual([]);
  });

  test("a snapshot reaches other clients, and frees no position", async () => {
    const open = await create();
    for (const position of [1, 2, 3]) await open().append({ position, body: `r${position}` });
    await open().saveSnapshot({ position: 2, body: "state" });
    expect(await open().loadSnapshot()).toEqual({ position: 2, body: "state" });
    expect(await open().read(2)).toEqual([{ position: 3, body: "r3" }]);
    expect(await open().append({ position: 1, body: "late" })).toBe(false);
  });
}
