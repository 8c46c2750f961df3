// The grammar of delimited text. It works on "raw" strings, which hold one byte of UTF-8 per character, so that
// positions are file offsets and searches run at the speed of memchr.
import type { TextReadFormat } from "../format.ts";

export function toRaw(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function fromRaw(raw: string): string {
  return Buffer.from(raw, "latin1").toString();
}

/** A format's special texts, raw. */
export interface Syntax {
  readonly delimiter: string;
  readonly rowDelimiter: string | undefined;
  readonly quoting: boolean;
  readonly escape: string | undefined;
  readonly nullText: string | undefined;
  readonly padded?: boolean | undefined;
  readonly silent?: boolean | undefined;
}

export function syntaxOf(format: TextReadFormat): Syntax {
  const raw = (text: string | undefined): string | undefined => text && toRaw(text);
  return {
    delimiter: toRaw(format.delimiter),
    rowDelimiter: raw(format.rowDelimiter),
    quoting: format.quoting,
    escape: raw(format.escape),
    nullText: raw(format.nullText),
    padded: format.padded && format.delimiter !== " ",
    silent: format.silent,
  };
}

/** A spreadsheet saves an empty row as its delimiters. */
export function isBlankRow(content: string, { padded, delimiter }: Syntax): boolean {
  if (!padded || content === "") return content === "";
  if (content[0] !== " " && content[0] !== delimiter[0]) return false;
  return /^ *$/.test(content.replaceAll(delimiter, ""));
}

export type RowFault = "unclosed-quote" | "text-after-quote" | "too-long";

const [quote, space, carriageReturn, lineFeed] = [34, 32, 13, 10];

/** Finds the next place of one text, searching each stretch only once. */
class Finder {
  private found = -1;

  constructor(
    private readonly text: string,
    private readonly needle: string | undefined,
  ) {}

  /** The text's length if there is none. `position` may never decrease. */
  from(position: number): number {
    if (this.found < position) {
      const index = this.needle === undefined ? -1 : this.text.indexOf(this.needle, position);
      this.found = index < 0 ? this.text.length : index;
    }
    return this.found;
  }
}

/** Steps through the rows of a block that begins with one. */
export class RowCursor {
  start = 0;
  /** Where the row's delimiter begins. */
  contentEnd = 0;
  end = 0;
  /**
   * Whether a reader that started in mid-row could be misled by a field so far: one with a quoted line break, a stray
   * quote, or a quoted delimiter next to a quote.
   */
  sawMisleading = false;
  /** Whether some quoted field so far held the text for null. */
  sawQuotedNull = false;
  /** Whether some field so far began with spaces and a quote, which the kernel reads by rules of its own. */
  sawIndentedQuote = false;
  private readonly quotes: Finder;
  private readonly breaks: Finder;
  private readonly returns: Finder;

  /** `offset` is the block's place in its file, and `last` says that the file ends with it. */
  constructor(
    readonly text: string,
    readonly offset: number,
    private readonly last: boolean,
    private readonly syntax: Syntax,
  ) {
    this.quotes = new Finder(text, syntax.quoting ? '"' : undefined);
    this.breaks = new Finder(text, syntax.rowDelimiter ?? "\n");
    this.returns = new Finder(text, syntax.rowDelimiter === undefined ? "\r" : undefined);
  }

  get content(): string {
    return this.text.slice(this.start, this.contentEnd);
  }

  /** Moves on. Without a `row`, the one that starts at `end` is faulty or goes on past the block. */
  next(): "row" | "partial" | RowFault {
    const { text, syntax, last } = this;
    const start = this.end;
    let position = start;
    for (;;) {
      const stop = this.breakFrom(position);
      const mark = this.quotes.from(position);
      if (mark < stop) {
        if (!this.startsField(mark, start) && !(this.isIndented(mark, start) && syntax.padded)) {
          this.sawMisleading = true;
          position = mark + 1;
          continue;
        }
        const close = this.closingQuote(mark);
        if (close === text.length) return last ? "unclosed-quote" : "partial";
        position = close + 1;
        this.sawMisleading ||= stop < close;
        const { nullText } = syntax;
        if (close - mark - 1 === nullText?.length && text.startsWith(nullText, mark + 1)) this.sawQuotedNull = true;
        if (syntax.padded) while (text.charCodeAt(position) === space) position++;
        if (this.isDelimiter(position) || this.breakFrom(position) === position) continue;
        // The block may end in the middle of a delimiter.
        return !last && position + 4 > text.length ? "partial" : "text-after-quote";
      }
      const end = stop + this.breakLength(stop);
      // A CR that ends the block may be half of a CRLF.
      if (end >= text.length && !last) return "partial";
      if (stop < text.length && this.isEscaped(stop, start)) {
        position = end;
        continue;
      }
      this.start = start;
      this.contentEnd = stop;
      this.end = end;
      return "row";
    }
  }

  private breakFrom(position: number): number {
    return Math.min(this.breaks.from(position), this.returns.from(position));
  }

  private breakLength(at: number): number {
    const { text, syntax } = this;
    if (at === text.length) return 0;
    if (syntax.rowDelimiter !== undefined) return syntax.rowDelimiter.length;
    return text.charCodeAt(at) === carriageReturn && text.charCodeAt(at + 1) === lineFeed ? 2 : 1;
  }

  private closingQuote(open: number): number {
    for (let after = open + 1; ; ) {
      const close = this.quotes.from(after);
      this.sawMisleading ||= this.bordersDelimiter(after, close);
      if (this.text.charCodeAt(close + 1) !== quote) return close;
      after = close + 2;
    }
  }

  /** Whether a stretch between two quotes begins or ends with a delimiter, spaces aside. */
  private bordersDelimiter(start: number, end: number): boolean {
    const { text } = this;
    let first = start;
    let last = end - 1;
    while (text.charCodeAt(first) === space) first++;
    while (text.charCodeAt(last) === space) last--;
    return this.isDelimiter(first) || this.isDelimiter(last);
  }

  private isDelimiter(at: number): boolean {
    const { delimiter } = this.syntax;
    if (this.text.charCodeAt(at) !== delimiter.charCodeAt(0)) return false;
    return delimiter.length === 1 || this.text.startsWith(delimiter, at);
  }

  private startsField(at: number, rowStart: number): boolean {
    const { delimiter } = this.syntax;
    const before = at - delimiter.length;
    return at === rowStart || (this.isDelimiter(before) && !this.isEscaped(before, rowStart));
  }

  private isIndented(mark: number, rowStart: number): boolean {
    let indent = mark;
    while (this.text.charCodeAt(indent - 1) === space) indent--;
    const indented = indent < mark && this.startsField(indent, rowStart);
    this.sawIndentedQuote ||= indented;
    return indented;
  }

  private isEscaped(at: number, rowStart: number): boolean {
    const { escape: sign } = this.syntax;
    if (sign === undefined) return false;
    let escaped = false;
    for (let end = at; end > rowStart && this.text.endsWith(sign, end); end -= sign.length) escaped = !escaped;
    return escaped;
  }
}

const literally = (text: string): string => text.replace(/[^\w]/g, (character) => `\\${character}`);

/** Makes the function that cuts a well-formed row into raw values, with null for the format's null text. */
export function fieldSplitter(syntax: Syntax): (row: string) => (string | null)[] {
  const { delimiter, quoting, escape: sign, nullText, rowDelimiter, padded } = syntax;
  const specials = [sign ?? "", delimiter, ...(rowDelimiter ? [rowDelimiter] : ["\r\n", "\r", "\n"]), "n", "r"];
  const sequence = new RegExp(`${literally(sign ?? "")}(${specials.map(literally).join("|")})`, "g");
  const unescaped = (value: string): string =>
    sign === undefined
      ? value
      : value.replace(sequence, (_, next: string) => (next === "n" ? "\n" : next === "r" ? "\r" : next));
  const fieldEnd = (row: string, start: number): number => {
    let end = row.indexOf(delimiter, start);
    while (sign !== undefined && end >= 0) {
      let before = end;
      while (before > start && row.endsWith(sign, before)) before -= sign.length;
      if (((end - before) / sign.length) % 2 === 0) break;
      end = row.indexOf(delimiter, end + 1);
    }
    return end < 0 ? row.length : end;
  };
  return (row) => {
    const fields: (string | null)[] = [];
    for (let start = 0; start <= row.length; ) {
      let end: number;
      if (padded) while (row.charCodeAt(start) === space) start++;
      if (quoting && row.charCodeAt(start) === quote) {
        let close = row.indexOf('"', start + 1);
        while (row.charCodeAt(close + 1) === quote && close > 0) close = row.indexOf('"', close + 2);
        end = close < 0 ? row.length : close + 1;
        fields.push(unescaped(row.slice(start + 1, end - 1).replaceAll('""', '"')));
        if (padded) while (row.charCodeAt(end) === space) end++;
      } else {
        end = fieldEnd(row, start);
        let last = end;
        if (padded) while (last > start && row.charCodeAt(last - 1) === space) last--;
        const value = row.slice(start, last);
        fields.push(value === nullText ? null : unescaped(value));
      }
      start = end + delimiter.length;
    }
    return fields;
  };
}
