import { internalError } from "./codes/evaluation.ts";

/** A value that an invariant guarantees. Stays on in production: stopping does less harm than carrying on wrong. */
export function present<T>(value: T | undefined | null, what = "a value"): T {
  if (value === undefined || value === null) throw internalError(`${what} is missing`);
  return value;
}
