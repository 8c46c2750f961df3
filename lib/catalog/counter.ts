// What gives a sequence, or a serial or identity column, its values. They are bigints, kept as text.
import * as z from "zod/mini";
import type { DataType } from "../types/data-type.ts";

export const counterSchema = z.object({
  start: z.string(),
  step: z.string(),
  /** An insert must say that it means to give its own values. */
  always: z.boolean(),
  /** Unset, these follow from the type and the sign of the step. */
  min: z.optional(z.string()),
  max: z.optional(z.string()),
  cycles: z.optional(z.boolean()),
  /** Only recorded. */
  cache: z.optional(z.string()),
});
export type Counter = z.infer<typeof counterSchema>;

export interface Counted {
  readonly type: DataType;
  readonly counter: Counter;
}

/** Unless `isCalled`, `last` is the next value. */
export const positionSchema = z.object({ last: z.string(), isCalled: z.boolean() });
export type Position = z.infer<typeof positionSchema>;

/** `turn` orders one session's draws from all counters. */
export const takerSchema = z.object({ session: z.string(), turn: z.int() });
export type Taker = z.infer<typeof takerSchema>;

export const drawnSchema = z.extend(positionSchema, {
  /** The last value that each session took, latest first. */
  taken: z.optional(z.array(z.extend(takerSchema, { value: z.string() }))),
});
export type Drawn = z.infer<typeof drawnSchema>;

/** `from` is where the job saw the column's counter. With a `taker`, the value becomes that session's `currval`. */
export const drawSchema = z.object({ column: z.int(), from: positionSchema, taker: z.optional(takerSchema) });

/** Every compilation loads the whole catalog. */
export const rememberedSessions = 200;

export function typeBounds({ kind }: DataType): [bigint, bigint] {
  const size = 2n ** BigInt(kind.replace(/\D+/, ""));
  return kind.startsWith("u") ? [0n, size - 1n] : [-size / 2n, size / 2n - 1n];
}

export function boundsOf({ type, counter: { step, min, max } }: Counted): [bigint, bigint] {
  const [least, most] = typeBounds(type);
  return BigInt(step) > 0n ? [BigInt(min ?? 1), BigInt(max ?? most)] : [BigInt(min ?? least), BigInt(max ?? -1)];
}

/** The values to come: `room` of them from `first`, and then, if it cycles, rounds of `period` from `again`. */
export function courseOf(
  counted: Counted,
  { last, isCalled }: Position,
): Record<"first" | "step" | "room" | "again" | "period" | "end", bigint> {
  const [step, [min, max]] = [BigInt(counted.counter.step), boundsOf(counted)];
  const [again, end] = step > 0n ? [min, max] : [max, min];
  const first = BigInt(last) + (isCalled ? step : 0n);
  const room = (end - first) * step < 0n ? 0n : (end - first) / step + 1n;
  return { first, step, room, again, period: (end - again) / step + 1n, end };
}

/** Undefined if it has not so many values left. */
export function positionAfter(counted: Counted, from: Position, count: bigint): Position | undefined {
  const { first, step, room, again, period } = courseOf(counted, from);
  if (count > room && !counted.counter.cycles) return undefined;
  const last = count <= room ? first + (count - 1n) * step : again + ((count - room - 1n) % period) * step;
  return count === 0n ? from : { last: String(last), isCalled: true };
}

export function positionOf({ start }: Counter, drawn: Drawn | undefined): Position {
  return { last: drawn?.last ?? start, isCalled: drawn?.isCalled ?? false };
}

export function movedTo(drawn: Drawn | undefined, to: Position, taker: Taker | undefined): Drawn {
  const earlier = drawn?.taken ?? [];
  const others = earlier.filter(({ session }) => session !== taker?.session);
  const taken = taker && to.isCalled ? [{ ...taker, value: to.last }, ...others].slice(0, rememberedSessions) : earlier;
  return { ...to, ...(taken.length > 0 && { taken }) };
}
