import { defineError } from "../error.ts";

const stated = (message: string): string => message;

export const noPartition = defineError({ code: "NO_PARTITION", fault: "user", message: stated });

export const raised = defineError({ code: "RAISED", fault: "user", message: stated });

export const duplicateKey = defineError({ code: "DUPLICATE_KEY", fault: "user", message: stated });

export const changedTwice = defineError({ code: "CHANGED_TWICE", fault: "user", message: stated });

export const checkViolated = defineError({ code: "CHECK_VIOLATED", fault: "user", message: stated });

export const foreignKeyViolated = defineError({ code: "FOREIGN_KEY_VIOLATED", fault: "user", message: stated });

export const stillUsed = defineError({
  code: "STILL_USED",
  fault: "user",
  message: (name: string, user: string, sort: string = "view") => `the ${sort} "${user}" depends on "${name}"`,
});
