import { defineError } from "../error.ts";

export const fileChanged = defineError({
  code: "FILE_CHANGED",
  fault: "user",
  message: (path: string) => `${path} was changed while it was being read`,
});

export const jobFailed = defineError({
  code: "JOB_FAILED",
  fault: "system",
  message: (job: string, cause: string) => `job ${job} failed: ${cause}`,
});

export const needsCluster = defineError({
  code: "NEEDS_CLUSTER",
  fault: "user",
  message: (what: string) => `${what} needs a cluster`,
});

export const tooBusy = defineError({
  code: "TOO_BUSY",
  fault: "user",
  message: (whose: string) => `too many requests for rows ${whose} are waiting; send fewer at once`,
});
