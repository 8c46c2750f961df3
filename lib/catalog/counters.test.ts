import { expect, test } from "vitest";
import { restoringChanges } from "../backup/catalog.ts";
import { types } from "../types/data-type.ts";
import { catalogOf } from "./editor.ts";
import { previewCatalog } from "./state.ts";

const columns = [{ id: 0, name: "n", type: types.int32, nullable: false }];
const table = { id: "id", name: "t", columns, version: 0, files: [], drawn: { 0: 3 } };

test("of two jobs that saw one count, only the first may draw", () => {
  const draw = { kind: "draw", name: "t", tableId: "id", column: 0, from: 3, to: 5 } as const;
  const after = previewCatalog(catalogOf([table]), [draw]);
  expect(after.tables.get("t").drawn).toEqual({ 0: 5 });
  expect(() => previewCatalog(after, [draw])).toThrow('another job changed the table "t"');
});

test("a restored backup counts on from where it was", () => {
  const { catalogChanges } = restoringChanges({ tables: [table], objects: [] }, expect.unreachable as never, String);
  expect(previewCatalog(catalogOf(), catalogChanges).tables.get("t").drawn).toEqual({ 0: 3 });
});
