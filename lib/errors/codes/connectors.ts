import { defineError } from "../error.ts";

export const noConnection = defineError({
  code: "NO_CONNECTION",
  fault: "user",
  message: (what: string) => `there is no connection ${what}`,
});

export const badConnection = defineError({
  code: "BAD_CONNECTION",
  fault: "user",
  message: (name: string, problem: string) => `the connection "${name}" ${problem}`,
});

export const remoteRefused = defineError({
  code: "REMOTE_REFUSED",
  fault: "user",
  message: (name: string, what: string, reason: string) => `the connection "${name}" cannot ${what}: ${reason}`,
});

export const remoteUnavailable = defineError({
  code: "REMOTE_UNAVAILABLE",
  fault: "system",
  message: (name: string, what: string, reason: string) => `the connection "${name}" failed to ${what}: ${reason}`,
});
