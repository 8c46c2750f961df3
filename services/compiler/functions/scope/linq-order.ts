// LINQ's methods that compare items: sorting, sets, groups and joins.
import { present } from "#lib/errors/assert.ts";
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { lambdaName, once } from "#lib/kernel/sql.ts";
import { isFloat, isNested, types } from "#lib/types/data-type.ts";
import { eachOf } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { compare, isNull, not } from "../../plan/operations.ts";
import { comparable, unify } from "../core/coercion.ts";
import { applying, elementOf, filterItems, letValue, letValues, mapItems } from "../core/lambda.ts";
import { kernel, lower, lowerPlain, nullAware, total } from "../core/lowering.ts";
import { recordField, recordOf } from "../core/nested.ts";
import { type Build, type Row, rule } from "../core/overloads.ts";
import { acceptingNull } from "./forms.ts";
import { folded } from "./string-members.ts";
import { scopeAssign, scopeName, scopeRules, weekdayNumber } from "./types.ts";

interface SortKey {
  readonly of: (item: Expr) => Expr;
  readonly descending: boolean;
  readonly comparer: Expr | undefined;
}

/** Values that the kernel orders as .NET does the key: strings by the culture, and NaN first. */
function sortable(written: Expr, comparer: Expr | undefined): Expr {
  const key = weekdayNumber(written) ?? written;
  if (isNested(key.type) && key.type.kind !== "record")
    throw typeMismatch(`${scopeName(key.type)} values cannot be sorted`);
  if (key.type.kind === "record") {
    const { fields } = key.type;
    return letValue(key, (all) =>
      recordOf(fields.map(({ name }) => [name, sortable(recordField(all, name), undefined)])),
    );
  }
  if (isFloat(key.type))
    return letValue(key, (x) =>
      recordOf([
        ["number", not(lower("isnan", [x], types.boolean, kernel("isnan"), total))],
        ["x", x],
      ]),
    );
  if (key.type.kind !== "text") return key;
  const text = folded(key, comparer);
  if (comparer?.kind === "literal" && comparer.value?.startsWith("Ordinal")) return text;
  return lower("collated", [text], types.text, (s) => `icu_sort_key(${s}, 'en_us')`, total);
}

/** Null is least, and equal items keep their order. */
function sorted(source: Expr, keys: readonly SortKey[]): Expr {
  const directions = [...keys.map(({ descending }) => descending), false];
  const keySql = (sqls: readonly string[]): string =>
    `create_sort_key(${sqls.map((sql, at) => `${sql}, '${directions[at] ? "DESC NULLS LAST" : "ASC NULLS FIRST"}'`).join(", ")})`;
  return letValue(source, (list) => {
    const ranks = mapItems(list, (item, position) => {
      const values = [...keys.map((key) => nullFirst(sortable(key.of(item), key.comparer))), position];
      return lowerPlain(`sort key ${directions}`, values, types.bytes, keySql, nullAware);
    });
    return lower(
      "sorted",
      [list, ranks],
      list.type,
      (items, by) => `list_select(${items}, list_grade_up(${by}))`,
      total,
    );
  });
}

/** Inside a record the kernel puts null last. */
function nullFirst(key: Expr): Expr {
  const { type } = key;
  if (type.kind !== "record") return key;
  return letValue(key, (all) =>
    recordOf(
      type.fields.flatMap(
        ({ name }, at) =>
          [
            [`has${at}`, not(isNull(recordField(all, name)))],
            [`key${at}`, nullFirst(recordField(all, name))],
          ] as const,
      ),
    ),
  );
}

/** What each result of OrderBy sorted and by what, for a ThenBy after it. */
const orderings = new WeakMap<Expr, { readonly source: Expr; readonly keys: readonly SortKey[] }>();

function ordering(name: string): Row {
  const form = rule(`array#${name}(Func, StringComparer?)`, (list, selector, comparer) => {
    const earlier = name.startsWith("ThenBy") ? orderings.get(list) : { source: list, keys: [] };
    if (!earlier) throw typeMismatch(`${name} must directly follow OrderBy`);
    const keys = [...earlier.keys, { of: applying(selector), descending: name.endsWith("Descending"), comparer }];
    const result = sorted(earlier.source, keys);
    orderings.set(result, { source: earlier.source, keys });
    return result;
  });
  return name.startsWith("ThenBy") ? acceptingNull(form) : form;
}

/** Null if there is no item but null. */
export function extremeItem(list: Expr, descending: boolean): Expr {
  const type = elementOf(list);
  if (type.kind !== "text" && !isFloat(type) && !isNested(type)) {
    return lower(descending ? "Max" : "Min", [list], type, kernel(descending ? "list_max" : "list_min"), total);
  }
  const given = filterItems(list, (item) => not(isNull(item)));
  return lower(
    "head",
    [sorted(given, [{ of: (item) => item, descending, comparer: undefined }])],
    type,
    (all) => `(${all})[1]`,
    total,
  );
}

export function positionIn(list: Expr, item: Expr): Expr {
  const template = (items: string, sought: string): string => `COALESCE(list_position(${items}, ${sought}), 0) - 1`;
  return lower("IndexOf", [list, scopeAssign(item, elementOf(list))], types.int32, template, nullAware);
}

