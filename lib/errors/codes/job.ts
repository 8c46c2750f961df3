import { defineError } from "../error.ts";

export const vertexFailed = defineError({
  code: "VERTEX_FAILED",
  fault: "system",
  message: (stage: string, vertex: number, attempts: number, cause: string) =>
    `vertex ${vertex} of stage ${stage} failed ${attempts} times: ${cause}`,
});

export const shuffleLost = defineError({
  code: "SHUFFLE_LOST",
  fault: "system",
  message: () => "its shuffle output was lost",
});

export const ioFailed = defineError({
  code: "IO_FAILED",
  fault: "system",
  message: (detail: string) => `a file operation failed: ${detail}`,
});

export const badUsage = defineError({ code: "USAGE", fault: "user", message: (message: string) => message });

export const queueFull = defineError({
  code: "QUEUE_FULL",
  fault: "user",
  message: (vc: string, most: number) => `the virtual cluster "${vc}" has ${most} jobs queued, which is its limit`,
});

export const waitTimedOut = defineError({
  code: "WAIT_TIMEOUT",
  fault: "user",
  message: (seconds: number, cause: string) => `the job gave up after waiting for ${seconds} s: ${cause}`,
});

export const jobTimedOut = defineError({
  code: "JOB_TIMEOUT",
  fault: "user",
  message: (seconds: number) => `the job has run for its limit of ${seconds} s`,
});

export const badSchedule = defineError({
  code: "BAD_SCHEDULE",
  fault: "user",
  message: (schedule: string, reason: string) => `the schedule "${schedule}" is not valid: ${reason}`,
});

export const badTimeZone = defineError({
  code: "BAD_TIME_ZONE",
  fault: "user",
  message: (name: string) => `there is no time zone "${name}"`,
});
