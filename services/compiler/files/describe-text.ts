// The format of SQL's text tables, and the columns of text files.
import { createHash } from "node:crypto";
import QuickLru from "quick-lru";
import { badOption, limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import { damagedFile, shown } from "#lib/errors/codes/data.ts";
import { type FileIo, type Workspace, withScratch } from "#lib/formats/file-io.ts";
import type { TextReadFormat } from "#lib/formats/format.ts";
import { sample, settleLayout } from "#lib/formats/text/layout.ts";
import type { TextSource } from "#lib/formats/text/rows.ts";
import { decodedSource } from "#lib/formats/text/text-file.ts";
import type { Field } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { canParseText } from "#lib/types/parse-text.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { inferTypes } from "./infer.ts";
import { Options, type OptionValues, unescaped } from "./option-values.ts";
import { checkLayout } from "./options.ts";
import { codecIn, codecOptions } from "./table-formats.ts";

interface TextDescription {
  readonly format: TextReadFormat;
  readonly fields: Field[];
}

const maxColumns = 10_000;
const descriptions = new QuickLru<string, TextDescription>({ maxSize: 200 });
const defaultDelimiters: Readonly<Record<string, string>> = { csv: ",", tsv: "\t", text: "|" };
const optionNames = [
  "text.delimiter",
  "text.null",
  "header",
  "skip.rows",
  "skip.last.rows",
  "quoting",
  "escape",
  "encoding",
  "trim",
  "decimal.separator",
  "date.order",
  ...codecOptions,
];

/** Other systems' names for our options. */
const synonyms: ReadonlyMap<string, string> = new Map(
  Object.entries({
    delimiter: "text.delimiter",
    "csvfile.delimiter": "text.delimiter",
    null: "text.null",
    "csvfile.null": "text.null",
    "text.skip.headerlines": "skip.rows",
    "skip.header.line.count": "skip.rows",
    "skip.footer.line.count": "skip.last.rows",
  }),
);

/** The format that a table's options ask for. `open` says that the columns are to come from the files. */
export function tableFormat(using: string, values: OptionValues, open: boolean): TextReadFormat {
  const entries = [...values].map(([name, value]) => [synonyms.get(name) ?? name, value && unescaped(value)] as const);
  const options = new Options(`the format ${using}`, new Map(entries), optionNames);
  // Elsewhere these options count the header among the skipped lines.
  const skipsHeader = values.has("text.skip.headerlines") || values.has("skip.header.line.count");
  const header = options.flag("header") ?? (using !== "text" && !skipsHeader);
  const unsettled = {
    delimiter: using === "csv" && !options.text("text.delimiter"),
    header: header && !options.text("header"),
  };
  const format: TextReadFormat = {
    kind: "text",
    spelling: "sql",
    delimiter: options.character("text.delimiter") ?? defaultDelimiters[using] ?? ",",
    quoting: options.flag("quoting") ?? using !== "text",
    escape: options.character("escape"),
    nullText: options.text("text.null")?.replace(/^\\\\N$/, "\\N") ?? "",
    encoding: options.encoding("encoding"),
    skipRows: options.count("skip.rows") ?? 0,
    skipLastRows: options.count("skip.last.rows"),
    header,
    codec: codecIn(options),
    trailingDelimiter: using === "text",
    padded: options.flag("trim") ?? (open && using !== "text"),
    decimalMark: options.oneOf("decimal.separator", ".", ","),
    dateOrder: options.oneOf("date.order", "DMY", "MDY"),
    open: unsettled.delimiter || unsettled.header ? unsettled : undefined,
  };
  checkLayout(format);
  return format;
}

export async function describeText(
  workspace: Workspace,
  files: readonly FileVersion[],
  format: TextReadFormat,
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<TextDescription> {
  const unreadable = declared?.find(({ type }) => !canParseText(type, "sql"));
  if (unreadable) throw notSupported(`reading the ${typeName(unreadable.type)} column "${unreadable.name}" from text`);
  if (declared && !format.open) return { format, fields: [...declared] };

  const versions = files.map((file) => [workspace.volume.describe(file.path), file.size, file.version]);
  const key = createHash("sha1")
    .update(JSON.stringify([versions, format, declared]))
    .digest("hex");
  const known = descriptions.get(key);
  if (known) return known;
  const description = await withScratch(workspace, files, signal, (io) => examine(files, format, declared, io));
  descriptions.set(key, description);
  return description;
}

async function examine(
  files: readonly FileVersion[],
  given: TextReadFormat,
  declared: readonly Field[] | undefined,
  io: FileIo,
): Promise<TextDescription> {
  for (const file of files) {
    const [source, name] = [await decodedSource(file, given, io), io.nameOf(file)];
    const own = await settleLayout(source, name, given, declared);
    const [first, ...rest] = await sample(source, name, own);
    if (!first) continue;
    const format = { ...given, delimiter: own.delimiter };
    if (declared) return { format, fields: [...declared] };
    if (first.cells.length > maxColumns) throw limitExceeded(`the number of columns in ${name}`, maxColumns);
    if (given.spelling === "scope" && given.open?.header) await refuseSkippedHeader(source, name, format);
    format.trailingDelimiter ||= format.header && !format.silent;
    const ended =
      format.trailingDelimiter &&
      first.cells.length > 1 &&
      [first, ...rest].every(({ cells }) => !cells[first.cells.length - 1]);
    const header = first.cells.slice(0, ended ? -1 : undefined).map((cell) => (format.header ? cell.trim() : ""));
    return inferTypes(files, { ...format, headerNames: format.header ? header : undefined }, uniqueNames(header), io);
  }
  if (declared) return { format: given, fields: [...declared] };
  const names = files.slice(0, 1).map((file) => io.nameOf(file));
  throw damagedFile(names.join(), "a table", "it is empty").hinting(
    given.spelling === "sql" ? "declare its columns in an external table" : "declare its columns",
  );
}

/** With declared columns, skipFirstNRows is how a header is passed over. Here that would make one of a row of data. */
async function refuseSkippedHeader(source: TextSource, name: string, format: TextReadFormat): Promise<void> {
  if (format.skipRows === 0) return;
  const earlier = { ...format, skipRows: format.skipRows - 1 };
  const [last, next] = await sample(source, name, earlier, { count: 2, lenient: true });
  if (last?.above !== earlier.skipRows || last.cells.length !== next?.cells.length || last.cells.includes("")) return;
  throw badOption(
    `skipFirstNRows passes over what looks like the header of ${name}: ${shown(last.cells.join(", "))}`,
  ).hinting("without declared columns it counts only rows above the header: lower it, or add header: true");
}

/** An empty name becomes `column3`, and the second `id` becomes `id_2`. */
function uniqueNames(header: readonly string[]): string[] {
  const written = new Set(header.map((name) => name.toLowerCase()));
  const used = new Set<string>();
  return header.map((name, index) => {
    const base = name || `column${index + 1}`;
    const taken = (candidate: string): boolean =>
      used.has(candidate.toLowerCase()) || (candidate !== name && written.has(candidate.toLowerCase()));
    let unique = base;
    for (let copy = 2; taken(unique); copy++) unique = `${base}_${copy}`;
    used.add(unique.toLowerCase());
    return unique;
  });
}
