// The framing of PostgreSQL's protocol, version 3.0.
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";

export class Message {
  private at = 0;

  constructor(
    readonly type: string,
    private readonly body: Buffer,
  ) {}

  get isDone(): boolean {
    return this.at >= this.body.length;
  }

  bytes(count: number): Buffer {
    if (count < 0 || this.at + count > this.body.length) throw badRequest("a message is cut short");
    this.at += count;
    return this.body.subarray(this.at - count, this.at);
  }

  rest(): Buffer {
    return this.bytes(this.body.length - this.at);
  }

  uint16(): number {
    return this.bytes(2).readUInt16BE();
  }

  int32(): number {
    return this.bytes(4).readInt32BE();
  }

  text(): string {
    return utf8(this.bytes(this.body.indexOf(0, this.at) + 1 - this.at).subarray(0, -1));
  }

  /** A count, and that many items. */
  list<T>(item: () => T): T[] {
    return Array.from({ length: this.uint16() }, item);
  }

  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }
}

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function utf8(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw badRequest("a text is not UTF-8").hinting("set the client's encoding to UTF8");
  }
}

export class MessageReader {
  private chunks: Buffer[] = [];
  private length = 0;
  private readonly source: AsyncIterator<Buffer>;

  constructor(source: AsyncIterable<Buffer>) {
    this.source = source[Symbol.asyncIterator]();
  }

  get hasMore(): boolean {
    return this.length > 0;
  }

  /** Undefined at the end. Those that open a connection have no type. */
  async next(mostBytes: number, isTyped = true): Promise<Message | undefined> {
    const head = await this.take(isTyped ? 5 : 4);
    const length = head ? head.readUInt32BE(head.length - 4) - 4 : 0;
    if (length < 0) throw badRequest("a message has an impossible length");
    if (length > mostBytes) throw limitExceeded("the size of a message", mostBytes);
    const body = head && (await this.take(length));
    return body && new Message(isTyped ? head.toString("latin1", 0, 1) : "", body);
  }

  async close(): Promise<void> {
    await this.source.return?.();
  }

  private async take(count: number): Promise<Buffer | undefined> {
    while (this.length < count) {
      const { done, value } = await this.source.next();
      if (done) return undefined;
      this.chunks.push(value);
      this.length += value.length;
    }
    const all = (this.chunks.length === 1 && this.chunks[0]) || Buffer.concat(this.chunks);
    this.length -= count;
    this.chunks = this.length > 0 ? [all.subarray(count)] : [];
    return all.subarray(0, count);
  }
}

export function int16(value: number): Buffer {
  return Buffer.from([value >> 8, value]);
}

export function int32(value: number): Buffer {
  return Buffer.from([value >> 24, value >> 16, value >> 8, value]);
}

export function sized(value: Buffer | null): Buffer {
  return value ? Buffer.concat([int32(value.length), value]) : int32(-1);
}

/** A string becomes a text that ends in a zero. It cannot hold one. */
export function message(type: string, ...parts: readonly (Buffer | string)[]): Buffer {
  const body = Buffer.concat(
    parts.map((part) => (typeof part === "string" ? Buffer.from(`${part.replaceAll("\0", "\\0")}\0`) : part)),
  );
  return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
}
