// The options of extractors, outputters and tables, checked and turned into formats.
import { badOption, duplicateName, notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { shown } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { isGzipPath, type ReadFormat, type TextReadFormat, type WriteFormat } from "#lib/formats/format.ts";
import { encodingsByName } from "#lib/formats/text/encodings.ts";
import { type Field, isNested } from "#lib/types/data-type.ts";
import { formatDateTime } from "#lib/types/dotnet-format.ts";
import { typeName } from "#lib/types/forms.ts";
import { fitsParquet } from "#lib/types/stored.ts";

/** Constants as text, by the option's name. */
export type OptionValues = ReadonlyMap<string, string | null>;

type TextLayout = Pick<TextReadFormat, "delimiter" | "rowDelimiter" | "quoting" | "escape" | "nullText">;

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
      "the encodings are UTF-8, UTF-16, ASCII, ISO-8859-1 and windows-1250 to windows-1258",
    );
  }

  checked<T>(name: string, shape: RegExp, expected: string, convert: (text: string) => T): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (!shape.test(text)) throw badOption(`the option ${name} must be ${expected}, not ${shown(text)}`);
    return convert(text);
  }
}

/** Refuses special texts that could be mistaken for one another. */
export function checkLayout({ delimiter, rowDelimiter, quoting, escape: sign, nullText }: TextLayout): void {
  const roles: (readonly [role: string, text: string])[] = [
    ["the delimiter", delimiter],
    ["the row delimiter", rowDelimiter ?? "\r\n"],
    ...(quoting ? [["the quote", '"'] as const] : []),
  ];
  for (const [role, text] of roles) {
    const clash = [...text].find((character) => nullText?.includes(character));
    if (clash) throw badOption(`the text for null cannot hold ${shown(clash)}, which is ${role}`);
  }
  if (sign !== undefined) {
    roles.push(["the escape character", sign]);
    if (roles.some(([, text]) => text === "n" || text === "r")) {
      throw badOption("with an escape character, n and r stand for line breaks and can have no other role");
    }
  }
  roles.forEach(([role, text], index) => {
    const other = roles.slice(0, index).find(([, earlier]) => earlier.includes(text) || text.includes(earlier));
    if (other) throw badOption(`${other[0]} and ${role} must differ`);
  });
}

const fixedDelimiters: Readonly<Record<string, string>> = { Csv: ",", Tsv: "\t" };
const layoutOptions = ["rowDelimiter", "encoding", "quoting", "escapeCharacter", "nullEscape", "charFormat"];

/** The last part of a name such as `Extractors.Csv`. */
function memberOf(name: string, family: string, what: string): string {
  const names = ["Text", "Csv", "Tsv", "Parquet"].map((member) => `${family}.${member}`);
  if (names.includes(name)) return name.slice(family.length + 1);
  const member = name.slice(name.lastIndexOf(".") + 1).toLowerCase();
  const guess = names.find((known) => known.toLowerCase().endsWith(`.${member}`));
  const close = didYouMean(member, ["text", "csv", "tsv", "parquet"]) && didYouMean(name, names);
  throw unknownName(what, name).hinting(
    guess ? `did you mean "${guess}"?` : (close ?? `use one of ${names.join(", ")}`),
  );
}

function textOptions(name: string, member: string, values: OptionValues, own: readonly string[]): Options {
  if (member !== "Text" && values.has("delimiter")) {
    throw badOption(`${name} fixes the delimiter`).hinting(`use ${name.replace(member, "Text")} to choose one`);
  }
  return new Options(name, values, [...(member === "Text" ? ["delimiter"] : []), ...layoutOptions, ...own]);
}

function textLayout(member: string, options: Options): TextLayout & Pick<TextReadFormat, "encoding" | "charAsNumber"> {
  const layout = {
    delimiter: fixedDelimiters[member] ?? options.character("delimiter") ?? ",",
    rowDelimiter:
      options.checked("rowDelimiter", /^(?:\r\n|[^\0])?$/u, 'one character or "\\r\\n"', String) || undefined,
    quoting: options.flag("quoting") ?? true,
    escape: options.character("escapeCharacter"),
    nullText: options.text("nullEscape"),
    encoding: options.encoding("encoding"),
    charAsNumber: options.checked("charFormat", /^(?:uint16|string)$/, '"uint16" or "string"', String) !== "string",
  };
  checkLayout(layout);
  return layout;
}

export function extractorFormat(name: string, values: OptionValues): ReadFormat {
  const member = memberOf(name, "Extractors", "extractor");
  if (member === "Parquet") {
    new Options(name, values, []);
    return { kind: "parquet", internal: false };
  }
  const options = textOptions(name, member, values, ["silent", "skipFirstNRows"]);
  if (options.flag("silent")) {
    throw notSupported("the option silent").hinting("read doubtful columns as string, and filter them in the query");
  }
  const skipRows = options.count("skipFirstNRows") ?? 0;
  return { kind: "text", spelling: "scope", ...textLayout(member, options), skipRows };
}

export function outputterFormat(
  name: string,
  values: OptionValues,
  path: string,
  fields: readonly Field[],
): WriteFormat {
  const member = memberOf(name, "Outputters", "outputter");
  if (member === "Parquet") {
    new Options(name, values, []);
    if (isGzipPath(path)) throw notSupported("gzip around Parquet").hinting("Parquet is compressed already");
    checkParquetFields(fields);
    return { kind: "parquet", internal: false };
  }
  const options = textOptions(name, member, values, ["outputHeader", "dateTimeFormat"]);
  const nested = fields.find((field) => isNested(field.type));
  if (nested) {
    throw typeMismatch(`${name} cannot write "${nested.name}", a ${typeName(nested.type, "scope")}`).hinting(
      "turn it into a string, or use Outputters.Parquet",
    );
  }
  const dateTimeFormat = options.text("dateTimeFormat");
  // A bad pattern fails here rather than in a vertex.
  if (dateTimeFormat) formatDateTime("moment", dateTimeFormat);
  const header = options.flag("outputHeader") ?? false;
  return { kind: "text", ...textLayout(member, options), header, dateTimeFormat, gzip: isGzipPath(path) };
}

function checkParquetFields(fields: readonly Field[]): void {
  const names = new Set<string>();
  for (const { name, type } of fields) {
    if (names.has(name.toLowerCase())) {
      throw duplicateName("column", name).hinting("the columns of a Parquet file must differ by more than case");
    }
    names.add(name.toLowerCase());
    if (!fitsParquet(type)) {
      throw typeMismatch(`Parquet cannot hold "${name}", of type ${typeName(type)}, exactly`).hinting(
        "write the interval as a number or as text",
      );
    }
  }
}
