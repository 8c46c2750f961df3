// The user's scalar functions and aggregates, as functions of the kernel that take a batch at a time.
import { deserialize, serialize } from "node:v8";
import { DuckDBScalarFunction } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import type { Aggregate } from "#lib/client/user-code.ts";
import { present } from "#lib/errors/assert.ts";
import type { Kernel } from "#lib/kernel/kernel.ts";
import { raisedMarker } from "#lib/kernel/sql.ts";
import { listBounds, pack } from "#lib/kernel/vectors/pack.ts";
import { Vector } from "#lib/kernel/vectors/vector.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { type Crossing, type JobCode, type UserFunction, wireSql, wireType } from "#lib/user-code/plan.ts";
import { decode } from "../values/decode.ts";
import { type Sink, sinkFor } from "../values/sinks.ts";
import { blame, enter, exported, leave, pulse, shown, step } from "./modules.ts";

/** Adds a result for each row of the chunk. */
type Batch = (chunk: duckdb.DataChunk, count: number, results: Sink) => void;
type UserAggregate = Aggregate<unknown, unknown[], unknown>;

const sliceRows = 2048;

export function valuesOf(vector: Vector, crossing: Crossing, from: number, count: number): unknown[] {
  return decode(pack(vector, wireType(crossing.type), from, count), crossing);
}

function given({ parameters }: UserFunction, columns: readonly unknown[][], row: number): string {
  const args = parameters.map(({ name }, at) => `${name} = ${shown(columns[at]?.[row])}`);
  return args.length > 0 ? `, for ${args.join(", ")}` : "";
}

/** A loop for exactly these parameters. `body` is told the arguments, and whether one is a null that it does not take. */
function loopOver({ parameters }: UserFunction, body: (args: string, lacks: string) => string): Loop {
  const args = parameters.map((_, at) => `c${at}[row]`);
  const lacks = args.filter((_, at) => !parameters[at]?.nullable).map((arg) => `${arg} === null`);
  return new Function(
    "pulse, returned",
    `return (fail, count, [${parameters.map((_, at) => `c${at}`)}], code, state) => {
    let row = 0;
    try { for (; row < count; row++) { pulse[0]++; ${body(args.join(), lacks.join("||") || "false")} } }
    catch (thrown) { throw fail(thrown, row); }
    return state; }`,
  )(pulse, returned);
}

type Loop = (fail: unknown, count: number, columns: unknown[][], code: unknown, state: unknown) => unknown;

function calling(user: UserFunction, code: unknown): Batch {
  const loop = loopOver(user, (args, lacks) => `state.add(${lacks} ? null : code(${args}));`);
  return (chunk, count, results) => {
    const columns = user.parameters.map((parameter, at) => valuesOf(Vector.of(chunk, at), parameter, 0, count));
    loop(
      (thrown: unknown, row: number) => blame(thrown, user.name, given(user, columns, row)),
      count,
      columns,
      code,
      results,
    );
  };
}

/** Each row is the list of a group's arguments, which is read a slice at a time. */
function folding(user: UserFunction, aggregate: UserAggregate, end: (state: unknown) => unknown): Batch {
  const loop = loopOver(user, (args, lacks) => `if (!(${lacks})) state = returned(code.add(state, ${args}), "add");`);
  return (chunk, count, results) => {
    const lists = Vector.of(chunk, 0);
    const { bounds } = listBounds(lists, 0, count);
    const items = lists.items;
    const vectors = user.parameters.map((_, at) => items.field(at));
    const size = items.size;
    let slice = { from: 0, to: 0, columns: [] as unknown[][] };
    for (let group = 0; group < count; group++) {
      let state = aggregate.start();
      for (let at = bounds[2 * group] as number, stop = at + (bounds[2 * group + 1] as number); at < stop; ) {
        if (at < slice.from || at >= slice.to) {
          const to = Math.min(size, at + sliceRows);
          slice = {
            from: at,
            to,
            columns: user.parameters.map((each, index) => valuesOf(present(vectors[index]), each, at, to - at)),
          };
        }
        const taken = Math.min(stop, slice.to) - at;
        const columns = slice.columns.map((column) => column.slice(at - slice.from, at - slice.from + taken));
        const fail = (thrown: unknown, row: number): unknown => blame(thrown, user.name, given(user, columns, row));
        state = loop(fail, taken, columns, aggregate, state);
        at += taken;
      }
      step();
      results.add(end(state));
    }
  };
}

function onStates(type: DataType, compute: (value: never) => unknown): Batch {
  return (chunk, count, results) => {
    for (const value of valuesOf(Vector.of(chunk, 0), { name: "state", type, nullable: true }, 0, count)) {
      step();
      results.add(compute(value as never));
    }
  };
}

function definitionOf(user: UserFunction, code: unknown): { inputs: DataType[]; batch: Batch } {
  const aggregate = code as Required<UserAggregate>;
  const fields = user.parameters.map(({ type }, at) => ({ name: `a${at}`, type }));
  const [gathered, states] = [[arrayOf({ kind: "record", fields })], arrayOf(types.bytes)];
  const revived = (saved: Buffer | null): unknown => (saved ? deserialize(saved) : aggregate.start());
  const merged = (saved: (Buffer | null)[] | null): Buffer =>
    serialize(
      (saved?.length ? saved : [null])
        .map(revived)
        .reduce((left, right) => returned(aggregate.merge(left, right), "merge")),
    );
  switch (user.role) {
    case "call":
      return { inputs: user.parameters.map(({ type }) => type), batch: calling(user, code) };
    case "whole":
      return { inputs: gathered, batch: folding(user, aggregate, (state) => aggregate.finish(state)) };
    case "fold":
      return { inputs: gathered, batch: folding(user, aggregate, serialize) };
    case "merge":
      return { inputs: [states], batch: onStates(states, merged) };
    case "finish":
      return { inputs: [types.bytes], batch: onStates(types.bytes, (saved) => aggregate.finish(revived(saved))) };
  }
}

function returned(state: unknown, method: string): unknown {
  if (state === undefined) throw new TypeError(`${method} must return the state`);
  return state;
}

export async function registerFunction(user: UserFunction, code: JobCode, kernel: Kernel): Promise<void> {
  if (kernel.functions.has(user.kernelName)) return;
  const { value, timeoutSeconds } = exported(user, code);
  const { inputs, batch } = definitionOf(user, value);
  const [result, ...parameters] = await kernel.typesOf(
    [user.returns.type, ...inputs].map((type) => wireSql("NULL", type)),
  );
  const scalar = new DuckDBScalarFunction();
  scalar.setName(user.kernelName);
  scalar.setReturnType(present(result));
  for (const parameter of parameters) scalar.addParameter(parameter);
  scalar.setSpecialHandling();
  scalar.setVolatile();
  duckdb.scalar_function_set_function(scalar.scalar_function, (info, chunk, output) => {
    enter(timeoutSeconds);
    try {
      const results = sinkFor(user.returns.type, true, { bytes: 0 });
      batch(chunk, duckdb.data_chunk_get_size(chunk), results);
      results.flush(output);
    } catch (thrown) {
      const { code, message } = blame(thrown, user.name, "");
      duckdb.scalar_function_set_error(info, `${raisedMarker}${code}:${message}`);
    } finally {
      leave();
    }
  });
  kernel.connection.registerScalarFunction(scalar);
  kernel.functions.add(user.kernelName);
}
