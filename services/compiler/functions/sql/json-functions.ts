// Reading and changing JSON.
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { once, quoteText, routineSql } from "#lib/kernel/sql.ts";
import type { RoutineName } from "#lib/routines/table.ts";
import { arrayOf, type DataType, isJson, types } from "#lib/types/data-type.ts";
import { asText, eachOf, matches } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, coalesce, isNull, not } from "../../plan/operations.ts";
import { convert, relabel, unlessNull } from "../core/conversions.ts";
import { letValue, letValues, mapItems } from "../core/lambda.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { arrayOfItems, recordField, recordOf } from "../core/nested.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";
import { jsonBuilders } from "./json-builders.ts";
import { routineRow } from "./routine-row.ts";
import { sqlAssign, sqlCast, sqlRules } from "./types.ts";

export type Form = "json" | "text";

export const kinds = ["json", "jsonb"] as const;
const texts = (...items: Expr[]): Expr => convert(arrayOfItems(items, sqlRules), arrayOf(types.text), "sql");

/** A constant step for the kernel, which is quicker. */
function kernelStep(step: Expr): string | undefined {
  if (step.kind !== "literal" || step.value === null) return undefined;
  if (step.type.kind === "text") return /^[\p{L}\d_ -]+$/u.test(step.value) ? `."${step.value}"` : undefined;
  return step.value.length > 9 ? undefined : step.value.startsWith("-") ? `[#${step.value}]` : `[${step.value}]`;
}

/** Of a repeated key the kernel takes the first, and it respells escapes. So each key may be there once, and only as it is. */
function isPlainFor(json: string, steps: readonly Expr[], form: Form): string {
  const keys = steps.flatMap((step) => (step.kind === "literal" && step.type.kind === "text" ? `"${step.value}"` : []));
  const escapes = form === "json" || /[^ -~]/.test(keys.join()) ? "" : "u(?:00[0-7]|[dD])";
  const doubts = [String.raw`\\${escapes}`, ...keys.map((key) => `${key}.*${key}`), String.raw`-0\b`];
  return `NOT regexp_matches(${json}, ${quoteText(`(?s)${doubts.join("|")}`)})`;
}

