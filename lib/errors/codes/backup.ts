import { defineError } from "../error.ts";

export const badBackup = defineError({
  code: "BAD_BACKUP",
  fault: "user",
  message: (folder: string, reason: string) => `${folder} is not a whole backup: ${reason}`,
});

export const notEmpty = defineError({
  code: "NOT_EMPTY",
  fault: "user",
  message: (place: string, holds: string) => `${place} is not empty: it holds ${holds}`,
});
