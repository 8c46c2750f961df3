import { Transform } from "node:stream";
import { badEncoding, shown } from "../../errors/codes/data.ts";
import { encodeUtf7, encodeUtf32, utf7Decoder, utf32Decoder } from "./rare-encodings.ts";

const codePages = Array.from({ length: 9 }, (_, index) => `windows-${1250 + index}`);

/** By the names that users give them, in lower case: .NET's members and code pages, and the standard labels. */
export const encodingsByName: ReadonlyMap<string, string> = new Map([
  ...["utf8", "utf-8", "65001"].map((name) => [name, "utf-8"] as const),
  ...["ascii", "us-ascii", "20127"].map((name) => [name, "ascii"] as const),
  ...["unicode", "utf-16", "utf-16le", "1200"].map((name) => [name, "utf-16le"] as const),
  ...["bigendianunicode", "utf-16be", "1201"].map((name) => [name, "utf-16be"] as const),
  ...["utf32", "utf-32", "utf-32le", "12000"].map((name) => [name, "utf-32le"] as const),
  ...["utf7", "utf-7", "65000"].map((name) => [name, "utf-7"] as const),
  ...["latin1", "iso-8859-1", "28591"].map((name) => [name, "latin1"] as const),
  ...codePages.flatMap((page) => [[page, page] as const, [page.slice(-4), page] as const]),
]);

/** Whether a file in that encoding is read as UTF-8. */
export function readsAsUtf8(encoding: string | undefined): encoding is undefined | "utf-8" | "ascii" {
  return encoding === undefined || encoding === "utf-8" || encoding === "ascii";
}

const marks = { "utf-32le": "fffe0000", "utf-16le": "fffe", "utf-16be": "feff", "utf-8": "efbbbf" };

/** The encoding that a byte-order mark announces. */
export function markedEncoding(head: Buffer): string | undefined {
  return Object.entries(marks).find(([, mark]) => head.toString("hex").startsWith(mark))?.[0];
}

/** Turns chunks of bytes into text; a last call without a chunk ends the input. Throws on invalid bytes. */
function decoderFor(encoding: string): (chunk?: Buffer) => string {
  // To TextDecoder, "latin1" means windows-1252.
  if (encoding === "latin1") return (chunk) => chunk?.toString("latin1") ?? "";
  if (encoding === "utf-32le") return utf32Decoder();
  if (encoding === "utf-7") return utf7Decoder();
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  return (chunk) => decoder.decode(chunk, { stream: chunk !== undefined });
}

function mapChunks(convert: (chunk?: Buffer) => Buffer): Transform {
  const step = (chunk: Buffer | undefined, done: (error: Error | null, bytes?: Buffer) => void): void => {
    let bytes: Buffer;
    try {
      bytes = convert(chunk);
    } catch (error) {
      done(error as Error);
      return;
    }
    done(null, bytes);
  };
  return new Transform({ transform: (chunk, _, done) => step(chunk, done), flush: (done) => step(undefined, done) });
}

export function toUtf8(encoding: string, fileName: string): Transform {
  const decode = decoderFor(encoding);
  return mapChunks((chunk) => {
    try {
      return Buffer.from(decode(chunk));
    } catch {
      throw badEncoding(fileName, `the text is not valid ${encoding}`).hinting(
        "name the encoding that it was saved in",
      );
    }
  });
}

export function fromUtf8(encoding: string): Transform {
  const decode = decoderFor("utf-8");
  const encode = encoderFor(encoding);
  return mapChunks((chunk) => encode(decode(chunk)));
}

function encoderFor(encoding: string): (text: string) => Buffer {
  if (encoding === "utf-16le") return (text) => Buffer.from(text, "utf16le");
  if (encoding === "utf-16be") return (text) => Buffer.from(text, "utf16le").swap16();
  if (encoding === "utf-32le") return encodeUtf32;
  if (encoding === "utf-7") return encodeUtf7;
  const allBytes = Buffer.from(Array.from({ length: encoding === "ascii" ? 128 : 256 }, (_, byte) => byte));
  const characters =
    encoding === "latin1" ? allBytes.toString("latin1") : new TextDecoder(encoding).decode(allBytes, { stream: true });
  const bytes = new Map([...characters].map((character, byte) => [character, String.fromCharCode(byte)]));
  bytes.delete("\ufffd");
  const encodeCharacter = (character: string): string => {
    const byte = bytes.get(character);
    if (byte !== undefined) return byte;
    throw badEncoding("the output", `${encoding} has no character ${shown(character)}`).hinting("write it as UTF-8");
  };
  return (text) => Buffer.from(text.replace(/\P{ASCII}/gu, encodeCharacter), "latin1");
}
