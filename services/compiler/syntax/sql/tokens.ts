import { blockComment, enclosed, type LexRule, matching, whiteSpace, word } from "../lexer.ts";
import { codeBlock } from "../user-code.ts";

const simpleEscapes: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

function decodeEscapeString(raw: string): string {
  return raw
    .slice(2, -1)
    .replace(
      /''|\\(?:u([\da-f]{4})|x([0-7][\da-f]|[\da-f](?![\da-f]))|([01]?[0-7]{1,2})|(.))/gis,
      (_, unicode, hex, octal, other) => {
        if (octal) return String.fromCharCode(Number.parseInt(octal, 8));
        if (unicode ?? hex) return String.fromCharCode(Number.parseInt(unicode ?? hex, 16));
        return other === undefined ? "'" : (simpleEscapes[other] ?? other);
      },
    );
}

export const sqlLexRules: readonly LexRule[] = [
  whiteSpace,
  matching("space", /--[^\r\n]*/y),
  blockComment(true),
  codeBlock,
  matching("string", /[eE]'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'/sy, decodeEscapeString),
  word,
  // PostgreSQL would once have read `1x` as `1 AS x`, which hides a typo.
  matching("invalid", /(?=((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))\1[A-Za-z_]\w*/y, (raw) => `"${raw}" is not a number`),
  matching("number", /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y),
  enclosed("string", "'", "'"),
  enclosed("quoted-name", '"', '"'),
  matching("string", /\$([A-Za-z_]\w*|)\$.*?\$\1\$/sy, (raw) =>
    raw.slice(raw.indexOf("$", 1) + 1, raw.lastIndexOf("$", raw.length - 2)),
  ),
  matching("variable", /:[\p{L}_][\p{L}\p{N}_]*/uy, (raw) => raw.slice(1)),
  matching("symbol", /!=/y, () => "<>"),
  matching("symbol", /::|<>|<=|>=|\|\||<<|>>|!~\*?|~\*|[-+*/%^<>=~&|(),.;[\]]/y),
];

/** PostgreSQL's reserved words, less those that no grammar of ours needs. */
export const sqlReserved: ReadonlySet<string> = new Set(
  `ALL AND ANY ARRAY AS ASC BETWEEN CASE CAST COLLATE CREATE CROSS DESC DISTINCT ELSE END EXCEPT FALSE FETCH FOR FROM FULL GROUP
   HAVING ILIKE IN INNER INTERSECT INTO IS ISNULL JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NOTNULL NULL OFFSET ON OR ORDER OUTER
   RIGHT SELECT SIMILAR SOME TABLE TABLESAMPLE THEN TRUE UNION USING WHEN WHERE WINDOW WITH DEFAULT RETURNING`.split(
    /\s+/,
  ),
);
