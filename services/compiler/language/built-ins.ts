// The functions and members that each dialect has, with their signatures.
import type { Suggestion } from "#lib/language/assistance.ts";
import { sqlFunctionRows } from "../binder/catalog/describe/functions.ts";
import type { Row } from "../functions/core/overloads.ts";
import { clockMembers, instanceMembers, scopeLibrary, staticMembers } from "../functions/scope/library.ts";

/** One for each name, with a line for each of its forms. */
export function functionsOf(forms: readonly (readonly [name: string, signature: string])[]): Suggestion[] {
  const lines = new Map<string, Set<string>>();
  for (const [name, signature] of forms) lines.set(name, (lines.get(name) ?? new Set<string>()).add(signature));
  return [...lines].map(([text, signatures]) => ({ text, kind: "function", detail: [...signatures].join("\n") }));
}

export const sqlBuiltIns = functionsOf(
  sqlFunctionRows().map(([name = "", parameters, result, kind]) => [
    name,
    kind === "scalar" || kind === "set" ? `${name}(${parameters})${result && ` → ${result}`}` : `${name}(…): ${kind}`,
  ]),
);

const formOf = ({ name, signature }: Row): [string, string] => [name, signature];

const statics = [
  ...staticMembers.rows.map(formOf),
  ...[...clockMembers.keys()].map((name): [string, string] => [name, `${name}: DateTime`]),
  ...["Csv", "Tsv", "Text", "Parquet"].flatMap((format) =>
    ["Extractors", "Outputters"].map((side): [string, string] => [`${side}.${format}`, `${side}.${format}(options)`]),
  ),
].filter(([name]) => /^\w+\.\w+$/.test(name));

export const scopeBuiltIns: Suggestion[] = [
  ...functionsOf([...scopeLibrary.aggregates].map(([name, { use }]) => [name, `${name}(…): ${use}`])),
  ...[...new Set(statics.map(([name]) => name.replace(/\..*/, "")))].map((text) => ({ text, kind: "type" as const })),
];

const members = functionsOf(instanceMembers.rows.filter(({ name }) => /^\w+$/.test(name)).map(formOf));

/** After a type's name its own, and after anything else those of values. */
export function scopeMembers(qualifier: string): Suggestion[] {
  const owner = qualifier.replace(/^(?:System\.)?string\./, "String.").replace(/^System\./, "");
  const own = statics.filter(([name]) => owner !== "." && name.startsWith(owner));
  return own.length > 0 ? functionsOf(own.map(([name, signature]) => [name.slice(owner.length), signature])) : members;
}
