import { defineError } from "../error.ts";

const stated = (message: string): string => message;

export const syntaxError = defineError({ code: "SYNTAX", fault: "user", message: stated });

export const unknownName = defineError({
  code: "UNKNOWN_NAME",
  fault: "user",
  message: (what: string, name: string) => `there is no ${what} "${name}"`,
});

export const ambiguousName = defineError({
  code: "AMBIGUOUS_NAME",
  fault: "user",
  message: (what: string, name: string) => `the ${what} "${name}" is ambiguous`,
});

export const duplicateName = defineError({
  code: "DUPLICATE_NAME",
  fault: "user",
  message: (what: string, name: string) => `the ${what} "${name}" is given more than once`,
});

export const typeMismatch = defineError({ code: "TYPE_MISMATCH", fault: "user", message: stated });

export const invalidQuery = defineError({ code: "INVALID_QUERY", fault: "user", message: stated });

export const badOption = defineError({ code: "BAD_OPTION", fault: "user", message: stated });

export const badParameter = defineError({ code: "BAD_PARAMETER", fault: "user", message: stated });

export const notSupported = defineError({
  code: "NOT_SUPPORTED",
  fault: "user",
  message: (construct: string) => `${construct} is not supported`,
});

export const limitExceeded = defineError({
  code: "LIMIT_EXCEEDED",
  fault: "user",
  message: (what: string, limit: number) => `${what} exceeds the limit of ${limit.toLocaleString("en-US")}`,
});

export const alreadyExists = defineError({
  code: "ALREADY_EXISTS",
  fault: "user",
  message: (what: string, name: string) => `the ${what} "${name}" already exists`,
});

export const tooComplex = defineError({
  code: "TOO_COMPLEX",
  fault: "user",
  message: () => "the script nests too deeply to compile; write part of it to a table or file first",
});
