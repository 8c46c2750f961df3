import type { Place, Span } from "./source.ts";

/** Whose fault an error is. Only a system fault is worth another attempt. */
export type Fault = "user" | "system";

/** An error as plain data, for events, logs and other processes. */
export interface Failure {
  readonly code: string;
  readonly fault: Fault;
  readonly message: string;
  /** What to do about it, such as `did you mean "price"?`. */
  readonly hint?: string;
  readonly place?: Place;
}

export class OrreryError extends Error {
  override readonly name = "OrreryError";
  readonly code: string;
  readonly fault: Fault;
  hint: string | undefined;
  place: Place | undefined;
  /** Set inside the compiler, which turns it into a place on the way out. */
  span: Span | undefined;

  constructor(failure: Failure) {
    super(failure.message);
    this.code = failure.code;
    this.fault = failure.fault;
    this.hint = failure.hint;
    this.place = failure.place;
  }

  /** Points at a stretch of the script, unless something nearer the cause already did. */
  at(span: Span): this {
    this.span ??= span;
    return this;
  }

  hinting(hint: string | undefined): this {
    this.hint = hint ?? this.hint;
    return this;
  }

  toFailure(): Failure {
    const { code, fault, message, hint, place } = this;
    return { code, fault, message, ...(hint && { hint }), ...(place && { place }) };
  }
}

export interface ErrorKind<Args extends unknown[]> {
  (...args: Args): OrreryError;
  readonly code: string;
  readonly fault: Fault;
}

/** Declares an error. All declarations live in `codes/`, and docs/errors.md lists each. */
export function defineError<Args extends unknown[]>(definition: {
  code: string;
  fault: Fault;
  message: (...args: Args) => string;
}): ErrorKind<Args> {
  const { code, fault, message } = definition;
  const create = (...args: Args): OrreryError => new OrreryError({ code, fault, message: message(...args) });
  return Object.assign(create, { code, fault });
}
