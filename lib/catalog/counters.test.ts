import { expect, test } from "vitest";
import { restoringChanges } from "../backup/catalog.ts";
import { types } from "../types/data-type.ts";
import { positionAfter } from "./counter.ts";
import { CatalogEditor, catalogOf } from "./editor.ts";
import { previewCatalog } from "./state.ts";

const at = (last) => ({ last: String(last), isCalled: true });
const counter = { start: "1", step: "1", always: false };
const columns = [{ id: 0, name: "n", type: types.int32, nullable: false, counter }];
const table = { id: "id", name: "t", columns, version: 0, files: [], drawn: { 0: at(3) } };

test("of two jobs that saw one position, only the first may draw", () => {
  const draw = { kind: "draw", name: "t", tableId: "id", column: 0, from: at(3), to: at(5) } as const;
  const after = previewCatalog(catalogOf([table]), [draw]);
  expect(after.tables.get("t").drawn).toEqual({ 0: at(5) });
  expect(() => previewCatalog(after, [draw])).toThrow('another job changed the table "t"');
  const counted = { name: "t", tableId: "id", files: [], draw: { column: 0, from: at(3), to: 7 } };
  expect(() => new CatalogEditor(after).write(counted)).toThrow('another job changed the table "t"');
});

test("many values at once end where they do one by one", () => {
  for (const step of [-7, -1, 2, 30]) {
    const counted = {
      type: types.int16,
      counter: { ...counter, step: String(step), min: "-5", max: "9", cycles: true },
    };
    for (let count = 1, last = 3; count < 40; count++) {
      last = last + step > 9 ? -5 : last + step < -5 ? 9 : last + step;
      expect(positionAfter(counted, at(3), BigInt(count))).toEqual(at(last));
    }
  }
});

test("a restored backup counts on from where it was", () => {
  const { catalogChanges } = restoringChanges({ tables: [table], objects: [] }, expect.unreachable as never, String);
  expect(previewCatalog(catalogOf(), catalogChanges).tables.get("t").drawn).toEqual({ 0: at(3) });
});
