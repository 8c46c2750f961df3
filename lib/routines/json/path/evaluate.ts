// What a path finds. In lax mode an array stands for its items where one value is wanted, and what is missing is no error.
import { invalidValue } from "../../../errors/codes/evaluation.ts";
import { remembering } from "../../shared.ts";
import { Regex } from "../../text/regex-match.ts";
import { sortKey } from "../compare.ts";
import { type Json, jsonNull, plainNumber } from "../document.ts";
import { calculate, toWhole } from "./numbers.ts";
import type { Path, Step } from "./syntax.ts";

/** The document does not fit the path. That makes a condition unknown, and `silent` hides it. */
export class Misfit {
  constructor(readonly reason: string) {}
}

export interface Place {
  readonly strict: boolean;
  readonly root: Json;
  readonly variables: ReadonlyMap<string, Json>;
  readonly current?: Json;
  readonly last?: number;
}

type Truth = boolean | undefined;

function misfit(reason: string): never {
  throw new Misfit(reason);
}

const number = (text: string | number): Json => ({ kind: "number", text: String(text) });
const digitsOf = (json: Json | undefined, what: string): string =>
  json?.kind === "number" ? json.text : misfit(`${what} needs a number`);
const childrenOf = (json: Json): readonly Json[] =>
  json.kind === "array" ? json.items : json.kind === "object" ? json.entries.map(([, value]) => value) : [];

function unwrapped(path: Path, place: Place): Json[] {
  return [...find(path, place)].flatMap((json) => (json.kind === "array" && !place.strict ? json.items : [json]));
}

function oneNumber(values: readonly Json[], what: string): string {
  return digitsOf(values.length === 1 ? values[0] : undefined, what);
}

export function* find(path: Path, place: Place): Generator<Json> {
  switch (path.kind) {
    case "$":
      return yield place.root;
    case "@":
    case "last": {
      const value = path.kind === "@" ? place.current : place.last !== undefined && number(place.last);
      if (!value) throw invalidValue(`${path.kind} has no meaning at this place of a JSON path`);
      return yield value;
    }
    case "constant":
      return yield path.value;
    case "variable": {
      const value = place.variables.get(path.name);
      if (!value) throw invalidValue(`the JSON path has no variable "${path.name}"`);
      return yield value;
    }
    case "steps":
      for (const json of find(path.start, place)) yield* follow(json, path.steps, place, !place.strict);
      return;
    case "sign":
      for (const json of unwrapped(path.operand, place))
        yield number(calculate(path.symbol, "0", digitsOf(json, path.symbol)) ?? "");
      return;
    case "arithmetic": {
      const [left = "", right = ""] = [path.left, path.right].map((side) =>
        oneNumber(unwrapped(side, place), path.symbol),
      );
      return yield number(calculate(path.symbol, left, right) ?? misfit("division by zero"));
    }
    case "condition": {
      const truth = test(path, place);
      return yield truth === undefined ? jsonNull : { kind: "boolean", text: String(truth) };
    }
  }
}

function* follow(json: Json, [step, ...rest]: readonly Step[], place: Place, forgiving: boolean): Generator<Json> {
  if (!step) return yield json;
  const unwraps = step.kind === "method" ? !/type|size/.test(step.name) : /key|values|filter/.test(step.kind);
  for (const item of json.kind === "array" && unwraps && !place.strict ? json.items : [json]) {
    for (const found of take(item, step, place, forgiving))
      yield* follow(found, rest, place, forgiving || step.kind === "descend");
  }
}

function* descend(json: Json, level: number, from: number, to: number): Generator<Json> {
  // `**{last}` means the leaves.
  if (Number.isFinite(from) ? level >= from : level > 0 && "text" in json) yield json;
  if (level < to) for (const child of childrenOf(json)) yield* descend(child, level + 1, from, to);
}

