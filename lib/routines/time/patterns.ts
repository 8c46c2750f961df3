// The formats of to_char, to_date and to_timestamp.
import { remembering } from "../shared.ts";

export interface Pattern {
  /** In upper case. */
  readonly field: string;
  readonly written: string;
  /** False after FM or TM. */
  readonly padded: boolean;
  readonly ordinal: string | undefined;
}

/** Text in the format is a string of one character. */
export type Piece = Pattern | string;

const upper = String.raw`A\.D\.|A\.M\.|AD|AM|B\.C\.|BC|CC|DAY|DDD|DD|DY|FF[1-6]|FX|HH24|HH12|HH|IDDD|ID|IW|IYYY|IYY|IY|I|J|MI|MM|MONTH|MON|MS|OF|P\.M\.|PM|Q|RM|SSSSS|SSSS|SS|TZH|TZM|TZ|US|WW|W|Y,YYY|YYYY|YYY|YY|Y`;
const piecePattern = new RegExp(
  String.raw`(FM|fm|TM|tm)?(?:(Day|Dy|Month|Mon|${upper}|${upper.toLowerCase()}|D|d)(?:(TH|th)|SP)?)|"((?:[^"\\]|\\.)*)"?|\\(")|FM|fm|TM|tm|(.)`,
  "gsu",
);

export const piecesOf = remembering((format): readonly Piece[] =>
  [...format.matchAll(piecePattern)].flatMap(([, prefix, written, ordinal, quoted, quote, plain]): Piece[] =>
    written
      ? [{ field: written.toUpperCase(), written, padded: !prefix, ordinal }]
      : [...(quoted?.replace(/\\(.)/gs, "$1") ?? quote ?? plain ?? "")],
  ),
);
