// The options of extractors, outputters and tables, checked and turned into formats.
import { badOption, notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { shown } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { codecOfPath } from "#lib/formats/codecs/names.ts";
import type { ReadFormat, TextReadFormat, TextWriteFormat, WriteFormat } from "#lib/formats/format.ts";
import { hashNull } from "#lib/formats/text/hash-escapes.ts";
import { decimal, type Field, isNested, types } from "#lib/types/data-type.ts";
import { formatDateTime } from "#lib/types/dotnet-format.ts";
import { typeName } from "#lib/types/forms.ts";
import { Options, type OptionValues } from "./option-values.ts";
import { type FormatName, formatNames, formatWith, isTextName, namedFormats } from "./table-formats.ts";
import { isMoment } from "./virtual-values.ts";
import { checkCodec, withCodecOfPath, writable } from "./writable.ts";

type TextLayout = Pick<TextReadFormat, "delimiter" | "rowDelimiter" | "quoting" | "escape" | "nullText">;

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
  if (name === `DefaultText${family.slice(0, -1)}`) return "Default";
  const names = formatNames.map((format) => `${family}.${namedFormats[format].member}`);
  if (names.includes(name)) return name.slice(family.length + 1);
  const member = name.slice(name.lastIndexOf(".") + 1).toLowerCase();
  const guess = names.find((known) => known.toLowerCase().endsWith(`.${member}`));
  const close = didYouMean(member, formatNames) && didYouMean(name, names);
  throw unknownName(what, name).hinting(
    guess ? `did you mean "${guess}"?` : (close ?? `use one of ${names.join(", ")}`),
  );
}

function textOptions(name: string, member: string, values: OptionValues, own: readonly string[]): Options {
  const isFixed = member in fixedDelimiters;
  if (isFixed && values.has("delimiter")) {
    throw badOption(`${name} fixes the delimiter`).hinting(`use ${name.replace(member, "Text")} to choose one`);
  }
  return new Options(name, values, [...(isFixed ? [] : ["delimiter"]), ...layoutOptions, ...own]);
}

function textLayout(member: string, options: Options): Omit<TextWriteFormat, "header"> {
  const isClassic = member === "Default";
  return {
    kind: "text",
    delimiter: fixedDelimiters[member] ?? options.character("delimiter") ?? (isClassic ? "\t" : ","),
    rowDelimiter:
      options.checked("rowDelimiter", /^(?:\r\n|[^\0])?$/u, 'one character or "\\r\\n"', String) || undefined,
    quoting: options.flag("quoting") ?? !isClassic,
    escape: options.character("escapeCharacter"),
    nullText: options.text("nullEscape") ?? (isClassic ? hashNull : undefined),
    encoding: options.encoding("encoding"),
    charAsNumber: options.oneOf("charFormat", "uint16", "string") !== "string",
    ...(isClassic && !options.flag("quoting") && !options.text("escapeCharacter") && { hashEscapes: true }),
  };
}

const extractorOptions = [
  "silent",
  "skipFirstNRows",
  "skipLastNRows",
  "header",
  "trim",
  "decimalSeparator",
  "dateOrder",
];

/** `open` says that the columns are to come from the files, whose layout is then also found out. */
export function extractorFormat(name: string, values: OptionValues, open = false): ReadFormat {
  const member = memberOf(name, "Extractors", "extractor");
  const kind = member.toLowerCase() as FormatName;
  if (member !== "Default" && !isTextName(kind)) return formatWith(kind, values, name);
  const options = textOptions(name, member, values, extractorOptions);
  const layout = textLayout(member, options);
  // A line end for a delimiter is the usual way to ask for whole lines.
  if (!layout.rowDelimiter && /[\r\n]/.test(layout.delimiter)) layout.delimiter = "\0";
  checkLayout(layout);
  const header = options.flag("header");
  const findsDelimiter = /^(?:Csv|Text)$/.test(member) && !options.text("delimiter");
  return {
    ...layout,
    spelling: "scope",
    skipRows: options.count("skipFirstNRows") ?? 0,
    skipLastRows: options.count("skipLastNRows"),
    silent: options.flag("silent") || undefined,
    header: header ?? (open || undefined),
    padded: options.flag("trim") ?? (open || undefined),
    decimalMark: options.oneOf("decimalSeparator", ".", ","),
    dateOrder: options.oneOf("dateOrder", "DMY", "MDY"),
    open: open ? { delimiter: findsDelimiter, header: header === undefined } : undefined,
  };
}

export function outputterFormat(
  name: string,
  values: OptionValues,
  path: string,
  fields: readonly Field[],
): { format: WriteFormat; fields: Field[] } {
  const member = memberOf(name, "Outputters", "outputter");
  const kind = member.toLowerCase() as FormatName;
  if (kind === "parquet") {
    const options = new Options(name, values, ["rowGroupRows", "rowGroupSize", "columnOptions", "compression"]);
    // Row groups are sized by the vertex's memory.
    for (const hint of ["rowGroupRows", "rowGroupSize"]) options.count(hint);
    const format = withCodecOfPath(
      formatWith(kind, new Map([["compression", options.text("compression") ?? null]])),
      path,
    );
    return { format: writable(format, fields), fields: withColumnOptions(fields, options.text("columnOptions")) };
  }
  if (member !== "Default" && !isTextName(kind))
    return { format: writable(withCodecOfPath(formatWith(kind, values, name), path), fields), fields: [...fields] };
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
  const format = { ...textLayout(member, options), header, dateTimeFormat, codec: codecOfPath(path) };
  checkLayout(format);
  checkCodec("text", format.codec);
  return { format, fields: [...fields] };
}

/** Each of the list is `position[:precision][.scale][~compression]`. All columns are compressed alike. */
function withColumnOptions(fields: readonly Field[], list: string | undefined): Field[] {
  const shape = /^\s*(\d+)(?::(micro|milli|days)|(?::(\d+))?(?:\.(\d+))?)(?:~(?:uncompressed|snappy|brotli|gzip))?\s*$/;
  const stored = [...fields];
  for (const item of list ? list.split(",") : []) {
    const [, position, unit, digits, places] = shape.exec(item) ?? [];
    const field = fields[Number(position)];
    const refuse = (problem: string): never => {
      throw badOption(`${shown(item)} in columnOptions ${problem}`);
    };
    if (!field) return refuse(position ? "names no column" : "is not like 2:18.4~snappy");
    if (unit && !isMoment(field.type)) refuse(`needs "${field.name}" to be a DateTime`);
    if (unit === "milli") throw notSupported("the precision milli in columnOptions").hinting("use micro or days");
    if (unit === "days") stored[Number(position)] = { ...field, type: types.date };
    if (digits === undefined && places === undefined) continue;
    const [precision, scale] = [Number(digits ?? 28), Number(places ?? 8)];
    if (field.type.kind !== "decimal") refuse(`needs "${field.name}" to be a decimal`);
    if (precision < 1 || precision > 28 || scale > precision)
      refuse("needs 1 to 28 digits, and no more decimals than that");
    stored[Number(position)] = { ...field, type: decimal(precision, scale) };
  }
  return stored;
}
