// A stripe's own footer and row index, and from them the bytes that some of its rows need.
import { Damage } from "../blocks/bytes.ts";
import type { StoredFile } from "../blocks/stored-file.ts";
import { type Footer, type OrcType, readMessage, type Stripe } from "./footer.ts";
import { type StreamName, skipsOf, streamKinds, streamsOf } from "./layout.ts";
import { Message } from "./protobuf.ts";

/** `offset` bytes of the first chunk come before the first run, and `skips` say how far into that the rows begin. */
export interface StreamRange {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
  readonly skips: readonly number[];
}

export interface ColumnStreams {
  /** Whether integers are in the second version of runs. */
  readonly isV2: boolean;
  readonly dictionarySize: number | undefined;
  readonly streams: Partial<Record<StreamName, StreamRange>>;
}

/** The most bytes that a run can take. */
const runBytes = 2 ** 14;

export function flattened(type: OrcType): OrcType[] {
  return [type, ...type.children.flatMap(flattened)];
}

export class OpenStripe {
  readonly zone: string | undefined;
  private readonly ranges = new Map<number, { start: number; end: number }>();
  private readonly encodings: Message[];
  private readonly indexes = new Map<number, Buffer[]>();

  private constructor(
    private readonly file: StoredFile,
    private readonly footer: Footer,
    readonly stripe: Stripe,
    own: Message,
  ) {
    let start = stripe.start;
    for (const stream of own.messages(1)) {
      const end = start + stream.number(3);
      if (stream.number(1) < 8) this.ranges.set(8 * stream.number(2) + stream.number(1), { start, end });
      start = end;
    }
    if (start > stripe.footerStart) throw new Damage("a stripe's streams do not fit in it");
    this.encodings = own.messages(2);
    this.zone = own.text(3) || undefined;
  }

  static async open(file: StoredFile, footer: Footer, stripe: Stripe): Promise<OpenStripe> {
    return new OpenStripe(file, footer, stripe, await readMessage(file, footer, stripe.footerStart, stripe.end));
  }

  get groupCount(): number {
    return this.footer.stride > 0 ? Math.ceil((this.stripe.to - this.stripe.from) / this.footer.stride) : 1;
  }

  /** Whether every one of the columns has an entry for each row group. */
  async loadIndexes(columns: readonly OrcType[]): Promise<boolean> {
    const ranges = columns.flatMap(({ id }) => this.rangeOf(id, "index") ?? []);
    await this.file.fetch(ranges);
    for (const { id } of columns) {
      const range = this.rangeOf(id, "index");
      if (range) this.indexes.set(id, (await readMessage(this.file, this.footer, range.start, range.end)).buffers(1));
    }
    return columns.every(({ id }) => this.indexes.get(id)?.length === this.groupCount);
  }

  entry(id: number, group: number): Message | undefined {
    const bytes = this.indexes.get(id)?.[group];
    return bytes && new Message(bytes);
  }

  /** For the row groups `first` up to `last`. Unless that is all of them, the column's index must be loaded. */
  streamsFor({ id, kind }: OrcType, first: number, last: number): ColumnStreams {
    const encoding = this.encodings[id];
    if (!encoding || encoding.number(1) > 3) throw new Damage("a stripe does not say how a column is encoded");
    const hasDictionary = encoding.number(1) % 2 === 1;
    const streams: ColumnStreams["streams"] = {};
    const whole = (name: StreamName): StreamRange => ({
      start: 0,
      end: 0,
      ...this.rangeOf(id, name),
      offset: 0,
      skips: [],
    });
    if (hasDictionary) Object.assign(streams, { dictionary: whole("dictionary"), length: whole("length") });

    const { codec, chunkBytes } = this.footer;
    const from = first > 0 ? this.entry(id, first)?.numbers(1) : undefined;
    const to = last < this.groupCount ? this.entry(id, last)?.numbers(1) : undefined;
    const places = codec === "none" ? 1 : 2;
    const present = this.rangeOf(id, "present") ? [["present", "bits"] as const] : [];
    let at = 0;
    for (const [name, style] of [...present, ...streamsOf(kind, hasDictionary)]) {
      const { start, end } = whole(name);
      const next = at + places + skipsOf[style];
      if ((from && from.length < next) || (to && to.length < next)) throw new Damage("its row index is damaged");
      const own = from?.slice(at, next) ?? [];
      // The last run may reach into the next chunk.
      const reach = (to?.[at] ?? Infinity) + runBytes + (places - 1) * 2 * (chunkBytes + 3);
      const range = { start: start + (own[0] ?? 0), end: Math.min(end, start + reach) };
      if (range.start > range.end || own.some((number) => number < 0)) throw new Damage("its row index is damaged");
      streams[name] = { ...range, offset: places === 2 ? (own[1] ?? 0) : 0, skips: own.slice(places) };
      at = next;
    }
    return { isV2: encoding.number(1) >= 2, dictionarySize: hasDictionary ? encoding.number(2) : undefined, streams };
  }

  private rangeOf(id: number, name: StreamName): { start: number; end: number } | undefined {
    return this.ranges.get(8 * id + streamKinds[name]);
  }
}
