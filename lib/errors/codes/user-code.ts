import { defineError } from "../error.ts";

const stated = (message: string): string => message;

export const badModule = defineError({ code: "BAD_MODULE", fault: "user", message: stated });
export const userCodeThrew = defineError({ code: "USER_CODE_THREW", fault: "user", message: stated });
export const badUserValue = defineError({ code: "USER_CODE_VALUE", fault: "user", message: stated });
export const userCodeStopped = defineError({ code: "USER_CODE_STOPPED", fault: "user", message: stated });
