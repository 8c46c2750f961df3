// Serial and identity columns.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { SqlColumn, TypeName } from "../../ast.ts";
import type { Parser } from "../../parser.ts";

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

/** After GENERATED. */
export function parseIdentity(parser: Parser): SqlColumn["counter"] {
  const always = parser.accept("ALWAYS");
  if (!always) parser.expect("BY", "DEFAULT");
  if (!parser.accept("AS", "IDENTITY")) throw parser.refuse("a generated column");
  let [start, step]: [string | undefined, string] = [undefined, "1"];
  for (const isOpen = parser.accept("("); isOpen && !parser.accept(")"); ) {
    const option = parser.acceptOneOf("START", "INCREMENT");
    if (!option)
      throw parser.peek().kind === "word"
        ? parser.refuse(`${parser.keyword()} for an identity`)
        : parser.unexpected('")"');
    parser.accept(option === "START" ? "WITH" : "BY");
    if (option === "START") start = parseInteger(parser);
    else step = parseInteger(parser);
    if (step === "0") throw syntaxError("INCREMENT cannot be zero").at(parser.peek(-1));
  }
  start ??= step.startsWith("-") ? "-1" : "1";
  if (BigInt(start) * BigInt(step) <= 0n)
    throw syntaxError("START must have the sign of INCREMENT").at(parser.peek(-1));
  return { start, step, always };
}