export const contains: Build = (list, item) => compare(">=", positionIn(list, item), literal(0, types.int32));

const keysOf = (list: Expr, comparer: Expr | undefined): Expr =>
  comparer ? mapItems(list, (item) => folded(item, comparer)) : list;

/** The first item of each key. Sorting finds them in less than quadratic time. */
function firstOfEach(list: Expr, keys: Expr): Expr {
  const [key, at] = [lambdaName(), lambdaName()];
  const template = (items: string, all: string): string =>
    once(`list_sort(list_transform(${all}, lambda ${key}, ${at}: {k: ${key}, i: ${at}}))`, (order) => {
      const firsts = `list_filter(${order}, lambda ${key}, ${at}: ${at} = 1 OR ${key}.k IS DISTINCT FROM ${order}[${at} - 1].k)`;
      return `list_select(${items}, list_sort(${eachOf(firsts, (first) => `${first}.i`)}))`;
    });
  return lower("Distinct", [list, keys], list.type, template, total);
}

const distinct: Build = (source, comparer) => letValue(source, (list) => firstOfEach(list, keysOf(list, comparer)));

export const concatenated: Build = (...lists) => {
  const unified = unify(lists, "a sequence", scopeRules);
  return lower("Concat", unified, present(unified[0]).type, kernel("list_concat"), nullAware);
};

function sifting(name: string, keeps: (found: Expr) => Expr): Row {
  return rule(`array#${name}(array, StringComparer?)`, (first, second, comparer) => {
    const [list = first, other = second] = unify([first, second], name, scopeRules);
    return letValues([distinct(list, comparer), keysOf(other, comparer)], (items, keys) =>
      filterItems(items, (item) => keeps(contains(keys, folded(item, comparer)))),
    );
  });
}

/** Each item beside its key, so that keys are computed once. */
const keyed = (list: Expr, key: Expr, value: (item: Expr) => Expr = (item) => item): Expr =>
  mapItems(list, (item) =>
    recordOf([
      ["key", applying(key)(item)],
      ["item", value(item)],
    ]),
  );

function itemsWith(entries: Expr, key: Expr, equality: "=" | "=="): Expr {
  const matches = (entry: Expr): Expr => {
    const [a = key, b = key] = comparable([recordField(entry, "key"), key], scopeRules);
    return compare(equality, a, b);
  };
  return mapItems(filterItems(entries, matches), (entry) => recordField(entry, "item"));
}

/** Groups come in the order of their first items. */
function groups(list: Expr, key: Expr, element: Expr | undefined, result: Expr | undefined): Expr {
  return letValue(keyed(list, key, element && applying(element)), (entries) =>
    mapItems(distinct(mapItems(entries, (entry) => recordField(entry, "key"))), (each) => {
      const items = itemsWith(entries, each, "==");
      return result
        ? applying(result, 2)(each, items)
        : recordOf([
            ["Key", each],
            ["<Grouping>", items],
          ]);
    }),
  );
}

export function flattened(lists: Expr): Expr {
  return lower("flatten", [lists], elementOf(lists), kernel("flatten"), total);
}

/** Null keys match nothing. */
function joining(name: string, build: (item: Expr, partners: Expr, result: Build) => Expr, finish: Build): Row {
  return rule(`array#${name}(array, Func, Func, Func2)`, (outer, inner, outerKey, innerKey, result) =>
    letValues([outer, keyed(inner, innerKey)], (items, entries) =>
      finish(
        mapItems(items, (item) =>
          letValue(applying(outerKey)(item), (key) => build(item, itemsWith(entries, key, "="), applying(result, 2))),
        ),
      ),
    ),
  );
}

export const comparingMembers: readonly Row[] = [
  ...["OrderBy", "OrderByDescending", "ThenBy", "ThenByDescending"].map(ordering),
  rule("array#Contains(any, StringComparer?)", (list, item, comparer) =>
    contains(keysOf(list, comparer), folded(item, comparer)),
  ),
  rule("array#IndexOf(any)", positionIn),
  rule("Array.IndexOf(array, any)", positionIn),
  rule("array#Distinct(StringComparer?)", distinct),
  rule("array#Concat(array)", concatenated),
  rule("array#Union(array, StringComparer?)", (first, second, comparer) =>
    distinct(concatenated(first, second), comparer),
  ),
  sifting("Intersect", (found) => found),
  sifting("Except", not),
  rule("array#SequenceEqual(array)", (first, second) => {
    const [a = first, b = second] = unify([first, second], "SequenceEqual", scopeRules);
    return compare("==", a, b);
  }),
  rule("array#GroupBy(Func, Func?)", (list, key, element) => groups(list, key, element, undefined)),
  rule("array#GroupBy(Func, Func2)", (list, key, result) => groups(list, key, undefined, result)),
  rule("array#GroupBy(Func, Func, Func2)", groups),
  joining("Join", (item, partners, result) => mapItems(partners, (partner) => result(item, partner)), flattened),
  joining(
    "GroupJoin",
    (item, partners, result) => result(item, partners),
    (results) => results,
  ),
];
