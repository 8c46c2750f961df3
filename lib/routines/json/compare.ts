// Order and containment among jsonb values.
import type { Json } from "./document.ts";

const counted = (count: number): string => String(count).padStart(9, "0");
const terminated = (text: string): string => `${text.replaceAll("\x01", "\x01\x02")}\x01\x01`;

function numberKey(text: string): string {
  const [whole = "", fraction = ""] = text.replace("-", "").split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return "1";
  const size = counted(5e8 + digits.length - fraction.length) + digits.replace(/0+$/, "");
  return text.startsWith("-") ? `0${size.replace(/\d/g, (digit) => String(9 - Number(digit)))}~` : `2${size} `;
}

function keyOf(json: Json): string {
  switch (json.kind) {
    case "null":
      return "1";
    case "string":
      return `2${terminated(json.text)}`;
    case "number":
      return `3${numberKey(json.text)}`;
    case "boolean":
      return `4${json.text.charAt(0)}`;
    case "array":
      return `5${counted(json.items.length)}${json.items.map(keyOf).join("")}`;
    case "object":
      return `6${counted(json.entries.length)}${json.entries.map(([key, value]) => terminated(key) + keyOf(value)).join("")}`;
  }
}

/** Text whose bytes compare as the values do. In PostgreSQL an empty array on its own comes before all else. */
export function sortKey(json: Json): string {
  return json.kind === "array" && json.items.length === 0 ? "0" : keyOf(json);
}

function holds(outer: Json, inner: Json): boolean {
  if (outer.kind === "object" && inner.kind === "object") {
    const values = inner.entries.length > 4 ? new Map(outer.entries) : undefined;
    return inner.entries.every(([key, part]) => {
      const value = values ? values.get(key) : outer.entries.findLast(([name]) => name === key)?.[1];
      return value !== undefined && holds(value, part);
    });
  }
  if (outer.kind === "array" && inner.kind === "array") {
    const scalars = new Set(outer.items.filter((item) => "text" in item).map(keyOf));
    return inner.items.every((part) =>
      "text" in part ? scalars.has(keyOf(part)) : outer.items.some((item) => holds(item, part)),
    );
  }
  if (!("text" in outer && "text" in inner) || outer.kind !== inner.kind) return false;
  return outer.text === inner.text || (outer.kind === "number" && keyOf(outer) === keyOf(inner));
}

/** Only at the top does an array contain a bare scalar. */
export function contains(outer: Json, inner: Json): boolean {
  return holds(outer, outer.kind === "array" && "text" in inner ? { kind: "array", items: [inner] } : inner);
}

export function hasKey(json: Json, key: string): boolean {
  if (json.kind === "object") return json.entries.some(([name]) => name === key);
  return (json.kind === "array" ? json.items : [json]).some((item) => item.kind === "string" && item.text === key);
}
