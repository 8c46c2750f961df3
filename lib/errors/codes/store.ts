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

export const transactionFailed = defineError({
  code: "TRANSACTION_FAILED",
  fault: "user",
  message: () => "a statement of this transaction has failed, so nothing more runs until ROLLBACK",
});

export const transactionExpired = defineError({
  code: "TRANSACTION_EXPIRED",
  fault: "user",
  message: (hours: number) =>
    `the transaction has been rolled back: it changed nothing for ${hours} hours, or held rows that were erased`,
});

export const noTransaction = defineError({
  code: "NO_TRANSACTION",
  fault: "user",
  message: (what: string) => `${what} needs a transaction: start one with BEGIN`,
});

export const readOnlyTransaction = defineError({
  code: "READ_ONLY",
  fault: "user",
  message: (command: string) => `${command} cannot change anything in a read-only transaction`,
});

export const uncommitted = defineError({
  code: "UNCOMMITTED",
  fault: "user",
  message: () => "the script ends without COMMIT, so its transaction is rolled back",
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
