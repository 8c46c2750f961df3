import fc from "fast-check";
import { expect, test } from "vitest";
import { atSnapshot } from "./snapshots.ts";
import { applyTransaction, emptyCatalog } from "./state.ts";

const actions = ["write", "rewrite", "drop", "take", "end", "wait"];
const filesIn = ({ tables }) => [...tables.values()].flatMap(({ files }) => files.map(({ path }) => path));

test("a snapshot shows the catalog as it was, and a file is freed once, when nothing shows it any more", () => {
  const moves = fc.array(fc.tuple(fc.constantFrom(...actions), fc.nat(3)), { maxLength: 60, size: "max" });
  const property = fc.property(moves, (list) => {
    let [state, time] = [emptyCatalog, 0];
    const [taken, written] = [new Map(), []];
    const commit = (catalogChanges, tableWrites = []) => {
      state = applyTransaction(state, { job: "", time, catalogChanges, tableWrites, collected: [] });
    };
    const control = (does, id) => commit([{ kind: "transaction", does, id, mark: 0 }]);
    for (const [at, [action, which]] of list.entries()) {
      const [name, id] = [`t${which % 2}`, [...taken.keys()][which]];
      if (action === "take") {
        control("snapshot", `s${at}`);
        taken.set(`s${at}`, { tables: state.tables, time });
      } else if (action === "end" && taken.delete(id)) control(at % 2 ? "commit" : "rollback", id);
      else if (action === "wait") {
        time += 10 * 3_600_000;
        commit([]);
        for (const [key, then] of taken) if (time - then.time >= 24 * 3_600_000) taken.delete(key);
      } else if (action === "drop" && state.tables.has(name))
        commit([{ kind: "drop-table", name, tableId: state.tables.get(name).id, ifExists: false }]);
      else {
        commit([{ kind: "create-table", table: { name, id: `id${at}`, columns: [] }, ifNotExists: true }]);
        const { id: tableId, files } = state.tables.get(name);
        const removed = action === "rewrite" ? files.slice(0, which).map(({ path }) => path) : [];
        written.push(`/f${at}`);
        commit([], [{ name, tableId, removed, files: [{ path: `/f${at}`, size: 1, version: "1", rows: 1 }] }]);
      }
      for (const [key, { tables }] of taken) expect(atSnapshot(state, key).tables).toEqual(tables);
      const shown = new Set([state, ...taken.values()].flatMap(filesIn));
      expect(state.retired.map(({ path }) => path).sort()).toEqual(written.filter((path) => !shown.has(path)).sort());
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
