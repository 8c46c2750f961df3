// A part of a jsonb value's text is the text of that part, so json and jsonb share the routines that only read.

import { invalidValue, nullValue } from "../../errors/codes/evaluation.ts";
import { remembering } from "../shared.ts";
import { contains, hasKey, sortKey } from "./compare.ts";
import { checkJson, type Entry, type Json, jsonNull, printCompact, printJsonb, readJson } from "./document.ts";
import { concatenated, type Edit, edited, indexOf, withoutKeys, withoutNulls } from "./edit.ts";

type Texts = (string | null)[];

/** A key, an index, or in brackets a text that may be either. */
export type Step = string | number | null | readonly [string | null];

/** `text` gives a string without its quotes, and JSON's null as null. */
type Form = "json" | "text";

const stepsOf = remembering((steps): Step[] => JSON.parse(steps));
const soughtOf = remembering(readJson);

function shown(json: Json | undefined, form: Form): string | undefined {
  if (form === "text" && json?.kind === "null") return undefined;
  return form === "text" && json?.kind === "string" ? json.text : json?.source;
}

function child(json: Json | undefined, step: Step): Json | undefined {
  const [key, index] = typeof step === "object" ? [step?.[0], indexOf(step?.[0] ?? "")] : [step, step];
  if (json?.kind === "object") return json.entries.findLast(([name]) => name === key)?.[1];
  return json?.kind === "array" && typeof index === "number" ? json.items.at(index) : undefined;
}

function itemsOf(text: string): readonly Json[] {
  const json = readJson(text);
  if (json.kind !== "array") throw invalidValue(`expected a JSON array, but the value is of type ${json.kind}`);
  return json.items;
}

function entriesOf(text: string): readonly Entry[] {
  const json = readJson(text);
  if (json.kind !== "object") throw invalidValue(`expected a JSON object, but the value is of type ${json.kind}`);
  return json.entries;
}

function container(text: string): Json {
  const json = readJson(text);
  if ("text" in json) throw invalidValue("a JSON scalar has no parts to change");
  return json;
}

function keysAmong(text: string, keys: string): boolean[] {
  const json = readJson(text);
  return (JSON.parse(keys) as Texts).flatMap((key) => (key === null ? [] : [hasKey(json, key)]));
}

/** Keys and values in turn, or in two lists. */
function jsonFromTexts(first: string, second?: string): string {
  const all = (JSON.parse(first) as Texts[]).flat();
  const keys = second ? all : all.filter((_, at) => at % 2 === 0);
  const values: Texts = second ? JSON.parse(second) : all.filter((_, at) => at % 2 === 1);
  if (keys.length !== values.length) throw invalidValue("an object needs as many values as keys");
  if (keys.includes(null)) throw nullValue("the key of a JSON object cannot be null");
  return `{${keys.map((key, at) => `${JSON.stringify(key)} : ${JSON.stringify(values[at])}`).join(", ")}}`;
}

/** From an array of keys and values in turn. */
function jsonFromItems(text: string): string {
  const items = itemsOf(text);
  if (items.length % 2 === 1) throw invalidValue("an object needs as many values as keys");
  const pairs = items.flatMap((key, at) => {
    if (at % 2 === 1) return [];
    if (!("text" in key) || key.kind === "null") throw invalidValue(`the key of a JSON object cannot be ${key.source}`);
    return [`${JSON.stringify(key.text)} : ${items[at + 1]?.source}`];
  });
  return `{${pairs.join(", ")}}`;
}

function jsonbDeleteAt(text: string, index: string): string {
  itemsOf(text);
  return printJsonb(edited(readJson(text), [index], "delete", jsonNull));
}

export const jsonRoutines = {
  json: checkJson,
  jsonb: (text: string): string => printJsonb(readJson(checkJson(text))),
  jsonString: (text: string): string => JSON.stringify(text),
  jsonAt: (text: string, steps: string, form: Form): string | undefined =>
    shown(stepsOf(steps).reduce(child, readJson(text)), form),
  /** To `->`, a jsonb scalar is an array that holds it. */
  jsonbAt: (text: string, steps: string, form: Form): string | undefined => {
    const next = (json: Json | undefined, step: Step): Json | undefined =>
      json && "text" in json && (step === 0 || step === -1) ? json : child(json, step);
    return shown(stepsOf(steps).reduce(next, readJson(text)), form);
  },
  jsonObject: (text: string): string => entriesOf(text) && text,
  jsonLength: (text: string): number => itemsOf(text).length,
  jsonItems: (text: string, form: Form): string => JSON.stringify(itemsOf(text).map((item) => shown(item, form))),
  jsonEntries: (text: string, form: Form): string =>
    JSON.stringify(entriesOf(text).map(([key, value]) => ({ key, value: shown(value, form) ?? null }))),
  jsonFromItems,
  jsonFromTexts,
  jsonStripNulls: (text: string): string => printCompact(withoutNulls(readJson(text))),
  jsonbKey: (text: string): string => sortKey(readJson(text)),
  jsonbTrimmed: (text: string): string =>
    text.replace(/"(?:[^"\\]|\\.)*"|\.\d+/g, (token) => (token.startsWith(".") ? token.replace(/\.?0*$/, "") : token)),
  jsonbPretty: (text: string): string => printJsonb(readJson(text), ""),
  jsonbContains: (outer: string, inner: string): boolean => contains(readJson(outer), soughtOf(inner)),
  jsonbHas: (text: string, key: string): boolean => hasKey(readJson(text), key),
  jsonbHasAny: (text: string, keys: string): boolean => keysAmong(text, keys).includes(true),
  jsonbHasAll: (text: string, keys: string): boolean => !keysAmong(text, keys).includes(false),
  jsonbConcat: (left: string, right: string): string => printJsonb(concatenated(readJson(left), readJson(right))),
  jsonbDelete: (text: string, keys: string): string => printJsonb(withoutKeys(readJson(text), JSON.parse(keys))),
  jsonbDeleteAt,
  jsonbEdit: (text: string, path: string, edit: Edit, value: string): string =>
    printJsonb(edited(container(text), JSON.parse(path), edit, readJson(value))),
};
