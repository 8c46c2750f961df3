import type { MetadataApi } from "#lib/cluster/metadata-api.ts";
import type { InputOf, OutputOf } from "#lib/http/rpc.ts";
import type { Caller, Need } from "./authority.ts";
import type { State } from "./state.ts";

export type Input<Name extends keyof MetadataApi> = InputOf<MetadataApi[Name]>;
export type Output<Name extends keyof MetadataApi> = OutputOf<MetadataApi[Name]>;

/** All that a command may depend on. The clock and chance come from its record, so every replica gets the same. */
export interface Context {
  readonly state: State;
  readonly caller: Caller;
  /** Cannot be guessed. */
  newId(): string;
}

export interface Command<I, O> {
  readonly need: Need;
  run(input: I, context: Context): O;
}

export function command<I, O>(need: Need, run: (input: I, context: Context) => O): Command<I, O> {
  return { need, run };
}

/** Does something once for an id, and gives its first result to whoever repeats it in the next few minutes. */
export function once<T>(state: State, id: string | undefined, work: () => T): T {
  const known = !id ? undefined : state.tables.requests.get(id);
  if (known) return known.result as T;
  const result = work();
  if (id) state.tables.requests.set({ id, time: state.time, result });
  return result;
}
