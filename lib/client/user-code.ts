// Types for the modules that scripts call. They exist for editors and the compiler, and leave nothing in a bundle.

/** These are all numbers in the code. As annotations they choose a column's type, where `number` means `double`. */
export type int = number;
export type long = number;
export type float = number;
export type double = number;
export type decimal = number;
export type Guid = string;

type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

export interface FileContext {
  /** The file that is being read. */
  readonly path: string;
  /** The columns that the rows must have. */
  readonly columns: readonly string[];
}

export type Processor<In, Out, Options = object> = (rows: Iterable<In>, options: Options) => Rows<Out>;
export type Reducer<In, Out, Options = object> = (group: Iterable<In>, options: Options) => Rows<Out>;
export type Applier<In, Out, Options = object> = (row: In, options: Options) => Rows<Out>;
export type Combiner<Left, Right, Out, Options = object> = (
  left: Iterable<Left>,
  right: Iterable<Right>,
  options: Options,
) => Rows<Out>;
export type Extractor<Out, Options = object> = (
  chunks: Iterable<Uint8Array>,
  options: Options,
  file: FileContext,
) => Rows<Out>;
export type Outputter<In, Options = object> = (rows: Iterable<In>, options: Options) => Rows<string | Uint8Array>;

/** The state must be plain data, since it is copied between vertices. */
export interface Aggregate<State, Args extends unknown[], Result> {
  start(): State;
  add(state: State, ...args: Args): State;
  merge?(left: State, right: State): State;
  finish(state: State): Result;
}
