// Errors of running generated code. `raise` in lib/kernel/sql.ts throws these from inside the kernel.
import { defineError } from "../error.ts";

const stated = (message: string): string => message;

export const divisionByZero = defineError({ code: "DIVISION_BY_ZERO", fault: "user", message: stated });
export const outOfRange = defineError({ code: "OUT_OF_RANGE", fault: "user", message: stated });
export const invalidValue = defineError({ code: "INVALID_VALUE", fault: "user", message: stated });
export const nullValue = defineError({ code: "NULL_VALUE", fault: "user", message: stated });
export const tooManyRows = defineError({ code: "TOO_MANY_ROWS", fault: "user", message: stated });

export const outOfMemory = defineError({
  code: "OUT_OF_MEMORY",
  fault: "user",
  message: (detail: string) => `the job does not fit its memory or spill budget: ${detail}`,
});

export const kernelFailed = defineError({
  code: "KERNEL_FAILED",
  fault: "system",
  message: (detail: string) => `the kernel failed: ${detail}`,
});

export const cancelled = defineError({ code: "CANCELLED", fault: "user", message: () => "the job was cancelled" });

export const internalError = defineError({
  code: "INTERNAL",
  fault: "system",
  message: (detail: string) => `internal error: ${detail}`,
});
