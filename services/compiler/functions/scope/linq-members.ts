// LINQ's methods that go through a sequence once. They compute all its items, where .NET computes those asked for.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { type DataType, isInteger, isNested, isNumeric, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import { call, type Expr, literal, type Operation } from "../../plan/expr.ts";
import { caseWhen, compare, not } from "../../plan/operations.ts";
import { asDecimal, convert } from "../core/conversions.ts";
import { divideDecimals } from "../core/decimal-division.ts";
import { abstraction, applying, elementOf, filterItems, letValue, letValues, mapItems } from "../core/lambda.ts";
import { type Check, kernel, lower, total } from "../core/lowering.ts";
import { arrayOfItems, recordField, recordOf } from "../core/nested.ts";
import { bitsOf, decimalOf, digitsOf, standardDecimal } from "../core/numbers.ts";
import { alias, type Build, type Row, rule } from "../core/overloads.ts";
import { mapOfPairs, repeated } from "./construction.ts";
import { concatenated, extremeItem, flattened, positionIn } from "./linq-order.ts";
import { pairOf } from "./objects.ts";
import { bytesOf, sequenceOf } from "./sequences.ts";
import { required, scopeAssign, scopeName, scopeRules } from "./types.ts";

const zero = literal(0, types.int32);
const lengthOf = (list: Expr, type = types.int32): Expr => lower("Count", [list], type, kernel("len"), total);
const isEmpty = (list: Expr): Expr => compare("=", lengthOf(list), zero);

const testing =
  (predicate: Expr): Build =>
  (...args) =>
    scopeAssign(applying(predicate)(...args), types.boolean);
const where: Build = (list, predicate) => (predicate ? filterItems(list, testing(predicate)) : list);
const select: Build = (list, selector) => (selector ? mapItems(list, applying(selector)) : list);

const selectMany: Build = (list, selector, result) =>
  flattened(
    mapItems(list, (item, position) => {
      const inner = required(sequenceOf(applying(selector)(item, position)), "a sequence in SelectMany");
      return result ? mapItems(inner, (each) => applying(result, 2)(item, each)) : inner;
    }),
  );

/** The default of a value type is 0 or null according to a `?`, which the plan does not keep. */
function defaultItem(name: string, type: DataType): Expr {
  if (type.kind === "text" || type.kind === "bytes" || isNested(type)) return literal(null, type);
  throw notSupported(`${name} without a default for ${scopeName(type)} items`).hinting(
    "give one, as in DefaultIfEmpty(0).First()",
  );
}

function picking(name: string, position: number): Row[] {
  const pick = (list: Expr, orDefault: boolean): Expr => {
    const member = orDefault ? `${name}OrDefault` : name;
    const checks = (items: string): Check[] => [
      ...(orDefault ? [] : [[`len(${items}) = 0`, outOfRange, quoteText(`${name}() of an empty array`)] as const]),
      ...(name === "Single"
        ? [[`len(${items}) > 1`, invalidValue, quoteText(`${member}() of several items`)] as const]
        : []),
    ];
    const type = orDefault ? defaultItem(member, elementOf(list)).type : elementOf(list);
    return lower(member, [list], type, (items) => `(${items})[${position}]`, { checks });
  };
  return [
    rule(`array#${name}(Func?)`, (list, predicate) => pick(where(list, predicate), false)),
    rule(`array#${name}OrDefault(Func?)`, (list, predicate) => pick(where(list, predicate), true)),
  ];
}

const skip: Build = (list, count) =>
  lower("Skip", [list, count], list.type, (items, n) => `(${items})[${n} * CAST(${n} > 0 AS BIGINT) + 1:]`, total);
const take: Build = (list, count) =>
  lower("Take", [list, count], list.type, (items, n) => `(${items})[1:${n} * CAST(${n} > 0 AS BIGINT)]`, total);

/** Skip or Take of as many items as pass before the first that does not. */
const whilst =
  (cut: Build): Build =>
  (source, predicate) =>
    letValue(source, (list) =>
      letValue(positionIn(mapItems(list, testing(predicate)), literal(false, types.boolean)), (stop) =>
        cut(list, caseWhen([[compare("<", stop, zero), lengthOf(list)]], stop)),
      ),
    );

function sum(list: Expr, wide = false): Expr {
  const item = elementOf(list);
  if (!isNumeric(item)) throw typeMismatch(`${scopeName(item)} items cannot be added up`);
  const { scale, trimmed } = item.kind === "decimal" ? digitsOf(item) : { scale: 0, trimmed: false };
  let type = isInteger(item) && bitsOf(item) < 32 ? types.int32 : item;
  if (item.kind === "decimal") type = decimalOf(maxDecimalPrecision, scale, trimmed);
  else if (wide) type = types.float64;
  const exact = isInteger(type) ? decimalOf(maxDecimalPrecision, 0) : type;
  const whole = lower("Sum", [list], exact, (items) => `COALESCE(list_sum(${items}), 0)`, { strict: false });
  return convert(whole, type, "scope");
}

