// JSON from SQL's values. It is put together as json, with PostgreSQL's spacing, and jsonb is that normalised.
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { nullValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise, routineSql } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, isFloat, isJson, isNested, isNumeric, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { printText } from "#lib/types/print-text.ts";
import type { Printing } from "#lib/types/styles.ts";
import { asText, eachOf, joined } from "#lib/types/text-sql.ts";
import { type Expr, falseLiteral, literal, trueLiteral } from "../../plan/expr.ts";
import { caseWhen, compare } from "../../plan/operations.ts";
import { isConstant } from "../core/big-numeric.ts";
import { settle } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { elementOf } from "../core/lambda.ts";
import { constant } from "../core/literals.ts";
import { lower, type Template } from "../core/lowering.ts";
import { shownName } from "../core/nested.ts";
import { type Row, rule } from "../core/overloads.ts";
import { collecting, type ReducerRow } from "../core/reducers.ts";
import { routine } from "../core/routine.ts";
import { currentPrinting, currentZone, inZone } from "../core/session.ts";
import { asArray } from "./array-operators.ts";
import { sqlCast } from "./types.ts";

/** The kernel writes the digits of an escape in upper case. */
function stringSql(sql: string): string {
  return once(sql, (text) =>
    once(
      asText(`to_json(${text})`),
      (json) => String.raw`CASE WHEN contains(${json}, '\u00') THEN ${routineSql("jsonString", text)} ELSE ${json} END`,
    ),
  );
}

const orNull = (json: string): string => `COALESCE(${json}, 'null')`;

/** Null for null. `comma` is for the outermost list. */
function jsonSql(sql: string, type: DataType, printing: Printing, comma = ","): string {
  const inner = (part: string, of: DataType): string => orNull(jsonSql(part, of, printing));
  if (isJson(type)) return sql;
  if (type.kind === "array")
    return `('[' || ${joined(
      eachOf(sql, (item) => inner(item, type.element)),
      quoteText(comma),
    )} || ']')`;
  if (type.kind === "map") {
    const entry = (pair: string): string =>
      `${keySql(`${pair}.key`, type.key, printing)} || ':' || ${inner(`${pair}.value`, type.value)}`;
    return `('{' || ${joined(eachOf(`map_entries(${sql})`, entry), quoteText(comma))} || '}')`;
  }
  if (type.kind === "record") {
    return once(sql, (record) => {
      const fields = type.fields.map(
        ({ name, type }, at) =>
          `${quoteText(`${at > 0 ? comma : ""}${JSON.stringify(shownName(name))}:`)}, ${inner(`struct_extract_at(${record}, ${at + 1})`, type)}`,
      );
      return `CASE WHEN ${record} IS NOT NULL THEN concat('{', ${fields.join(", ")}, '}') END`;
    });
  }
  const text = printText(sql, type, "sql", printing);
  if (isFloat(type) || type.kind === "bignumeric") return `regexp_replace(${text}, '.*[Ny]$', '"\\0"')`;
  if ((isNumeric(type) && !("alias" in type)) || type.kind === "boolean") return text;
  if (!type.kind.startsWith("timestamp")) return stringSql(text);
  return String.raw`('"' || regexp_replace(regexp_replace(${text}, ' (\d)', 'T\1'), '(:[\d.]+[+-]\d\d)( BC)?$', '\1:00\2') || '"')`;
}

function keySql(sql: string, type: DataType, printing: Printing): string {
  if (isNested(type) || isJson(type)) throw typeMismatch(`the key of a JSON object cannot be ${typeName(type)}`);
  const json = jsonSql(sql, type, printing);
  const quoted = isNumeric(type) || type.kind === "boolean" ? `'"' || trim(${json}, '"') || '"'` : json;
  return `COALESCE(${quoted}, ${raise(nullValue, "'the key of a JSON object cannot be null'")})`;
}

