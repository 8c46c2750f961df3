// A binary numeric: digits in base 10,000, after their count, the weight of the first, the sign and the scale.
import { int16, Message } from "./messages.ts";
import type { Codec } from "./times.ts";

const negative = 0x4000;
const specialSigns = Object.entries({ NaN: 0xc000, Infinity: 0xd000, "-Infinity": 0xf000 });

export const numeric: Codec = {
  encode(value) {
    const special = specialSigns.find(([name]) => name === value)?.[1];
    if (special) return Buffer.of(0, 0, 0, 0, special >> 8, 0, 0, 0);
    const [whole = "", fraction = ""] = value.replace("-", "").split(".");
    const padded =
      whole.padStart(4 * Math.ceil(whole.length / 4), "0") + fraction.padEnd(4 * Math.ceil(fraction.length / 4), "0");
    const all = (padded.match(/\d{4}/g) ?? []).map(Number);
    const first = all.findIndex((digit) => digit > 0);
    const digits = first < 0 ? [] : all.slice(first, all.findLastIndex((digit) => digit > 0) + 1);
    const weight = first < 0 ? 0 : Math.ceil(whole.length / 4) - 1 - first;
    return Buffer.concat(
      [digits.length, weight, value.startsWith("-") ? negative : 0, fraction.length, ...digits].map(int16),
    );
  },

  decode(value) {
    const reader = new Message("", value);
    const [count, weight, sign, scale] = [
      reader.uint16(),
      reader.bytes(2).readInt16BE(),
      reader.uint16(),
      reader.uint16(),
    ];
    if (sign !== 0 && sign !== negative) return specialSigns.find(([, each]) => each === sign)?.[0] ?? "";
    const digits = Array.from({ length: count }, () => String(reader.uint16()).padStart(4, "0")).join("");
    const point = 4 * (weight + 1);
    const whole =
      point > 0
        ? digits
            .slice(0, point)
            .padEnd(point, "0")
            .replace(/^0+(?=.)/, "")
        : "0";
    const fraction = (point >= 0 ? digits.slice(point) : "0".repeat(-point) + digits)
      .padEnd(scale, "0")
      .slice(0, scale);
    return `${sign ? "-" : ""}${whole}${fraction && `.${fraction}`}`;
  },
};