/** Null if there is no item but null. */
const average: Build = (source) =>
  letValue(source, (list) => {
    const count = lower("items", [list], types.int64, (items) => `nullif(list_count(${items}), 0)`, total);
    const whole = sum(list, true);
    if (whole.type.kind === "decimal") return divideDecimals(whole, asDecimal(count), true);
    const mean = lower("mean", [whole, count], types.float64, (s, n) => `${s} / ${n}`, total);
    return elementOf(list).kind === "float32" ? convert(mean, types.float32, "scope") : mean;
  });

/** The kernel folds a list of one type, so each step holds both a running value and an item. */
function fold(list: Expr, written: Expr, step: Expr): Expr {
  const seed = written.type.kind === "decimal" ? scopeAssign(written, standardDecimal) : written;
  const [noValue, noItem] = [literal(null, seed.type), literal(null, elementOf(list))];
  const stepOf: Build = (value, item) =>
    recordOf([
      ["value", value],
      ["item", item],
    ]);
  const steps = concatenated(
    arrayOfItems([stepOf(seed, noItem)], scopeRules),
    mapItems(list, (item) => stepOf(noValue, item)),
  );
  const type = elementOf(steps);
  const inner = abstraction([type, type], (soFar, next) =>
    stepOf(scopeAssign(applying(step, 2)(recordField(soFar, "value"), recordField(next, "item")), seed.type), noItem),
  );
  const emit: Operation["emit"] = ([items, body]) => `list_reduce(${items}, ${inner.sql(body)})`;
  return recordField(call({ name: `fold ${inner.label}`, total: true, emit }, [steps, inner.body], type), "value");
}

const [first] = picking("First", 1) as [Row];

const zip: Build = (a, b, result) =>
  letValues([a, b], (left, right) =>
    mapItems(take(left, lengthOf(right)), (item, position) => applying(result, 2)(item, itemOrNull(right, position))),
  );

const itemOrNull: Build = (list, position) =>
  lower(
    "item",
    [list, position],
    elementOf(list),
    (items, at) => `CASE WHEN ${at} >= 0 THEN (${items})[CAST(${at} AS BIGINT) + 1] END`,
    total,
  );

const single = (list: Expr, item: Expr): Expr => arrayOfItems([scopeAssign(item, elementOf(list))], scopeRules);
const append: Build = (list, item) => concatenated(list, single(list, item));
const prepend: Build = (list, item) => concatenated(single(list, item), list);

export const linqMembers: readonly Row[] = alias(
  [
    // The second parameter of these lambdas is the item's position.
    ...["Func", "Func2"].flatMap((lambda) => [
      rule(`array#Select(${lambda})`, select),
      rule(`array#SelectMany(${lambda}, Func2?)`, selectMany),
      rule(`array#Where(${lambda})`, where),
      rule(`array#SkipWhile(${lambda})`, whilst(skip)),
      rule(`array#TakeWhile(${lambda})`, whilst(take)),
    ]),
    rule("array#Count(Func?)", (list, predicate) => lengthOf(where(list, predicate))),
    rule("array#LongCount(Func?)", (list, predicate) => lengthOf(where(list, predicate), types.int64)),
    rule("array#Any(Func?)", (list, predicate) => not(isEmpty(where(list, predicate)))),
    rule("array#All(Func)", (list, predicate) => isEmpty(filterItems(list, (item) => not(testing(predicate)(item))))),
    ...picking("First", 1),
    ...picking("Last", -1),
    ...picking("Single", 1),
    rule("array#ElementAtOrDefault(int32)", (list, position) => {
      defaultItem("ElementAtOrDefault", elementOf(list));
      return itemOrNull(list, position);
    }),
    rule("array#DefaultIfEmpty(any?)", (source, item = defaultItem("DefaultIfEmpty", elementOf(source))) =>
      letValue(source, (list) => caseWhen([[isEmpty(list), single(list, item)]], list)),
    ),
    rule("array#Skip(int32)", skip),
    rule("array#Take(int32)", take),
    rule("array#Reverse()", (list) => lower("Reverse", [list], list.type, kernel("list_reverse"), total)),
    rule("array#Append(any)", append),
    rule("array#Prepend(any)", prepend),
    rule("array#Zip(array, Func2)", zip),
    rule("array#Sum(Func?)", (list, selector) => sum(select(list, selector))),
    rule("array#Average(Func?)", (list, selector) => average(select(list, selector))),
    rule("array#Min(Func?)", (list, selector) => extremeItem(select(list, selector), false)),
    rule("array#Max(Func?)", (list, selector) => extremeItem(select(list, selector), true)),
    rule("array#Aggregate(Func2)", (source, step) =>
      letValue(source, (list) => fold(skip(list, literal(1, types.int32)), first.build(list), step)),
    ),
    rule("array#Aggregate(any, Func2, Func?)", (list, seed, step, finish) =>
      finish ? applying(finish)(fold(list, seed, step)) : fold(list, seed, step),
    ),
    rule("array#ToDictionary(Func, Func?)", (list, key, value) =>
      mapOfPairs(mapItems(list, (item) => pairOf(applying(key)(item), value ? applying(value)(item) : item))),
    ),
    rule("array#ToArray()", (list) => (elementOf(list).kind === "uint8" ? bytesOf(list) : list)),
    rule("array#ToList()", (list) => list),
    rule("Enumerable.Repeat(any, int32)", repeated),
  ],
  { AsEnumerable: "ToList" },
);
