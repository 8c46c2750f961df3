// The encodings of U-SQL that Node lacks. A decoder is called without a chunk at the end, and throws on invalid bytes.

export function utf32Decoder(): (chunk?: Buffer) => string {
  let rest = Buffer.alloc(0);
  return (chunk) => {
    const bytes = Buffer.concat([rest, chunk ?? Buffer.alloc(0)]);
    const end = chunk ? bytes.length - (bytes.length % 4) : bytes.length;
    let text = "";
    for (let at = 0; at < end; at += 4) text += String.fromCodePoint(bytes.readUInt32LE(at));
    rest = bytes.subarray(end);
    return wellFormed(text);
  };
}

export function encodeUtf32(text: string): Buffer {
  return Buffer.from(Uint32Array.from(text, (character) => character.codePointAt(0) ?? 0).buffer);
}

/** RFC 2152: what is not plain ASCII stands between `+` and `-` as UTF-16 in base 64. */
export function utf7Decoder(): (chunk?: Buffer) => string {
  let rest = "";
  return (chunk) => {
    const text = rest + (chunk?.toString("latin1") ?? "");
    if (/\P{ASCII}/u.test(text)) throw new RangeError("not ASCII");
    let end = text.length;
    while (chunk && end > 0 && /[A-Za-z\d+/]/.test(text.charAt(end - 1))) end--;
    rest = text.slice(end);
    const decodeRun = (_: string, run: string): string =>
      run ? Buffer.from(run, "base64").swap16().toString("utf16le") : "+";
    return wellFormed(text.slice(0, end).replace(/\+([A-Za-z\d+/]*)-?/g, decodeRun));
  };
}

export function encodeUtf7(text: string): Buffer {
  const encodeRun = (run: string): string =>
    `+${run === "+" ? "" : Buffer.from(run, "utf16le").swap16().toString("base64").replaceAll("=", "")}-`;
  return Buffer.from(text.replace(/[^A-Za-z\d'(),./:? \t\r\n-]+/g, encodeRun));
}

function wellFormed(text: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new RangeError("half of a surrogate pair");
  return text;
}