function built(
  name: string,
  values: readonly Expr[],
  body: (parts: { value: string; key(): string }[]) => string,
  comma = ",",
): Expr {
  const [args, printing] = [values.map((value) => settle(value, "sql")), currentPrinting()];
  const template: Template = (...sqls) =>
    body(
      args.map(({ type }, at) => ({
        value: jsonSql(sqls[at] ?? "", type, printing, comma),
        key: () => keySql(sqls[at] ?? "", type, printing),
      })),
    );
  // Refuses a key's type now, rather than when code is generated.
  template(...args.map(() => "NULL"));
  return lower(
    inZone(`${name} of ${args.map(({ type }) => typeName(type))}`, currentZone()),
    args,
    types.json,
    template,
    {
      strict: false,
    },
  );
}

export function toJson(value: Expr, pretty?: Expr): Expr {
  if (pretty && !isConstant(pretty)) {
    const arms = [trueLiteral, falseLiteral].map((choice): [Expr, Expr] => [
      compare("=", pretty, choice),
      toJson(value, choice),
    ]);
    return caseWhen(arms, literal(null, types.json));
  }
  const comma = pretty && constant(pretty, "the choice of line breaks") === "true" ? ",\n " : ",";
  return built(comma === "," ? "json" : "json lines", [value], ([part]) => part?.value ?? "", comma);
}

const listed = (open: string, parts: readonly string[], close: string): string =>
  `concat('${open}', ${parts.join(", ', ', ") || "''"}, '${close}')`;

function buildArray(...values: Expr[]): Expr {
  return built("json array", values, (parts) =>
    listed(
      "[",
      parts.map(({ value }) => orNull(value)),
      "]",
    ),
  );
}

export function spacedJsonArray(array: Expr): Expr {
  return built("spaced json", [array], ([part]) => part?.value ?? "", isNested(elementOf(array)) ? ", \n " : ", ");
}

function members(open: string, values: readonly Expr[], close: string): Expr {
  if (values.length % 2 === 1) throw invalidQuery("a JSON object needs keys and values in turn");
  return built(`json members${open}`, values, (parts) => {
    const pairs = parts.flatMap((part, at) =>
      at % 2 === 0 ? [`${part.key()}, ' : ', ${orNull(parts[at + 1]?.value ?? "")}`] : [],
    );
    return listed(open, pairs, close);
  });
}

const asJsonb = (json: Expr): Expr => convert(json, types.jsonb, "sql");

function objectOfTexts(...arrays: Expr[]): Expr {
  return routine(
    "jsonFromTexts",
    arrays.map((array) => sqlCast(asArray(array), arrayOf(types.text))),
    types.json,
  );
}

const builders: readonly (readonly [string, (...args: Expr[]) => Expr])[] = [
  ["to_json(any)", toJson],
  ["json_build_array(...any?)", buildArray],
  ["json_build_object(...any?)", (...values) => members("{", values, "}")],
  ["json_object(anyarray, anyarray?)", objectOfTexts],
];

export const jsonBuilders: readonly Row[] = [
  ...builders.flatMap(([signature, build]) => [
    rule(signature, build),
    rule(signature.replace("json", "jsonb"), (...args) => asJsonb(build(...args))),
  ]),
  rule("array_to_json(array, boolean?)", toJson),
  rule("row_to_json(record, boolean?)", toJson),
];

const aggregates: readonly ReducerRow[] = [
  ["json_agg(any)", (reduce, value) => spacedJsonArray(collecting("sql")(reduce, value))],
  [
    "json_object_agg(any, any)",
    (reduce, key, value) => {
      const pairs = collecting("sql")(reduce, members("", [key, value], ""));
      return lower("json_object_agg", [pairs], types.json, (list) => `'{ ' || ${joined(list, "', '")} || ' }'`);
    },
  ],
];

export const jsonAggregates: readonly ReducerRow[] = aggregates.flatMap(([signature, build]): ReducerRow[] => [
  [signature, build],
  [signature.replace("json", "jsonb"), (reduce, ...args) => asJsonb(build(reduce, ...args))],
]);
