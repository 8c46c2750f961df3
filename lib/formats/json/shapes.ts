// Tells which objects are like none before them, so that only those are looked at to find a file's columns.
const maxRemembered = 100_000;
const longestInteger = 18;

export class Shapes {
  private readonly seen = new Set<number>();

  /** The bytes are valid JSON. Its shape is all of it but its digits and the strings that are not keys. */
  isNew(bytes: Buffer, start: number, end: number): boolean {
    let [first, second, digits, stringStart, stringEnd] = [0, 0, 0, 0, 0];
    const add = (byte: number): void => {
      first = Math.imul(first ^ byte, 0x01000193);
      second = Math.imul(second + byte, 0x9e3779b1);
      second ^= second >>> 15;
    };
    for (let at = start; at < end; at++) {
      const byte = bytes[at] as number;
      digits = byte >= 0x30 && byte <= 0x39 ? digits + 1 : 0;
      if (byte <= 0x20 || (digits > 1 && digits !== longestInteger + 1)) continue;
      add(digits > 0 ? 0x30 : byte);
      if (byte === 0x3a) for (let key = stringStart; key < stringEnd; key++) add(bytes[key] as number);
      if (byte !== 0x22) continue;
      for (stringStart = ++at; bytes[at] !== 0x22; at++) if (bytes[at] === 0x5c) at++;
      stringEnd = at;
    }
    const hash = (first >>> 0) * 2 ** 21 + (second >>> 11);
    if (this.seen.has(hash)) return false;
    if (this.seen.size < maxRemembered) this.seen.add(hash);
    return true;
  }
}
