// What the optimiser takes on trust, checked for every row of every table and every mix of types.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { OrreryError } from "#lib/errors/error.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { kernelType, typeName } from "#lib/types/forms.ts";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { aliasOf, exprSql } from "../emit/expr-sql.ts";
import { canFail, literal } from "../plan/expr.ts";
import { isNull } from "../plan/operations.ts";
import { functionExpr } from "./core/lambda.ts";
import { typeOfParameter } from "./core/overloads.ts";
import { enumerations } from "./scope/enumerations.ts";
import { clockMembers, instanceMembers, staticMembers } from "./scope/library.ts";
import { tabledOperators as scopeOperators } from "./scope/operators.ts";
import { attempts } from "./scope/parsing.ts";
import { clockFunctions, sqlFunctions } from "./sql/library.ts";
import { tabledOperators as sqlOperators } from "./sql/operators.ts";
import { bind, column, libraries } from "./testing/expressions.ts";
import { decimals, mixesOf, sampleTypes } from "./testing/samples.ts";

const query = useKernel();
const context = { clock: { now: "2024-03-01 08:30:00.000" }, timeZone: "UTC" };

function attempt(build) {
  try {
    return build();
  } catch (error) {
    if (error instanceof OrreryError && error.fault === "user") return undefined;
    throw error;
  }
}

function nullsThrough(expr, input) {
  return (
    expr === input ||
    (expr.kind === "call" && expr.operation.strict && expr.args.some((arg) => nullsThrough(arg, input)))
  );
}

/** How the expression breaks its promises, if it does: of its type, of never failing, of giving null for null. */
async function faults(expr, args) {
  const columns = args.filter((arg) => arg.kind === "column");
  const sql = exprSql(expr);
  const nulls = columns.filter((input) => nullsThrough(expr, input)).map((input) => `${aliasOf(input)} IS NULL`);
  const rows = canFail(expr) ? `${mixesOf(columns, true)} WHERE ${nulls.join(" OR ") || false}` : mixesOf(columns);
  const leaks = `count(*) FILTER (value IS NOT NULL AND (${nulls.join(" OR ") || false}))`;
  try {
    const [[type, expected, leaked]] = await query(
      `SELECT typeof(any_value(value)), typeof(NULL::${kernelType(expr.type)}), ${leaks}, max(hash(value))
       FROM (SELECT ${sql} AS value${columns.map((input) => `, ${aliasOf(input)}`).join("")} ${rows})`,
    );
    return [...(type === expected ? [] : [`is ${type}, not ${expected}`]), ...(leaked > 0 ? ["is not strict"] : [])];
  } catch (error) {
    // A call that may fail may do so for its other arguments, whichever of them is null.
    const excusable = canFail(expr) && error.fault === "user" && expr.args.some(canFail);
    return excusable ? [] : [error.message];
  }
}

const loose = {
  any: types.int32,
  integer: types.int32,
  decimal: decimals[1],
  array: arrayOf(types.text),
  anyarray: arrayOf(types.text),
  record: { kind: "record", fields: [{ name: "a", type: types.int32 }] },
  map: { kind: "map", key: types.text, value: types.int32 },
};

/** Tried in turn where a function wants constants. */
const constants = ["year", "hour", "hex", "i", "yyyy", "99.9", "Europe/Paris", "en-US", "F2", "UTF8"];

const objects = {
  Regex: 'new Regex("1")',
  Random: "new Random()",
  HashAlgorithm: "MD5.Create()",
};

/** Tried in turn as what a lambda does. */
const lambdaBodies = [
  ([item]) => item,
  ([item]) => isNull(item),
  () => literal(1, types.int32),
  () => literal("", types.text),
];

/** Arguments for the forms that take only what another member gives. */
const unusualInSql = {
  "date_trunc(text, timestamptz, text?)": ["'day'", "now()", "'Asia/Tokyo'"],
  "array_fill(any, int32[], int32[]?)": ["1", "ARRAY[2]"],
  "json_build_object(...any?)": ["1", "2"],
  "jsonb_build_object(...any?)": ["1", "2"],
  "jsonb_set_lax(jsonb, text[], jsonb, boolean?, text?)": ["'{}'", "'{a}'", "NULL"],
  "utc_usec_to(text, int64, int64?)": ["'week'", "1", "2"],
  "digest(text, text)": ["'a'", "'sha1'"],
};
const unusual = {
  "[](GroupCollection, any)": ['Regex.Match("1", "1").Groups', "0"],
  "SqlMap.Create(array)": ["new[] {KeyValuePair.Create(1, 2)}"],
  "DateTime.ParseExact(text, text[], CultureInfo, DateTimeStyles)": [
    '"2024"',
    'new[] {"yyyy"}',
    "CultureInfo.InvariantCulture",
  ],
};

const mood = { kind: "text", enumeration: { name: "mood", labels: ["1", "2"] } };

