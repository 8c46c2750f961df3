// Sequences, and serial and identity columns.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { SequenceOptions, SqlColumn, TypeName } from "../../ast.ts";
import { parseObjectName } from "../../catalog.ts";
import type { Parser } from "../../parser.ts";
import { parseSqlType } from "../types.ts";

const serialTypes = new Map(
  Object.entries({
    smallserial: "int2",
    serial2: "int2",
    serial: "int4",
    serial4: "int4",
    bigserial: "int8",
    serial8: "int8",
  }),
);

/** What the type says of a column, if it is `serial` or its like. */
export function asSerial(type: TypeName): Pick<SqlColumn, "type" | "counter"> | undefined {
  const name = serialTypes.get(type.name);
  return name ? { type: { ...type, name }, counter: { start: "1", step: "1", always: false } } : undefined;
}

function parseInteger(parser: Parser): string {
  const sign = parser.acceptOneOf("-", "+") ?? "";
  if (!/^\d+$/.test(parser.peek().text)) throw parser.unexpected("a whole number");
  return String(BigInt(sign + parser.next().text));
}

function parseOption(parser: Parser): SequenceOptions | undefined {
  if (parser.accept("AS")) return { type: parseSqlType(parser) };
  if (parser.accept("OWNED", "BY"))
    return { owner: parser.accept("NONE") ? null : parseObjectName(parser, "a column") };
  const isNo = parser.accept("NO");
  if (parser.accept("CYCLE")) return { cycles: !isNo };
  if (parser.accept("MINVALUE")) return { min: isNo ? null : parseInteger(parser) };
  if (parser.accept("MAXVALUE")) return { max: isNo ? null : parseInteger(parser) };
  if (isNo) throw parser.unexpected("MINVALUE, MAXVALUE or CYCLE");
  if (parser.accept("CACHE")) return { cache: parseInteger(parser) };
  if (parser.accept("INCREMENT", "BY") || parser.accept("INCREMENT")) return { step: parseInteger(parser) };
  if (parser.accept("START", "WITH") || parser.accept("START")) return { start: parseInteger(parser) };
  if (!parser.accept("RESTART")) return undefined;
  return { restart: parser.accept("WITH") || /^[\d+-]/.test(parser.peek().text) ? parseInteger(parser) : null };
}

export function parseSequenceOptions(parser: Parser): SequenceOptions {
  let options: SequenceOptions = {};
  for (;;) {
    const [first, option] = [parser.peek(), parseOption(parser)];
    if (!option) return options;
    if (Object.keys(option).some((name) => name in options)) throw syntaxError("this option is given twice").at(first);
    options = { ...options, ...option };
  }
}

/** After GENERATED. */
export function parseIdentity(parser: Parser): SqlColumn["counter"] {
  const always = parser.accept("ALWAYS");
  if (!always) parser.expect("BY", "DEFAULT");
  if (!parser.accept("AS", "IDENTITY")) throw parser.refuse("a generated column");
  const options = parser.at("(") ? parser.bracketed(() => parseSequenceOptions(parser)) : {};
  const { type, owner, restart, step = "1", min, max, ...rest } = options;
  if (type || owner !== undefined || restart !== undefined)
    throw syntaxError("an identity takes no AS, OWNED BY or RESTART").at(parser.peek(-1));
  const start = step.startsWith("-") ? (max ?? "-1") : (min ?? "1");
  return { start, step, always, ...(min && { min }), ...(max && { max }), ...rest };
}
