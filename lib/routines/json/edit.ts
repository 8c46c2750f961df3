// Changed copies of jsonb values.
import { invalidValue, nullValue } from "../../errors/codes/evaluation.ts";
import { type Json, jsonArray, jsonObject } from "./document.ts";

export type Edit = "delete" | "replace" | "set" | "before" | "after";

export function indexOf(step: string): number | undefined {
  return /^\s*[+-]?\d{1,10}$/.test(step) ? Number(step) : undefined;
}

/** `replace` changes only what exists, and `set` also adds the path's last step. */
export function edited(json: Json, path: readonly (string | null)[], edit: Edit, value: Json): Json {
  const [step, ...rest] = path;
  if (step === null) throw nullValue("a step of a JSON path is null");
  if (step === undefined || "text" in json) return json;
  const adds = rest.length === 0 && edit !== "delete" && edit !== "replace";
  const inserts = edit === "before" || edit === "after";
  const changed = (old: Json): Json[] => {
    if (rest.length > 0) return [edited(old, rest, edit, value)];
    return { delete: [], replace: [value], set: [value], before: [value, old], after: [old, value] }[edit];
  };
  if (json.kind === "object") {
    if (!json.entries.some(([key]) => key === step)) return adds ? jsonObject([...json.entries, [step, value]]) : json;
    if (adds && inserts) throw invalidValue(`jsonb_insert cannot replace the key "${step}"`);
    return jsonObject(
      json.entries.flatMap(([key, old]) => (key === step ? changed(old) : [old]).map((each) => [key, each] as const)),
    );
  }
  if (json.items.length === 0 && (edit === "delete" || edit === "replace")) return json;
  const index = indexOf(step);
  if (index === undefined)
    throw invalidValue(`the step "${step}" of a JSON path meets an array, and is not an integer`);
  const { items } = json;
  const at = index < 0 ? index + items.length : index;
  if (at >= 0 && at < items.length)
    return jsonArray(items.flatMap((old, place) => (place === at ? changed(old) : [old])));
  return adds ? jsonArray(at < 0 ? [value, ...items] : [...items, value]) : json;
}

export function concatenated(left: Json, right: Json): Json {
  if (left.kind === "object" && right.kind === "object") return jsonObject([...left.entries, ...right.entries]);
  return jsonArray([left, right].flatMap((json) => (json.kind === "array" ? json.items : [json])));
}

export function withoutKeys(json: Json, keys: readonly (string | null)[]): Json {
  if (json.kind === "object") return jsonObject(json.entries.filter(([key]) => !keys.includes(key)));
  if (json.kind !== "array") throw invalidValue("nothing can be deleted from a JSON scalar");
  return jsonArray(json.items.filter((item) => item.kind !== "string" || !keys.includes(item.text)));
}

export function withoutNulls(json: Json): Json {
  if (json.kind === "array") return jsonArray(json.items.map(withoutNulls));
  if (json.kind !== "object") return json;
  return jsonObject(
    json.entries.flatMap(([key, value]) => (value.kind === "null" ? [] : [[key, withoutNulls(value)] as const])),
  );
}
