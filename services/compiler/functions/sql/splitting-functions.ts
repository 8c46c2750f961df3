// The functions that give a row for each part of a text or of JSON. See set-functions.ts.
import type { Expr } from "../../plan/expr.ts";
import { mapItems } from "../core/lambda.ts";
import { arrayOfItems, recordField, recordOf } from "../core/nested.ts";
import { type Row, rule } from "../core/overloads.ts";
import { entriesOf, itemsOf, kinds, pathQuery, populated } from "./json-functions.ts";
import { allMatches, splitByPattern } from "./regex-functions.ts";
import { textFunctions } from "./text-functions.ts";
import { sqlRules } from "./types.ts";

const named = (items: Expr): Expr => mapItems(items, (item) => recordOf([["value", item]]));
const records = (json: Expr, base: Expr): Expr => mapItems(itemsOf(json, "json"), (item) => populated(item, base));

export const splittingFunctions: readonly Row[] = [
  rule("regexp_matches(text, text, text?)", allMatches),
  rule("regexp_split_to_table(text, text, text?)", splitByPattern),
  ...textFunctions
    .filter(({ name }) => name === "string_to_array")
    .map((form) => ({ ...form, name: "string_to_table" })),
  rule("jsonb_path_query(jsonb, text, jsonb?, boolean?)", (...args) => itemsOf(pathQuery.build(...args), "json")),
  ...kinds.flatMap((kind) => [
    rule(`${kind}_array_elements(${kind})`, (json) => named(itemsOf(json, "json"))),
    rule(`${kind}_array_elements_text(${kind})`, (json) => named(itemsOf(json, "text"))),
    rule(`${kind}_each(${kind})`, (json) => entriesOf(json, "json")),
    rule(`${kind}_each_text(${kind})`, (json) => entriesOf(json, "text")),
    rule(`${kind}_object_keys(${kind})`, (json) =>
      mapItems(entriesOf(json, "json"), (entry) => recordField(entry, "key")),
    ),
    rule(`${kind}_to_record(${kind}, record)`, (json, shape) => arrayOfItems([populated(json, shape)], sqlRules)),
    rule(`${kind}_to_recordset(${kind}, record)`, records),
    rule(`${kind}_populate_recordset(record, ${kind})`, (base, json) => records(json, base)),
  ]),
];
