// PostgreSQL's text for arrays and records, as JSON arrays of their items' texts.
import { notA } from "../shared.ts";

type Items = (string | null | Items)[];

const arrayToken = /\s*(?:([{},])|"((?:[^"\\]|\\.)*)"|((?:[^\s{},"\\]|\\.|\s+(?=[^\s{},"]))+))\s*/sy;
const unescaped = (text: string): string => text.replace(/\\(.)/gs, "$1");

export function arrayFromText(text: string, dimensions: string): string {
  const fail = (reason?: string): never => {
    throw notA("array", text, reason);
  };
  const [bounds = ""] = /^\s*(?:\[[-+\d:]+\])+\s*=/.exec(text) ?? [];
  if (/\[(?!1:)[-+\d]+:/.test(bounds)) fail("subscripts always start at 1");
  arrayToken.lastIndex = bounds.length;
  const next = (): RegExpExecArray => arrayToken.exec(text) ?? fail();
  const lengths: number[] = [];
  const list = (depth: number): Items => {
    const items: Items = [];
    for (let [, mark, quoted, bare] = next(); mark !== "}" || items.length > 0; [, mark, quoted, bare] = next()) {
      if (mark && mark !== "{") fail();
      if ((mark === "{") !== depth < Number(dimensions)) fail(`this type has ${dimensions} dimension(s)`);
      items.push(mark ? list(depth + 1) : bare?.toUpperCase() === "NULL" ? null : unescaped(quoted ?? bare ?? ""));
      const [, after] = next();
      if (after === "}") break;
      if (after !== ",") fail();
    }
    lengths[depth] ??= items.length;
    return lengths[depth] === items.length ? items : fail("its rows differ in length");
  };
  const items = next()[1] === "{" ? list(1) : fail();
  if (arrayToken.lastIndex < text.length) fail();
  return JSON.stringify(lengths.includes(0) ? [] : items);
}

export function recordFromText(text: string, count: string): string {
  const inner = /^\s*\((.*)\)\s*$/s.exec(text)?.[1] ?? "";
  const fields = [...`${inner},`.matchAll(/((?:[^,"\\)]|\\.|"(?:[^"\\]|\\.)*")*),/gsy)].map(([, field = ""]) => field);
  if (!text.includes("(") || fields.length !== Number(count) || fields.join() !== inner) throw notA("record", text);
  const unquoted = (field: string): string =>
    field.replace(/\\(.)|"((?:[^"\\]|\\.|"")*)"/gs, (_, plain, quoted) => plain ?? quoted.replace(/["\\](.)/gs, "$1"));
  return JSON.stringify(fields.map((field) => (field === "" ? null : unquoted(field))));
}
