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

export const runawayJoin = defineError({
  code: "RUNAWAY_JOIN",
  fault: "user",
  message: (stage: string, written: string, read: string, growth: number) =>
    `a vertex of stage ${stage} has written ${written} from ${read} of input, and a join may grow only ${growth} times`,
});

export const vertexTooLarge = defineError({
  code: "VERTEX_TOO_LARGE",
  fault: "user",
  message: (limit: string) => `the input, spills and output of one vertex do not fit its worker's disk of ${limit}`,
});

export const diskFull = defineError({
  code: "DISK_FULL",
  fault: "system",
  message: (limit: string, others: string) =>
    `its worker's disk of ${limit} is full, with ${others} from other vertices; raise tokenSize.disk, or use more tokens`,
});

export const cannotReproduce = defineError({
  code: "CANNOT_REPRODUCE",
  fault: "user",
  message: (job: string, reason: string) => `job ${job} cannot be debugged: ${reason}`,
});
