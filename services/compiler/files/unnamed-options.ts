// The arguments of extractors and outputters that come without a name: U-SQL's by position, and classic SCOPE's switches.
import { badOption, duplicateName } from "#lib/errors/codes/compile.ts";
import { shown } from "#lib/errors/codes/data.ts";
import { encodingsByName } from "#lib/formats/text/encodings.ts";
import type { OptionValues } from "./option-values.ts";

type Value = string | null;

const shared = ["rowDelimiter", "escapeCharacter", "nullEscape", "encoding", "quoting"];
const extracting = [...shared, "silent", "skipFirstNRows", "charFormat"];
const outputting = [...shared, "dateTimeFormat", "charFormat", "outputHeader"];

/** The option that each switch sets. One that is not a flag takes the next argument. */
const switches: ReadonlyMap<string, string> = new Map(Object.entries({ "-d": "delimiter", "-silent": "silent" }));

export function withUnnamed(owner: string, unnamed: readonly Value[], named: OptionValues): OptionValues {
  const values = new Map(named);
  for (const [name, value] of owner.startsWith("Default") ? bySwitch(owner, unnamed) : byPosition(owner, unnamed)) {
    if (values.has(name)) throw duplicateName("option", name);
    values.set(name, value);
  }
  return values;
}

function byPosition(owner: string, values: readonly Value[]): [string, Value][] {
  const [first] = values;
  if (values.length === 1 && first && encodingsByName.has(first.toLowerCase())) return [["encoding", first]];
  const names = !/\.(?:Text|Csv|Tsv)$/.test(owner)
    ? []
    : [
        ...(owner.endsWith(".Text") ? ["delimiter"] : []),
        ...(owner.startsWith("Extractors") ? extracting : outputting),
      ];
  return values.map((value, position) => {
    const name = names[position];
    if (name) return [name, value];
    throw badOption(`${owner} takes ${names.length} argument(s) without a name, not ${values.length}`);
  });
}

function bySwitch(owner: string, values: readonly Value[]): [string, Value][] {
  const rest = [...values];
  const options: [string, Value][] = [];
  while (rest.length > 0) {
    const written = rest.shift() ?? "null";
    const name = switches.get(written);
    if (!name) {
      throw badOption(`${owner} has no switch ${shown(written)}`).hinting(
        `the switches are "-d" and "-silent"; name other options, as in delimiter: ','`,
      );
    }
    const value = name === "silent" ? "true" : rest.shift();
    if (value === undefined) throw badOption(`the switch ${written} needs a value after it`);
    options.push([name, value === "\\t" ? "\t" : value]);
  }
  return options;
}
