import { defineError } from "../error.ts";

export const badPath = defineError({
  code: "BAD_PATH",
  fault: "user",
  message: (path: string, reason: string) => `the path ${JSON.stringify(path)} ${reason}`,
});

export const cannotRead = defineError({
  code: "CANNOT_READ",
  fault: "user",
  message: (path: string, reason: string) => `cannot read ${path}: ${reason}`,
});

export const cannotWrite = defineError({
  code: "CANNOT_WRITE",
  fault: "user",
  message: (path: string, reason: string) => `cannot write ${path}: ${reason}`,
});

export const inputChanged = defineError({
  code: "INPUT_CHANGED",
  fault: "user",
  message: (path: string) => `${path} was changed or removed while the job ran`,
});

export const commitConflict = defineError({
  code: "COMMIT_CONFLICT",
  fault: "user",
  message: (name: string, did: string, kind = "table") => `another job ${did} the ${kind} "${name}" while this one ran`,
});

export const commitUnfinished = defineError({
  code: "COMMIT_UNFINISHED",
  fault: "user",
  message: (job: string, reason: string) => `job ${job} is committed, but its files cannot be put in place: ${reason}`,
});

export const storeDamaged = defineError({
  code: "STORE_DAMAGED",
  fault: "system",
  message: (where: string, reason: string) => `${where} is damaged: ${reason}`,
});

export const storeTooNew = defineError({
  code: "STORE_TOO_NEW",
  fault: "user",
  message: (where: string, found: number, known: number) =>
    `${where} was written by a newer Orrery: it has format version ${found}, and this one reads up to ${known}`,
});
