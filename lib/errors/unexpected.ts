import { internalError } from "./codes/evaluation.ts";
import { ioFailed } from "./codes/job.ts";
import { OrreryError } from "./error.ts";
import { systemCode } from "./system.ts";

/** Whatever was thrown, as one of our errors. One that no code expected becomes a system fault with it as the cause. */
export function toOrreryError(error: unknown): OrreryError {
  if (error instanceof OrreryError) return error;
  const detail = error instanceof Error ? error.message : String(error);
  const wrapped = systemCode(error) ? ioFailed(detail) : internalError(detail);
  wrapped.cause = error;
  return wrapped;
}
