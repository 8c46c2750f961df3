import { defineError } from "../error.ts";

const stated = (message: string): string => message;

export const noPartition = defineError({ code: "NO_PARTITION", fault: "user", message: stated });

export const raised = defineError({ code: "RAISED", fault: "user", message: stated });