function* take(json: Json, step: Step, place: Place, forgiving: boolean): Generator<Json> {
  const lacks = (what: string): never[] => (forgiving ? [] : misfit(`the ${json.kind} has no ${what}`));
  const items = json.kind === "array" ? json.items : place.strict ? undefined : [json];
  switch (step.kind) {
    case "key": {
      const entry = json.kind === "object" ? json.entries.find(([key]) => key === step.name) : undefined;
      return yield* entry ? [entry[1]] : lacks(`key "${step.name}"`);
    }
    case "values":
      return yield* json.kind === "object" ? childrenOf(json) : lacks("keys");
    case "items":
      return yield* items ?? lacks("items");
    case "descend":
      return yield* descend(json, 0, step.from, step.to);
    case "filter":
      return yield* test(step.condition, { ...place, current: json }) ? [json] : [];
    case "method":
      return yield* step.name === "size" ? (items ? [number(items.length)] : lacks("size")) : [method(step.name, json)];
    case "subscripts":
      if (!items) return yield* lacks("items");
      for (const range of step.ranges) {
        const bound = (path: Path): number =>
          Math.trunc(Number(oneNumber([...find(path, { ...place, last: items.length - 1 })], "a subscript")));
        const [from, to] = [bound(range[0]), bound(range[1])];
        if (Math.max(Math.abs(from), Math.abs(to)) >= 2 ** 31) misfit("a subscript is out of range");
        if (from < 0 || from > to || to >= items.length) lacks("item at that subscript");
        yield* items.slice(Math.max(from, 0), Math.max(to + 1, 0));
      }
  }
}

function method(name: string, json: Json): Json {
  if (name === "type") return { kind: "string", text: json.kind };
  if (name === "floor" || name === "ceiling") return number(toWhole(digitsOf(json, name), name));
  if (name === "abs") return number(digitsOf(json, name).replace("-", ""));
  const text = json.kind === "string" ? json.text : digitsOf(json, name);
  if (!/^\s*[+-]?[\d.]+(?:e[+-]?\d+)?\s*$/i.test(text) || !Number.isFinite(Number(text)))
    misfit(`"${text}" is no double`);
  return json.kind === "string" ? number(plainNumber(String(Number(Number(text).toPrecision(15))))) : json;
}

/** XQuery's flags, by which `.` stops at a line break unless there is an `s`. */
const regexOf = remembering((key) => {
  const [flags = "", pattern = ""] = key.split("\0");
  if (/[^ismq]/.test(flags)) throw invalidValue(`like_regex knows the flags i, s, m and q, not "${flags}"`);
  const lines = flags.includes("m") ? (flags.includes("s") ? "w" : "n") : flags.includes("s") ? "s" : "p";
  return new Regex(pattern, flags.replace(/[sm]/g, "") + lines);
});

function compare(symbol: string, a: Json, b: Json, flags: Json | undefined): Truth {
  if (symbol === "starts" || symbol === "like_regex") {
    if (a.kind !== "string" || b.kind !== "string") return undefined;
    if (symbol === "starts") return a.text.startsWith(b.text);
    return !regexOf(`${flags && "text" in flags ? flags.text : ""}\0${b.text}`)
      .matches([...a.text])
      .next().done;
  }
  const differs = symbol === "!=" || symbol === "<>";
  if (a.kind !== b.kind) return a.kind === "null" || b.kind === "null" ? differs : undefined;
  if (!("text" in a)) return undefined;
  const order = Buffer.compare(Buffer.from(sortKey(a)), Buffer.from(sortKey(b)));
  return differs ? order !== 0 : symbol.includes(order < 0 ? "<" : order > 0 ? ">" : "=");
}

export function exists(path: Path, place: Place): boolean {
  return place.strict ? [...find(path, place)].length > 0 : !find(path, place).next().done;
}

function test(path: Path, place: Place): Truth {
  const [left, right = left, flags] = path.kind === "condition" ? path.operands : [];
  if (path.kind !== "condition" || !left || !right) return undefined;
  const { symbol } = path;
  if (symbol === "&&" || symbol === "||") {
    const [decisive, first] = [symbol === "||", test(left, place)];
    const second = first === decisive ? first : test(right, place);
    return second === decisive || first !== undefined ? second : undefined;
  }
  if (symbol === "!" || symbol === "is unknown") {
    const truth = test(left, place);
    return symbol !== "!" ? truth === undefined : truth === undefined ? truth : !truth;
  }
  try {
    if (symbol === "exists") return exists(left, place);
    const others = unwrapped(right, place);
    const options = flags?.kind === "constant" ? flags.value : undefined;
    const truths = unwrapped(left, place).flatMap((a) => others.map((b) => compare(symbol, a, b, options)));
    const unknown = truths.includes(undefined);
    return truths.includes(true) && !(unknown && place.strict) ? true : unknown ? undefined : false;
  } catch (error) {
    if (error instanceof Misfit) return undefined;
    throw error;
  }
}