function candidates(form) {
  if (unusualInSql[form.signature]) return [unusualInSql[form.signature].map((text) => bind("sql", text))];
  if (form.name.startsWith("enum_")) return [form.parameters.map(() => column(mood))];
  if (unusual[form.signature]) return [unusual[form.signature].map((text) => bind("scope", text))];
  const argument = (parameter, constant) => {
    if (enumerations[parameter]) return literal(enumerations[parameter][0], types.text);
    if (parameter.startsWith("Func")) return undefined;
    if (objects[parameter]) return bind("scope", objects[parameter]);
    const type =
      parameter === "any" && form.parameters[0] === "map" && form.name !== "ContainsValue"
        ? types.text
        : (loose[parameter] ?? typeOfParameter(parameter));
    if (!constant) return column(type);
    return type.kind === "text"
      ? literal(constant, type)
      : /^(?:int32|boolean)$/.test(type.kind)
        ? literal(type.kind === "int32" ? 2 : 1, type)
        : column(type);
  };
  const all = [undefined, ...constants].map((constant) => form.parameters.map((each) => argument(each, constant)));
  const ofText = form.parameters.map((each) => (each === "any" ? column(types.text) : argument(each)));
  const lambdas = (args) =>
    lambdaBodies.map((body) =>
      args.map((arg, at) => (form.parameters[at].startsWith("Func") ? functionExpr({ apply: body }) : arg)),
    );
  return [...all, ofText].flatMap(lambdas);
}

function afterOrderBy(form, [receiver, ...rest]) {
  return [form.name.startsWith("ThenBy") ? libraries.scope.member(receiver, "OrderBy", rest) : receiver, ...rest];
}

const tables = [
  ["SQL functions", sqlFunctions, (form, args) => libraries.sql.call(form.name, args, context)],
  ["SQL operators", sqlOperators, (form, args) => libraries.sql.operator(form.name, args)],
  ["SCOPE operators", scopeOperators, (form, args) => libraries.scope.operator(form.name, args)],
  ["static members", staticMembers, (form, args) => form.build(...args)],
  ["instance members", instanceMembers, (form, args) => form.build(...afterOrderBy(form, args))],
];

test.each(tables)("every row of the %s keeps its promises", async (_name, table, build) => {
  const broken = [];
  // The binder runs set_config as a statement, and its row only refuses the other uses.
  for (const form of table.rows.filter(({ name }) => name !== "set_config")) {
    const args = candidates(form).find((each) => attempt(() => build(form, each)));
    const found = args ? await faults(build(form, args), args) : ["takes no sample arguments"];
    broken.push(...found.map((fault) => `${form.signature}: ${fault}`));
  }
  expect(broken).toEqual([]);
});

describe.each(["sql", "scope"])("in %s", (dialect) => {
  const library = libraries[dialect];
  const check = async (cases) => {
    const broken = [];
    let checked = 0;
    for (const [label, argumentTypes, build] of cases) {
      const args = argumentTypes.map((type) => column(type));
      const expr = attempt(() => build(...args));
      if (!expr) continue;
      checked++;
      const found = await faults(expr, args);
      broken.push(...found.map((fault) => `${label} of ${argumentTypes.map(kernelType)}: ${fault}`));
    }
    expect(broken).toEqual([]);
    expect(checked).toBeGreaterThan(100);
  };
  const pairsOf = (list) => list.flatMap((a) => list.map((b) => [a, b]));

  test("every cast keeps its promises", () =>
    check(
      pairsOf(sampleTypes).map(([from, to]) => [`a cast to ${typeName(to)}`, [from], (x) => library.cast(x, to, true)]),
    ));

  test("every mix of numbers keeps its promises", () => {
    const numbers = [types.int8, types.uint32, types.int64, types.uint64, types.float32, ...decimals];
    const operate = (symbol) => (a, b) => library.operator(symbol, [a, b]);
    return check(
      ["-", "*", "/", "%", "<", "&", "<<"].flatMap((symbol) =>
        pairsOf(numbers).map((pair) => [symbol, pair, operate(symbol)]),
      ),
    );
  });
});

test("the manual lists exactly the names there are", () => {
  const manual = readFileSync(new URL("../../../docs/functions.md", import.meta.url), "utf8");
  const listed = (heading) => {
    const [section] = manual.split(`\n## ${heading}\n`)[1].split("\n## ");
    const names = section.split("\n").flatMap((line) => {
      const [, group, cell = ""] = line.split("|");
      const owner = /^ `(\w+)` +$/.exec(group ?? "")?.[1];
      return [...cell.matchAll(/`([^`]+)`/g)].map(([, name]) =>
        owner && !/^(?:new |REGEX$)/.test(name) ? `${owner}.${name}` : name,
      );
    });
    return [...new Set(names)].sort();
  };
  const namesOf = (table, ...others) => [...new Set([...table.rows.map(({ name }) => name), ...others])].sort();
  const numberType = /^(?:S?Byte|U?Int\d+)\./;
  const statics = namesOf(staticMembers, ...clockMembers.keys(), ...namesOf(attempts)).map((name) =>
    name.replace(numberType, "Int32."),
  );
  expect(listed("SQL functions")).toEqual(
    namesOf(sqlFunctions, ...clockFunctions.keys(), ...libraries.sql.aggregates.keys()),
  );
  expect(listed("SCOPE aggregates")).toEqual([...libraries.scope.aggregates.keys()].sort());
  expect(listed("SCOPE members of values")).toEqual(namesOf(instanceMembers));
  expect(listed("SCOPE static members")).toEqual([...new Set(statics)].sort());
});
