// Text as bytes: encodings, hashes and the escapes of URIs.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { recordField, recordOf } from "../core/nested.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { acceptingNull } from "./forms.ts";
import { toUnits } from "./utf16.ts";

interface Codec {
  readonly encode: Template;
  /** Null for bytes that are not valid. */
  readonly decode: Template;
}

const encodeEach = (text: string, hex: Template): string =>
  `unhex(${joined(eachOf(`regexp_extract_all(${text}, '(?s).')`, (char) => once(`unicode(${char})`, hex)))})`;
const decodeEach = (hex: string, pattern: string, char: Template): string =>
  joined(eachOf(`regexp_extract_all(${hex}, '${pattern}')`, char));
const numberOf = (hex: string): string => `CAST('0x' || ${hex} AS INTEGER)`;

/** What it lacks becomes `?`. */
function singleByte(limit: number): Codec {
  const known: Template = (code) => `CASE WHEN ${code} < ${limit} THEN ${code} ELSE 63 END`;
  return {
    encode: (text) => encodeEach(toUnits(text), (code) => `printf('%02X', ${known(code)})`),
    decode: (bytes) => decodeEach(`hex(${bytes})`, "..", (hex) => `chr(${known(numberOf(hex))})`),
  };
}

function utf16(ordered: Template): Codec {
  const units: Template = (code) => `CASE WHEN ${code} < 65536 THEN printf('%04X', ${code})
    ELSE printf('%04X%04X', 55232 + ${code} // 1024, 56320 + ${code} % 1024) END`;
  const char: Template = (hex) => `chr(CASE WHEN strlen(${hex}) = 8
    THEN (${numberOf(`${hex}[:4]`)} - 55232) * 1024 + ${numberOf(`${hex}[5:]`)} - 56320
    WHEN regexp_full_match(${hex}, 'D[89A-F]..|..') THEN 65533 ELSE ${numberOf(hex)} END)`;
  return {
    encode: (text) => encodeEach(text, (code) => ordered(units(code))),
    decode: (bytes) => decodeEach(ordered(`hex(${bytes})`), "D[89AB]..D[C-F]..|....|..", char),
  };
}

const codecs: readonly (readonly [names: RegExp, codec: Codec])[] = [
  [/^utf-?8$/i, { encode: kernel("encode"), decode: (bytes) => `TRY(decode(${bytes}))` }],
  [/^(?:us-)?ascii$/i, singleByte(128)],
  [/^(?:iso-8859-1|latin1)$/i, singleByte(256)],
  [/^(?:unicode|utf-16(?:le)?)$/i, utf16((hex) => String.raw`regexp_replace(${hex}, '(..)(..)', '\2\1', 'g')`)],
  [/^(?:bigendianunicode|utf-16be)$/i, utf16((hex) => hex)],
];

function codecOf(encoding: Expr): Codec {
  const name = constant(encoding, "an encoding");
  const [, codec] = codecs.find(([names]) => names.test(name)) ?? [];
  if (!codec) throw notSupported(`the encoding "${name}" in an expression`);
  return codec;
}

const getBytes: Build = (encoding, text) => {
  const { encode } = codecOf(encoding);
  return lower("GetBytes", [encoding, text], types.bytes, (_, s) => encode(s), total);
};

const getString: Build = (encoding, bytes) => {
  const { decode } = codecOf(encoding);
  const invalid: Template = (name, data) =>
    raise(invalidValue, message`the bytes ${`left(hex(${data}), 100)`} are not valid ${name}`);
  return lower(
    "GetString",
    [encoding, bytes],
    types.text,
    (name, data) => `COALESCE(${decode(data)}, ${invalid(name, data)})`,
  );
};

/** Escapes all but letters, digits, `-_.~` and these. */
function escaping(kept: string): Template {
  const escapeOf = (char: string): string => `%${char.charCodeAt(0).toString(16).toUpperCase()}`;
  return (text) =>
    [...kept].reduce((sql, char) => `replace(${sql}, '${escapeOf(char)}', ${quoteText(char)})`, `url_encode(${text})`);
}

const computeHash: Build = (hash, bytes) => {
  const name = constant(recordField(hash, "<HashAlgorithm>"), "a hash algorithm");
  return lower(name, [bytes], types.bytes, (data) => `unhex(${name.toLowerCase()}(${data}))`, total);
};

export const byteMembers: readonly Row[] = [
  rule("text#GetBytes(text)", getBytes),
  rule("text#GetString(bytes)", getString),
  rule("text#GetByteCount(text)", (encoding, text) =>
    lower("Length", [getBytes(encoding, text)], types.int32, kernel("octet_length"), total),
  ),
  row("Convert.ToBase64String(bytes): text", kernel("base64"), total),
  row("Convert.FromBase64String(text): bytes", kernel("from_base64")),
  row("BitConverter.ToString(bytes): text", (bytes) => joined(`regexp_extract_all(hex(${bytes}), '..')`, "'-'"), total),
  ...["MD5", "SHA1", "SHA256"].map((name) =>
    rule(`${name}.Create()`, () => recordOf([["<HashAlgorithm>", textLiteral(name)]])),
  ),
  rule("HashAlgorithm#ComputeHash(bytes)", computeHash),
  row("Uri.EscapeDataString(text): text", escaping(""), total),
  row("Uri.EscapeUriString(text): text", escaping("!#$&'()*+,/:;=?@[]"), total),
  row("Uri.UnescapeDataString(text): text", kernel("url_decode")),
  acceptingNull(
    row(
      "WebUtility.UrlEncode(text): text",
      (s) => `replace(replace(${escaping("!()*")(s)}, '%20', '+'), '~', '%7E')`,
      total,
    ),
  ),
  acceptingNull(row("WebUtility.UrlDecode(text): text", (s) => `url_decode(replace(${s}, '+', ' '))`)),
];
