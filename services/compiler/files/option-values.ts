import { badOption, notSupported } from "#lib/errors/codes/compile.ts";
import { shown } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { encodingsByName } from "#lib/formats/text/encodings.ts";

/** Constants as text, by the option's name. */
export type OptionValues = ReadonlyMap<string, string | null>;

/** Tajo's scripts spell characters as Java does. */
export function unescaped(value: string): string {
  if (value === "\\t") return "\t";
  const [, hex, octal] = /^\\(?:u([\da-f]{4})|([0-7]{3}))$/i.exec(value) ?? [];
  return hex || octal ? String.fromCharCode(Number.parseInt(hex ?? octal ?? "", hex ? 16 : 8)) : value;
}

/** Reads the options that one owner knows, and refuses all others. A null value asks for the default. */
export class Options {
  constructor(
    owner: string,
    private readonly values: OptionValues,
    known: readonly string[],
  ) {
    const stranger = [...values.keys()].find((name) => !known.includes(name));
    if (stranger === undefined) return;
    throw badOption(`${owner} has no option "${stranger}"`).hinting(
      didYouMean(stranger, known) ?? (known.length > 0 ? `its options are ${known.join(", ")}` : "it takes none"),
    );
  }

  /** Which of some names for one option is given, or else the first. */
  among(names: readonly string[]): string {
    const [name = names[0] ?? "", rival] = names.filter((each) => this.values.has(each));
    if (rival) throw badOption(`the options ${name} and ${rival} mean the same: give one`);
    return name;
  }

  text(name: string): string | undefined {
    return this.values.get(name) ?? undefined;
  }

  flag(name: string): boolean | undefined {
    return this.checked(name, /^(?:true|false)$/i, "true or false", (text) => text.toLowerCase() === "true");
  }

  count(name: string): number | undefined {
    return this.checked(name, /^\d{1,9}$/, "a whole number from 0 to 999,999,999", Number);
  }

  character(name: string): string | undefined {
    return this.checked(name, /^[^\p{Surrogate}]$/u, "one character", String);
  }

  encoding(name: string): string | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const encoding = encodingsByName.get(text.toLowerCase());
    if (encoding) return encoding;
    throw notSupported(`the encoding ${text}`).hinting(
      "the encodings are UTF-7, UTF-8, UTF-16, UTF-32, ASCII, ISO-8859-1 and windows-1250 to windows-1258",
    );
  }

  oneOf<const Choice extends string>(name: string, ...choices: readonly Choice[]): Choice | undefined {
    const text = this.text(name);
    const choice = choices.find((each) => each === text);
    if (choice !== undefined || text === undefined) return choice;
    throw badOption(`the option ${name} must be ${choices.map(shown).join(" or ")}, not ${shown(text)}`);
  }

  checked<T>(name: string, shape: RegExp, expected: string, convert: (text: string) => T): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (!shape.test(text)) throw badOption(`the option ${name} must be ${expected}, not ${shown(text)}`);
    return convert(text);
  }
}
