import { badOption } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { CopyLayout } from "#lib/session/wire.ts";
import type { Export, FileFormat, FormatOption, Import, Query, WireStatement } from "../../ast.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseFile, parseTableName } from "../grammar.ts";
import { parseOptions } from "./tables.ts";

/** In brackets, or in the older form without. */
function parseCopyOptions(parser: Parser): FormatOption[] {
  parser.accept("WITH");
  const all: FormatOption[] = parser.at("(") ? parseOptions(parser) : [];
  while (parser.peek().kind === "word") {
    const name = parser.label("an option");
    parser.accept("AS");
    if (name.text === "csv" || name.text === "binary")
      all.push({ name: { ...name, text: "format" }, value: name.text });
    else all.push({ name, value: parser.peek().kind === "string" ? parser.next().text : "true" });
  }
  return all;
}

function parseCopyFormat(parser: Parser): FileFormat {
  if (parser.at("PROGRAM")) throw parser.refuse("COPY with PROGRAM").hinting("name a file of the store");
  const location = parseFile(parser);
  const all = parseCopyOptions(parser);
  const format = all.find(({ name }) => name.text === "format");
  const using = format && { ...format.name, text: format.value };
  const options = all.filter((option) => option !== format);
  if (using?.text === "text")
    throw parser.refuse("COPY in PostgreSQL's format text").at(using.span).hinting("use csv, with any DELIMITER");
  // As in PostgreSQL, and unlike in an external table.
  if (using?.text === "csv" && !options.some(({ name }) => name.text === "header"))
    options.push({ name: { ...using, text: "header" }, value: "false" });
  return { location, using, options };
}

const mark = /^(?![\0\r\n])\p{ASCII}$/u;
const truth = /^(?:true|on|1|false|off|0)$/i;
/** What each option of a COPY with the client takes. */
const clientOptions: Readonly<Record<string, RegExp>> = {
  ...{ format: /^(?:text|csv|binary)$/, delimiter: mark, quote: mark, escape: mark, null: /^[^\r\n]*$/ },
  ...{ header: truth, freeze: truth, encoding: /^utf-?8$/i },
};

function parseLayout(parser: Parser): CopyLayout {
  const given: Record<string, string> = {};
  for (const { name, value } of parseCopyOptions(parser)) {
    if (!Object.hasOwn(clientOptions, name.text)) throw parser.refuse(`COPY's option ${name.text}`).at(name.span);
    if (!clientOptions[name.text]?.test(value))
      throw badOption(`COPY's ${name.text} cannot be '${value}'`).at(name.span);
    given[name.text] = value;
  }
  const format = (given.format ?? "text") as CopyLayout["format"];
  const isCsv = format === "csv";
  const { delimiter = isCsv ? "," : "\t", null: nullText = isCsv ? "" : "\\N", quote = '"', header = "" } = given;
  const stray = Object.keys(given).find((name) =>
    format === "binary" ? !/format|freeze/.test(name) : !isCsv && /quote|escape/.test(name),
  );
  if (stray) throw badOption(`COPY's format ${format} takes no ${stray}`);
  if (nullText.includes(delimiter) || (isCsv ? delimiter === quote : /[\\.a-z\d]/.test(delimiter)))
    throw badOption(`COPY's delimiter cannot be '${delimiter}' here`);
  return { format, delimiter, nullText, quote, escape: given.escape ?? quote, header: /^(?:true|on|1)$/i.test(header) };
}

export function parseCopy(parser: Parser, first: Span): Export | Import | WireStatement {
  const withClient = (does: "copy-in" | "copy-out"): WireStatement | undefined => {
    if (!parser.acceptOneOf("STDIN", "STDOUT")) return undefined;
    const request = { does, layout: parseLayout(parser) };
    return { kind: "wire", command: "COPY", request, span: parser.spanFrom(first) };
  };
  const exporting = (query: Query): Export | WireStatement => {
    parser.expect("TO");
    const wire = withClient("copy-out");
    if (wire) return { ...wire, query };
    return { kind: "export", mode: "file", query, ...parseCopyFormat(parser), span: parser.spanFrom(first) };
  };
  if (parser.at("(")) return exporting(parser.bracketed(() => parseQuery(parser)));
  const table = parseTableName(parser);
  const columns = parseColumnNames(parser);
  if (parser.accept("FROM")) {
    const wire = withClient("copy-in");
    if (wire) return { ...wire, table, columns };
    return { kind: "import", table, columns, ...parseCopyFormat(parser), span: parser.spanFrom(first) };
  }
  const { span } = table;
  const body = { kind: "table", name: table, span } as const;
  const whole = {
    kind: "query",
    commonTables: [],
    body,
    orderBy: [],
    limit: undefined,
    offset: undefined,
    span,
  } as const;
  return { ...exporting(whole), columns };
}