/** Follows keys and indexes. Those of `a -> 'b' ->> 'c'` are joined, so that the text is read once. */
function follow(json: Expr, step: Expr, form: Form): Expr {
  const [document = json, ...earlier] = json.kind === "call" && json.operation.name === "-> json" ? json.args : [];
  const steps = [...earlier, step];
  const path = steps.map(kernelStep);
  const isBinary = document.type.kind === "jsonb";
  const template: Template = (text, ...sqls) => {
    const slowly = routineSql(
      isBinary ? "jsonbAt" : "jsonAt",
      text,
      asText(`json_array(${sqls.join(", ")})`),
      `'${form}'`,
    );
    if (path.includes(undefined)) return slowly;
    const upTo = (count: number): string => quoteText(`$${path.slice(0, count).join("")}`);
    // The first or last item of a jsonb scalar is that scalar.
    const meetsScalar = path.flatMap((each, at) =>
      isBinary && /^\[(?:0|#-1)\]$/.test(each ?? "")
        ? ` OR json_type(${text}, ${upTo(at)}) NOT IN ('ARRAY', 'OBJECT')`
        : [],
    );
    // The kernel respells numbers, spaces and escapes.
    const quickly = once(asText(`json_extract(${text}, ${upTo(path.length)})`), (found) => {
      const plain = form === "json" ? found : `CASE WHEN ${found} <> 'null' THEN trim(${found}, '"') END`;
      return `CASE WHEN ${matches(found, /"[^\\]*"|-?[1-9]\d{0,17}|0|true|false|null/)} THEN ${plain} WHEN ${found} IS NOT NULL${meetsScalar.join("")} THEN ${slowly} END`;
    });
    if (isBinary) return quickly;
    return `CASE WHEN ${isPlainFor(text, steps, form)} THEN ${quickly} ELSE ${slowly} END`;
  };
  return lower(`-> ${form}`, [document, ...steps], form === "json" ? json.type : types.text, template);
}

/** A step of a path is a key in an object and an index in an array. */
function followPath(json: Expr, path: Expr, form: Form): Expr {
  const written = path.kind === "call" && path.operation.name === "array" ? path.args : [];
  if (written.length > 0 && written.every((step) => step.kind === "literal" && /^\p{L}/u.test(step.value ?? ""))) {
    return written.reduce((value, step, at) => follow(value, step, at === written.length - 1 ? form : "json"), json);
  }
  const template: Template = (text, list) =>
    routineSql("jsonAt", text, asText(`to_json(${eachOf(list, (step) => `[${step}]`)})`), `'${form}'`);
  return lower(`#> ${form}`, [json, path], form === "json" ? json.type : types.text, template);
}

/** Apache Tajo's form takes text, and a path such as `$.a.b[0]` as well as a key. */
function followTajoPath(text: Expr, path: Expr): Expr {
  const written = path.kind === "literal" ? (path.value ?? "") : "";
  const json = convert(text, types.json, "sql");
  if (!/^\$[.[]/.test(written)) return followPath(json, texts(path), "text");
  const steps = [...written.slice(1).matchAll(/\.([^.[*]+)|\['([^']*)'\]|\[(-?\d+)\]/gy)];
  if (steps.map(([all]) => all).join("") !== written.slice(1))
    throw invalidQuery(`"${written}" is not a path such as $.a.b[0]`);
  return followPath(
    json,
    texts(...steps.map(([, key, quoted, index]) => textLiteral(key ?? quoted ?? index ?? ""))),
    "text",
  );
}

function edit(json: Expr, path: Expr, how: Expr, value: Expr): Expr {
  return routine("jsonbEdit", [json, path, how, value], types.jsonb);
}

function either(choice: Expr, ifTrue: string, ifFalse: string): Expr {
  return lower(
    `${ifTrue} or ${ifFalse}`,
    [choice],
    types.text,
    (flag) => `CASE ${flag} WHEN true THEN '${ifTrue}' WHEN false THEN '${ifFalse}' END`,
    total,
  );
}

const [yes, no] = [literal(true, types.boolean), literal(false, types.boolean)];
const jsonNull = literal("null", types.jsonb);
const set = (json: Expr, path: Expr, value: Expr, creates: Expr = yes): Expr =>
  edit(json, path, either(creates, "set", "replace"), value);
const deletePath = (json: Expr, path: Expr): Expr => edit(json, path, textLiteral("delete"), jsonNull);

function setLax(json: Expr, path: Expr, value: Expr, creates: Expr = yes, treatment?: Expr): Expr {
  const how = treatment ? constant(treatment, "what jsonb_set_lax does with null") : "use_json_null";
  if (how === "use_json_null") return set(json, path, coalesce(value, jsonNull), creates);
  if (how !== "delete_key" && how !== "return_target")
    throw invalidQuery("jsonb_set_lax takes use_json_null, delete_key or return_target");
  return letValues([json, path, value], (old, steps, given) =>
    caseWhen([[isNull(given), how === "delete_key" ? deletePath(old, steps) : old]], set(old, steps, given, creates)),
  );
}

export function itemsOf(json: Expr, form: Form): Expr {
  return routine("jsonItems", [json, textLiteral(form)], arrayOf(form === "json" ? json.type : types.text));
}

export function entriesOf(json: Expr, form: Form): Expr {
  const fields = [
    { name: "key", type: types.text },
    { name: "value", type: form === "json" ? json.type : types.text },
  ];
  return routine("jsonEntries", [json, textLiteral(form)], arrayOf({ kind: "record", fields }));
}

function fromJson(value: Expr, type: DataType, base: Expr = literal(null, type)): Expr {
  return letValue(value, (json) => {
    const text = routine("jsonAt", [json, textLiteral("[]"), textLiteral("text")], types.text);
    if (isJson(type)) return unlessNull(text, relabel(convert(json, type, "sql"), type));
    const parsed = sqlAssign(sqlCast(text, type.kind === "text" ? types.text : type), type);
    if (type.kind !== "array" && type.kind !== "record") return parsed;
    const nested =
      type.kind === "record"
        ? populated(json, base)
        : mapItems(itemsOf(json, "json"), (item) => fromJson(item, type.element));
    const isNested = lower("is nested", [json], types.boolean, (sql) => matches(sql, /\s*[[{].*/s), total);
    return caseWhen([[isNested, nested]], parsed);
  });
}

/** A record like `base`, whose fields are those of an object where it has them. */
export function populated(object: Expr, base: Expr): Expr {
  const fields = base.type.kind === "record" ? base.type.fields : [];
  return letValues([routine("jsonObject", [object], object.type), base], (json, defaults) =>
    recordOf(
      fields.map(({ name, type }) => [
        name,
        letValue(follow(json, textLiteral(name), "json"), (value) =>
          caseWhen(
            [[not(isNull(value)), fromJson(value, type, recordField(defaults, name))]],
            recordField(defaults, name),
          ),
        ),
      ]),
    ),
  );
}

const typeOf: Template = (json) =>
  `CASE ltrim(${json}, ' \t\r\n')[1] WHEN '{' THEN 'object' WHEN '[' THEN 'array' WHEN '"' THEN 'string' WHEN 'n' THEN 'null'
    WHEN 't' THEN 'boolean' WHEN 'f' THEN 'boolean' ELSE CASE WHEN ${json} IS NOT NULL THEN 'number' END END`;

export const jsonOperators: readonly Row[] = [
  ...kinds.flatMap((kind) =>
    (["json", "text"] as const).flatMap((form) => {
      const arrow = form === "json" ? ">" : ">>";
      return [
        ...["text", "int64"].map((step) => rule(`-${arrow}(${kind}, ${step})`, (json, at) => follow(json, at, form))),
        rule(`#${arrow}(${kind}, text[])`, (json, path) => followPath(json, path, form)),
      ];
    }),
  ),
  rule("[](jsonb, text)", (json, key) => followPath(json, texts(key), "json")),
  rule("[](jsonb, int64)", (json, index) => followPath(json, texts(convert(index, types.text, "sql")), "json")),
  routineRow("@>(jsonb, jsonb): boolean", "jsonbContains"),
  rule("<@(jsonb, jsonb)", (inner, outer) => routine("jsonbContains", [outer, inner], types.boolean)),
  routineRow("@?(jsonb, text): boolean", "jsonPathExists", "{}", "true"),
  routineRow("@@(jsonb, text): boolean", "jsonPathMatch", "{}", "true"),
  routineRow("?(jsonb, text): boolean", "jsonbHas"),
  routineRow("?|(jsonb, text[]): boolean", "jsonbHasAny"),
  routineRow("?&(jsonb, text[]): boolean", "jsonbHasAll"),
  routineRow("||(jsonb, jsonb): jsonb", "jsonbConcat"),
  rule("-(jsonb, text)", (json, written) =>
    letValue(written, (key) => unlessNull(key, routine("jsonbDelete", [json, texts(key)], types.jsonb))),
  ),
  routineRow("-(jsonb, text[]): jsonb", "jsonbDelete"),
  routineRow("-(jsonb, int64): jsonb", "jsonbDeleteAt"),
  rule("#-(jsonb, text[])", deletePath),
];

/** Drivers that read `?` as a parameter call these. */
const operatorNames: Readonly<Record<string, string>> = {
  "?": "jsonb_exists",
  "?|": "jsonb_exists_any",
  "?&": "jsonb_exists_all",
  "@>": "jsonb_contains",
  "<@": "jsonb_contained",
  "||": "jsonb_concat",
  "-": "jsonb_delete",
  "#-": "jsonb_delete_path",
};

const byPath = (name: string, type: string, run: RoutineName): Row =>
  routineRow(`jsonb_path_${name}(jsonb, text, jsonb?, boolean?): ${type}`, run, "{}", "false");

export const pathQuery = byPath("query_array", "jsonb", "jsonPathAll");

export const jsonFunctions: readonly Row[] = [
  ...jsonBuilders,
  ...kinds.flatMap((kind) => [
    row(`${kind}_typeof(${kind}): text`, typeOf, total),
    routineRow(`${kind}_array_length(${kind}): int32`, "jsonLength"),
    rule(`${kind}_extract_path(${kind}, ...text)`, (json, ...steps) => followPath(json, texts(...steps), "json")),
    rule(`${kind}_extract_path_text(${kind}, ...text)`, (json, ...steps) => followPath(json, texts(...steps), "text")),
    rule(`${kind}_strip_nulls(${kind})`, (json) =>
      convert(routine("jsonStripNulls", [json], types.json), json.type, "sql"),
    ),
    rule(`${kind}_populate_record(record, ${kind})`, (base, json) => populated(json, base)),
  ]),
  rule("json_extract_path_text(text, text)", followTajoPath),
  ...jsonOperators.flatMap((form) => {
    const name = operatorNames[form.name];
    return name ? [{ ...form, name }] : [];
  }),
  pathQuery,
  byPath("query_first", "jsonb", "jsonPathFirst"),
  byPath("exists", "boolean", "jsonPathExists"),
  byPath("match", "boolean", "jsonPathMatch"),
  routineRow("jsonb_pretty(jsonb): text", "jsonbPretty"),
  rule("jsonb_set(jsonb, text[], jsonb, boolean?)", set),
  rule("jsonb_set_lax(jsonb, text[], jsonb, boolean?, text?)", setLax),
  rule("jsonb_insert(jsonb, text[], jsonb, boolean?)", (json, path, value, after = no) =>
    edit(json, path, either(after, "after", "before"), value),
  ),
];
