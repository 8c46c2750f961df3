import type { TypeName } from "../ast.ts";
import type { Parser } from "../parser.ts";

const builtInTypes = new Set(
  "sbyte byte short ushort int uint long ulong float double decimal char string bool DateTime TimeSpan Guid String Boolean Double Single Decimal Int16 Int32 Int64 UInt16 UInt32 UInt64 Byte SByte Char object".split(
    " ",
  ),
);

export function parseDottedName(parser: Parser, what: string): string {
  const parts = [parser.name(what).text];
  while (parser.accept(".")) parts.push(parser.label(what).text);
  return parts.join(".");
}

/** Without `nullables`, a `?` after the whole type is left to a conditional. */
export function parseScopeType(parser: Parser, nullables = true): TypeName {
  // `>>` is one token and closes two lists of type arguments.
  let closedAhead = false;
  const parseType = (depth: number): TypeName => {
    const first = parser.peek();
    const name = parseDottedName(parser, "a type");
    let typeArguments: TypeName[] = [];
    if (parser.accept("<")) {
      typeArguments = parser.nested(() => parser.list(() => parseType(depth + 1)));
      if (closedAhead) closedAhead = false;
      else if (depth > 0 && parser.accept(">>")) closedAhead = true;
      else parser.expect(">");
    }
    const nullable = !closedAhead && (nullables || depth > 0) && parser.accept("?");
    let type: TypeName = { name, modifiers: [], arguments: typeArguments, nullable, span: parser.spanFrom(first) };
    while (!closedAhead && parser.accept("[", "]")) {
      type = { name: "[]", modifiers: [], arguments: [type], nullable: true, span: parser.spanFrom(first) };
    }
    return type;
  };
  return parseType(0);
}

/** Looking further ahead for the end of a type would make long chains of `<` slow to parse. */
const longestType = 200;

/** How far ahead the type arguments that open there end, if that is what they are. */
function afterTypeArguments(parser: Parser, start: number): number | undefined {
  let depth = 0;
  for (let ahead = start; ahead < start + longestType; ahead++) {
    const symbol = parser.keyword(ahead);
    if (symbol === "<") depth++;
    else if (symbol === ">" || symbol === ">>") depth -= symbol.length;
    else if (!parser.atName(ahead) && !/^[.,?[\]]$/.test(symbol)) return undefined;
    if (depth <= 0) return depth === 0 ? ahead + 1 : undefined;
  }
  return undefined;
}

/** How far ahead the type that starts there ends, if one can. */
export function afterType(parser: Parser, start: number): number | undefined {
  if (!parser.atName(start)) return undefined;
  let ahead: number | undefined = start + 1;
  while (parser.keyword(ahead) === "." && parser.atName(ahead + 1)) ahead += 2;
  if (parser.keyword(ahead) === "<") ahead = afterTypeArguments(parser, ahead);
  if (ahead === undefined) return undefined;
  if (parser.keyword(ahead) === "?") ahead++;
  while (parser.keyword(ahead) === "[" && parser.keyword(ahead + 1) === "]") ahead += 2;
  return ahead;
}

/** Whether what stands there can only be a type. */
export function atTypeName(parser: Parser, ahead: number): boolean {
  return builtInTypes.has(parser.keyword(ahead)) || (afterType(parser, ahead) ?? 0) > ahead + 1;
}

/** The `<T>` of a generic call. As in C#, it is one only if a bracket follows. */
export function parseTypeArguments(parser: Parser): TypeName[] | undefined {
  const end = parser.keyword() === "<" ? afterTypeArguments(parser, 0) : undefined;
  if (end === undefined || parser.keyword(end) !== "(") return undefined;
  parser.position--;
  return [...parseScopeType(parser).arguments];
}

const followsOperand =
  /^(?:[A-Z]{2,}|as|is|in|on|by|equals|into|from|let|join|where|orderby|ascending|descending|select|group)$/;

/** Whether the bracket here opens a cast. As in C#, `(price) - 1` is none, and `(int) - 1` is one. */
export function atCast(parser: Parser): boolean {
  const end = parser.keyword() === "(" ? afterType(parser, 1) : undefined;
  if (end === undefined || parser.keyword(end) !== ")") return false;
  const builtIn = builtInTypes.has(parser.keyword(end - 1)) && (end === 2 || parser.keyword(1) === "System");
  if (builtIn || !parser.atName(end - 1)) return true;
  const { kind, text } = parser.peek(end + 1);
  return kind === "symbol" ? /^[(!~]$/.test(text) : kind !== "end" && !(kind === "word" && followsOperand.test(text));
}
