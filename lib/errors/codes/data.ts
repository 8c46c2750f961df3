// Errors of finding, reading and writing users' files.
import { defineError } from "../error.ts";

/** `place` is a file, and its line or row where there is one. */
const placed = (place: string, problem: string): string => `${place}: ${problem}`;

export const fileNotFound = defineError({
  code: "FILE_NOT_FOUND",
  fault: "user",
  message: (path: string) => `there is no file ${path}`,
});

export const noFilesMatch = defineError({
  code: "NO_FILES_MATCH",
  fault: "user",
  message: (pattern: string) => `no file matches ${pattern}`,
});

export const badFileSet = defineError({ code: "BAD_FILE_SET", fault: "user", message: placed });

export const damagedFile = defineError({
  code: "DAMAGED_FILE",
  fault: "user",
  message: (file: string, format: string, detail: string) => `${file} cannot be read as ${format}: ${detail}`,
});

export const schemaMismatch = defineError({ code: "SCHEMA_MISMATCH", fault: "user", message: placed });
export const badEncoding = defineError({ code: "BAD_ENCODING", fault: "user", message: placed });
export const badRow = defineError({ code: "BAD_ROW", fault: "user", message: placed });

export const badField = defineError({
  code: "BAD_FIELD",
  fault: "user",
  message: (place: string, column: string, problem: string) => `${place}, column "${column}": ${problem}`,
});

const shownLength = 80;

/** A value from a file, fit for one line of a message. */
export function shown(value: string): string {
  const text = JSON.stringify(value.slice(0, shownLength));
  return value.length > shownLength ? `${text}...` : text;
}
