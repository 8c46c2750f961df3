import type { Settings } from "#lib/session/settings.ts";
import type { DataType } from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Expr, Reducer } from "../plan/expr.ts";

export interface SessionFacts {
  readonly settings: Settings;
  readonly database: string;
  /** Those of the search path that exist. */
  readonly schemas: readonly string[];
  /** The virtual cluster. */
  readonly user: string;
}

export interface CallContext {
  /** Unset in SCOPE. */
  readonly session?: SessionFacts;
  /** A plan that has read it is not cached. */
  readonly clock: {
    /** The job's one reading of the clock, in UTC: `2024-03-01 08:30:00.000`. */
    readonly now: string;
    /** Later than `now` in a transaction, where that is the transaction's start. */
    readonly statementNow?: string;
  };
  /** The session's, by its name in the IANA database. */
  readonly timeZone: string;
}

/** Registers one kernel aggregate or window function with the call's DISTINCT, FILTER and OVER, and gives its result. */
export interface Reduce {
  (reducer: Reducer, args: readonly Expr[], type: DataType): Expr;
  /** Each reducer then drops the repeats of its own arguments, which must therefore tell the call's apart. */
  readonly isDistinct?: boolean;
}

export interface AggregateFunction {
  /** `window` functions need OVER; an `aggregate` may have it. COUNT(*) has no arguments. */
  readonly use: "aggregate" | "window";
  build(args: readonly Expr[], reduce: Reduce): Expr;
}

/**
 * A dialect's rules for values: all that the binder knows of types, operators and functions. Mistakes are thrown as
 * user errors without a position, which the binder adds.
 */
export interface Library {
  readonly dialect: Dialect;

  /** A numeric literal as written, with any sign and suffix: `-7`, `1.50`, `1e3`, and in SCOPE `7L`, `0x1F`, `1.5m`. */
  number(text: string): Expr;

  /** A type as written: `double precision`, `varchar` with [20], `numeric` with [10, 2]; `int`, `System.Int32`, `byte[]`. */
  type(name: string, modifiers: readonly number[]): DataType;

  /**
   * One or two operands. Both dialects: `+ - * / % < <= > >= & | ~ << >> ^ AND OR NOT`, `LIKE` (perhaps with a third
   * operand, the escape), `IN` (the value, then the list), and `=` and `<>`, which stand for SCOPE's `==` and `!=` too.
   * SQL: `|| ILIKE ~* !~ !~*` and `IS NOT DISTINCT FROM`. SCOPE: `! && || ??`. `[]` indexes.
   */
  operator(symbol: string, operands: readonly Expr[]): Expr;

  /**
   * SQL: a function's lower-case name, after `variadic ` if its last argument is written so.
   * SCOPE: `Math.Round` or `DateTime.Now` for a static member, `new DateTime` for a
   * constructor. `args` is undefined for a property.
   */
  call(name: string, args: readonly Expr[] | undefined, context: CallContext): Expr;

  /** A member of a value: a .NET method or property, or a record's field. `args` is undefined for a property. */
  member(receiver: Expr, name: string, args: readonly Expr[] | undefined, context: CallContext): Expr;

  /** By lower-case name in SQL, by upper-case name in SCOPE. */
  readonly aggregates: ReadonlyMap<string, AggregateFunction>;

  /** A cast that the user wrote. `nullable` is false for C#'s `(int)`, true for `(int?)` and all of SQL. */
  cast(expr: Expr, type: DataType, nullable: boolean): Expr;

  /** The conversion of INSERT, of a typed DECLARE, and of a condition to boolean. Untyped text is parsed. */
  assign(expr: Expr, type: DataType): Expr;

  /** Brings the arms of a CASE, or a column of VALUES or of a set operation, to one type. `what` names the construct. */
  unify(exprs: readonly Expr[], what: string): Expr[];

  /** An expression that is about to become a column: nothing untyped remains. */
  settle(expr: Expr): Expr;
}
