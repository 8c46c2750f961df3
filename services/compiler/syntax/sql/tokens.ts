import { isUtf8 } from "node:buffer";
import { blockComment, enclosed, type Lexeme, type LexRule, matching, whiteSpace } from "../lexer.ts";
import { codeBlock } from "../user-code.ts";

const simpleEscapes: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

/** Octal and hexadecimal escapes are the bytes of UTF-8. Undefined if the result is no text. */
function decodeEscapes(body: string): string | undefined {
  const pattern = /''|((?:\\(?:x[\da-fA-F]{1,2}|[0-7]{1,3}))+)|\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.))/gs;
  let isText = true;
  const text = body.replace(pattern, (_, bytes: string | undefined, short, long, other) => {
    if (bytes) {
      const codes = Buffer.from(
        bytes
          .split("\\")
          .slice(1)
          .map((code) => Number(code.startsWith("x") ? `0${code}` : `0o${code}`)),
      );
      isText &&= isUtf8(codes);
      return codes.toString();
    }
    const code = Number.parseInt(short ?? long ?? "0", 16);
    isText &&= code <= 0x10ffff && other !== "u" && other !== "U";
    return short || long
      ? String.fromCodePoint(Math.min(code, 0x10ffff))
      : other === undefined
        ? "'"
        : (simpleEscapes[other] ?? other);
  });
  return isText && !/[\0\p{Cs}]/u.test(text) ? text : undefined;
}

const escapeBody = /[eE]'([^'\\]*(?:(?:\\.|'')[^'\\]*)*)'/sy;
const unicodeBody =
  /[uU]&(?:'((?:[^']|'')*)'|"((?:[^"]|"")*)")(?:\s*[uU][eE][sS][cC][aA][pP][eE]\s*'([^\s'"+\da-fA-F])')?/y;

function decoded(kind: Lexeme["kind"], text: string | undefined, end: number): Lexeme {
  return text === undefined
    ? { kind: "invalid", text: "this has an escape that is no character", end }
    : { kind, text, end };
}

const escapeString: LexRule = (text, start) => {
  escapeBody.lastIndex = start;
  const body = escapeBody.exec(text)?.[1];
  return body === undefined ? undefined : decoded("string", decodeEscapes(body), escapeBody.lastIndex);
};

/** `U&'d\0061ta'`, or such a name in double quotes. */
const unicodeString: LexRule = (text, start) => {
  unicodeBody.lastIndex = start;
  const [all, string, name = "", sign = "\\"] = unicodeBody.exec(text) ?? [];
  if (!all) return undefined;
  const escaper = `\\u{${sign.codePointAt(0)?.toString(16)}}`;
  const pattern = new RegExp(String.raw`${escaper}(?:(${escaper})|\+(\w{6})|(\w{4})|)|\\`, "gu");
  const body = (string ?? name.replaceAll("'", "''").replaceAll('""', '"')).replace(
    pattern,
    (written, doubled, six, four) =>
      doubled || !written.startsWith(sign)
        ? `\\U${(doubled ?? written).charCodeAt(0).toString(16).padStart(8, "0")}`
        : six
          ? `\\U00${six}`
          : `\\u${four}`,
  );
  return decoded(string === undefined ? "quoted-name" : "string", decodeEscapes(body), unicodeBody.lastIndex);
};

const plainString = enclosed("string", "'", "'");
const lineBetween = /[ \t]*(?:--.*)?[\r\n](?:\s|--.*[\r\n])*(?=')/y;

/** Strings with only a line break between them are one. */
const continuedString: LexRule = (text, start) => {
  let whole = plainString(text, start + Number(/^[nN]'/.test(text.slice(start, start + 2))), undefined);
  while (whole?.kind === "string") {
    lineBetween.lastIndex = whole.end;
    const more = lineBetween.test(text) ? plainString(text, lineBetween.lastIndex, undefined) : undefined;
    if (!more) break;
    whole = more.kind === "string" ? { ...more, text: whole.text + more.text } : more;
  }
  return whole;
};

const parameter = matching("variable", /:[\p{L}_][\p{L}\p{N}_]*/uy, (raw) => raw.slice(1));

/** In `a[1:n]` the colon belongs to the slice. */
const namedParameter: LexRule = (text, start, previous) => {
  const endsValue =
    previous?.kind === "word" ? !sqlReserved.has(previous.text.toUpperCase()) : /^[\d)\]]/.test(previous?.text ?? "");
  return previous?.end === start && endsValue ? undefined : parameter(text, start, previous);
};

export const sqlLexRules: readonly LexRule[] = [
  matching("variable", /\$[1-9]\d*/y, (raw) => raw.slice(1)),
  whiteSpace,
  matching("space", /--[^\r\n]*/y),
  blockComment(true),
  codeBlock,
  escapeString,
  unicodeString,
  continuedString,
  // As in PostgreSQL, a name may hold a dollar sign or a picture.
  matching("word", /[\p{L}\p{So}_][\p{L}\p{So}\p{M}\p{N}_$]*/uy),
  // PostgreSQL would once have read `1x` as `1 AS x`, which hides a typo.
  matching("invalid", /(?=((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))\1[A-Za-z_]\w*/y, (raw) => `"${raw}" is not a number`),
  matching("number", /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y),
  enclosed("quoted-name", '"', '"'),
  matching("string", /\$([A-Za-z_]\w*|)\$.*?\$\1\$/sy, (raw) =>
    raw.slice(raw.indexOf("$", 1) + 1, raw.lastIndexOf("$", raw.length - 2)),
  ),
  namedParameter,
  matching("symbol", /!=/y, () => "<>"),
  matching(
    "symbol",
    /::|:=|=>|<>|<=|>=|\|\|?\/(?!\*)|\|\||<<|>>|[-#]>>?|#-|@[>@?]|<@|&[&<>]|-\|-|\?[|&]|\^@|!?~~?\*?|[-+*/%^<>=~&|#@?:(),.;[\]]/y,
  ),
];

/** PostgreSQL's reserved words, less those that no grammar of ours needs. */
export const sqlReserved: ReadonlySet<string> = new Set(
  `ALL AND ANY ARRAY AS ASC BETWEEN CASE CAST COLLATE CREATE CROSS DESC DISTINCT ELSE END EXCEPT FALSE FETCH FOR FROM FULL GROUP
   HAVING ILIKE IN INNER INTERSECT INTO IS ISNULL JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NOTNULL NULL OFFSET ON OR ORDER OUTER
   RIGHT SELECT SIMILAR SOME TABLE TABLESAMPLE THEN TRUE UNION USING WHEN WHERE WINDOW WITH DEFAULT RETURNING`.split(
    /\s+/,
  ),
);
