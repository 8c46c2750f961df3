import { expect, test } from "vitest";
import { Snapshot } from "./snapshot.ts";

/** A store of files in one folder, whose every change is a revision. */
function storeOf(sizes) {
  const infoOf = (path) => (path in sizes ? { kind: "file", path, size: sizes[path], version: path } : null);
  const store = {
    revision: 0,
    catalog: "first",
    calls: [],
    change(changes) {
      Object.assign(sizes, changes);
      store.revision++;
    },
    async lookUp({ stat, list, knownCatalog }) {
      const { revision, catalog } = store;
      store.calls.push([...stat, ...list].join());
      const tables = knownCatalog === catalog ? undefined : [{ name: catalog }];
      const listed = list.map(() => Object.keys(sizes).map(infoOf));
      return { vc: "default", revision, catalog, tables, stat: stat.map(infoOf), list: listed };
    },
  };
  return store;
}

test("questions that are asked together go in one call, and none goes twice", async () => {
  const store = storeOf({ "/a": 1 });
  const snapshot = await Snapshot.take(store);
  const [a, b, all] = await Promise.all([snapshot.stat("a"), snapshot.stat("/b"), snapshot.list("/")]);
  expect([a.size, b, all]).toEqual([1, undefined, [await snapshot.stat("/a")]]);
  expect([await snapshot.confirm(), store.calls]).toEqual([true, ["", "/a,/b,/"]]);
});

test("answers from two moments are replaced by those of one, unless they are the same", async () => {
  const store = storeOf({ "/a": 1, "/b": 1 });
  const snapshot = await Snapshot.take(store);
  await snapshot.stat("/a");
  store.change({ "/other": 1 });
  await snapshot.stat("/b");
  expect(await snapshot.confirm()).toBe(true);

  store.change({ "/a": 2, "/c": 2 });
  await snapshot.stat("/c");
  expect(await snapshot.confirm()).toBe(false);
  store.change({ "/a": 3 });
  expect([(await snapshot.stat("/a")).size, await snapshot.confirm()]).toEqual([2, true]);
});

test("a change to the catalog counts too, and a known catalog is used only by its own virtual cluster", async () => {
  const store = storeOf({});
  const snapshot = await Snapshot.take(store);
  Object.assign(store, { catalog: "second", revision: 1 });
  await snapshot.stat("/a");
  expect([await snapshot.confirm(), ...snapshot.catalog.tables.keys()]).toEqual([false, "second"]);
  expect((await Snapshot.take(store, snapshot.catalog)).catalog).toBe(snapshot.catalog);
  const anothers = { vc: "another", id: "second", tables: new Map() };
  expect([...(await Snapshot.take(store, anothers)).catalog.tables.keys()]).toEqual(["second"]);
});
