// What extractors, outputters and the other operators share: their options, and taking what they yield.

import type { Kernel } from "#lib/kernel/kernel.ts";
import { Vector } from "#lib/kernel/vectors/vector.ts";
import type { JobCode, UserCall } from "#lib/user-code/plan.ts";
import { Misfit } from "../values/sinks.ts";
import { valuesOf } from "./functions.ts";
import { exported, type UserValue } from "./modules.ts";

export interface PreparedCall extends UserValue<(...args: unknown[]) => unknown> {
  readonly options: Record<string, unknown>;
}

export async function prepareCall(call: UserCall, code: JobCode, kernel: Kernel): Promise<PreparedCall> {
  let entries: [string, unknown][] = [];
  await kernel.stream(call.optionsSql, ({ chunk }) => {
    entries = call.options.map((option, at) => [option.name, valuesOf(Vector.of(chunk, at), option, 0, 1)[0]]);
  });
  return { ...exported(call, code), options: Object.fromEntries(entries) };
}

/** Gives a promise only if the code is asynchronous, since awaiting each small group would double its cost. */
export function drain(yielded: unknown, sink: { add(item: unknown): void }): Promise<void> | undefined {
  if (typeof yielded === "string" || yielded instanceof Uint8Array) return void sink.add(yielded);
  if (typeof yielded !== "object" || yielded === null) throw new Misfit(yielded, "what a generator or an array gives");
  if (Symbol.iterator in yielded) {
    for (const item of yielded as Iterable<unknown>) sink.add(item);
    return undefined;
  }
  if (yielded instanceof Promise) return yielded.then((settled) => drain(settled, sink));
  if (!(Symbol.asyncIterator in yielded)) throw new Misfit(yielded, "what a generator or an array gives");
  return (async () => {
    for await (const item of yielded as AsyncIterable<unknown>) sink.add(item);
  })();
}
