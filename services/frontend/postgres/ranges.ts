// The binary form of a range: a byte of flags, and the bounds that it has.
import { readRange, writeRange } from "#lib/routines/range/text.ts";
import { Message, sized } from "./messages.ts";
import { type Codec, fixed } from "./times.ts";

const [empty, lowerClosed, upperClosed, noLower, noUpper] = [1, 2, 4, 8, 16];

export function rangeCodec(element: Codec): Codec {
  return {
    encode(text) {
      const { lower, upper, brackets } = readRange(text);
      if (brackets === "empty") return Buffer.of(empty);
      const closed = (brackets[0] === "[" ? lowerClosed : 0) | (brackets[1] === "]" ? upperClosed : 0);
      const bounds = [lower, upper].flatMap((bound) => (bound ? [sized(element.encode(bound))] : []));
      return Buffer.concat([Buffer.of(closed | (lower ? 0 : noLower) | (upper ? 0 : noUpper)), ...bounds]);
    },
    decode(bytes) {
      const flags = fixed(bytes.subarray(0, 1), 1).readUInt8();
      if (flags & empty) return "empty";
      const reader = new Message("", bytes.subarray(1));
      const [lower, upper] = [noLower, noUpper].map((missing) =>
        flags & missing ? undefined : element.decode(reader.value() ?? Buffer.of()),
      );
      return writeRange({
        lower,
        upper,
        brackets: (flags & lowerClosed ? "[" : "(") + (flags & upperClosed ? "]" : ")"),
      });
    },
  };
}
