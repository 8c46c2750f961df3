import { Output } from "../blocks/bytes.ts";
import type { Group } from "./column-writer.ts";

const maxEntries = 2 ** 16;
/** After this many strings, at most every second one may be new. */
const trialStrings = 4096;
/** Strings whose hashes meet more often than this are written as they are. */
const maxProbes = 256;

/** The distinct strings of a stripe's column, in the order in which they come. */
export class Dictionary {
  readonly bytes = new Output();
  readonly starts: number[] = [];
  readonly lengths: number[] = [];
  /** One more than a position, or 0. */
  private readonly slots: Int32Array;

  /** `positions` has one for each string. */
  private constructor(readonly positions: Int32Array) {
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(4 * Math.min(positions.length + 1, maxEntries))));
  }

  get size(): number {
    return this.starts.length;
  }

  /** Undefined where too few strings repeat. */
  static of(groups: readonly Group[]): Dictionary | undefined {
    const selections = groups.flat();
    const dictionary = new Dictionary(new Int32Array(selections.reduce((count, { rows }) => count + rows.length, 0)));
    let count = 0;
    for (const { values, rows } of selections) {
      for (let index = 0; index < rows.length; index++) {
        const row = rows[index] as number;
        const position = dictionary.add(values.view, values.stringStart(row), values.stringLength(row));
        if (position < 0 || position >= maxEntries || 2 * position > Math.max(count, 2 * trialStrings))
          return undefined;
        dictionary.positions[count++] = position;
      }
    }
    return count > 0 && 2 * dictionary.size <= count ? dictionary : undefined;
  }

  private add(view: DataView, start: number, length: number): number {
    const { slots, starts, lengths } = this;
    let hash = length;
    let at = 0;
    for (; at + 4 <= length; at += 4)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(start + at, true), 0x9e3779b1);
    for (; at < length; at++) hash = Math.imul(hash ^ view.getUint8(start + at), 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b) >>> 13;
    for (let probe = 0; probe < maxProbes; probe++) {
      const slot = (hash + probe) & (slots.length - 1);
      const position = (slots[slot] as number) - 1;
      if (position < 0) {
        starts.push(this.bytes.length);
        slots[slot] = lengths.push(length);
        this.bytes.copy(view, start, length);
        return lengths.length - 1;
      }
      if (lengths[position] === length && this.holds(starts[position] as number, view, start, length)) return position;
    }
    return -1;
  }

  private holds(own: number, view: DataView, start: number, length: number): boolean {
    const held = this.bytes.view;
    let at = 0;
    while (at + 4 <= length && held.getInt32(own + at, true) === view.getInt32(start + at, true)) at += 4;
    while (at < length && held.getUint8(own + at) === view.getUint8(start + at)) at++;
    return at === length;
  }
}
