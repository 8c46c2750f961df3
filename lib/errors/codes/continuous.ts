import { defineError } from "../error.ts";

export const notIncremental = defineError({
  code: "NOT_INCREMENTAL",
  fault: "user",
  message: (reason: string) => `this cannot run continuously: ${reason}`,
});

export const inputRewritten = defineError({
  code: "INPUT_REWRITTEN",
  fault: "user",
  message: (file: string, how: string) => `${file} ${how}`,
});

export const cannotResume = defineError({
  code: "CANNOT_RESUME",
  fault: "user",
  message: (job: string, reason: string) => `the continuous job "${job}" cannot go on: ${reason}`,
});
