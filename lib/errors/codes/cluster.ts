import { defineError } from "../error.ts";

export const unavailable = defineError({
  code: "UNAVAILABLE",
  fault: "system",
  message: (what: string, reason: string) => `${what} is not available: ${reason}`,
});

export const unauthenticated = defineError({
  code: "UNAUTHENTICATED",
  fault: "user",
  message: (reason: string) => `the request was refused: ${reason}`,
});

export const forbidden = defineError({
  code: "FORBIDDEN",
  fault: "user",
  message: (action: string) => `this token may not ${action}`,
});

export const badRequest = defineError({ code: "BAD_REQUEST", fault: "user", message: (reason: string) => reason });

export const notFound = defineError({
  code: "NOT_FOUND",
  fault: "user",
  message: (what: string) => `there is no ${what}`,
});

export const alreadyExists = defineError({
  code: "ALREADY_EXISTS",
  fault: "user",
  message: (what: string) => `${what} already exists`,
});

export const appendConflict = defineError({
  code: "APPEND_CONFLICT",
  fault: "user",
  message: (path: string, reason: string) => `cannot append to ${path}: ${reason}`,
});

export const storeFull = defineError({
  code: "STORE_FULL",
  fault: "user",
  message: (reason: string) => `the store is full: ${reason}`,
});

export const quotaExceeded = defineError({
  code: "QUOTA_EXCEEDED",
  fault: "user",
  message: (vc: string, size: string, quota: string) =>
    `the virtual cluster "${vc}" would hold ${size}, and its storage quota is ${quota}`,
});

export const dataUnreadable = defineError({
  code: "DATA_UNREADABLE",
  fault: "system",
  message: (extent: string, reason: string) => `no replica of the extent ${extent} can be read: ${reason}`,
});

export const extentSealed = defineError({
  code: "EXTENT_SEALED",
  fault: "system",
  message: (extent: string) => `the extent ${extent} was sealed before its new bytes were committed`,
});

export const jobEnded = defineError({
  code: "JOB_ENDED",
  fault: "user",
  message: (job: string) => `job ${job} has ended, or has passed to another job manager`,
});

export const resultLost = defineError({
  code: "RESULT_LOST",
  fault: "system",
  message: (job: string) => `the rows of job ${job} are no longer on their worker`,
});

export const needsRecovery = defineError({
  code: "NEEDS_RECOVERY",
  fault: "system",
  message: (reason: string) => `the metadata has halted: ${reason}`,
});
