// LZO1X, after the description of its stream in Linux's documentation.
import { Cursor, Damage, Output } from "../blocks/bytes.ts";

export function decompressLzo(bytes: Buffer, limit: number): Buffer {
  const input = new Cursor(bytes);
  const out = new Output(Math.min(limit, 4 * bytes.length));
  const room = (count: number): void => {
    if (out.length + count > limit) throw new Damage("a compressed block holds more than it may");
  };
  const literals = (count: number): void => {
    room(count);
    out.copy(input.view, input.skip(count), count);
  };
  /** Bits that are all zero mean that the length goes on in the next bytes. */
  const lengthIn = (code: number, mask: number): number => {
    if (code & mask) return code & mask;
    let [length, byte] = [mask, input.byte()];
    for (; byte === 0; byte = input.byte()) length += 255;
    return length + byte;
  };

  while (!input.isDone) {
    // How many literals came last, where 4 is 4 or more.
    let state = 0;
    if ((bytes[input.at] as number) > 17) {
      const count = input.byte() - 17;
      literals(count);
      state = Math.min(count, 4);
    }
    for (;;) {
      const code = input.byte();
      let length: number;
      let distance: number;
      let trailing = code;
      if (code < 16 && state === 0) {
        literals(3 + lengthIn(code, 15));
        state = 4;
        continue;
      }
      if (code < 16) {
        length = state === 4 ? 3 : 2;
        distance = (input.byte() << 2) + (code >> 2) + (state === 4 ? 2049 : 1);
      } else if (code < 64) {
        length = 2 + lengthIn(code, code < 32 ? 7 : 31);
        trailing = input.byte() | (input.byte() << 8);
        distance = (trailing >> 2) + (code < 32 ? 16384 + ((code & 8) << 11) : 1);
        if (code < 32 && distance === 16384) break;
      } else {
        length = (code >> 5) + 1;
        distance = (input.byte() << 3) + ((code >> 2) & 7) + 1;
      }
      if (distance > out.length) throw new Damage("its lzo data refers to bytes before its start");
      room(length);
      const at = out.extend(length);
      const target = out.bytes;
      for (let to = at; to < at + length; to++) target[to] = target[to - distance] as number;
      state = trailing & 3;
      literals(state);
    }
  }
  return out.written;
}
