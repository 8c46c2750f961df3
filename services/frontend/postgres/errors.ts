// Orrery's errors with the SQLSTATE by which clients tell them apart.
import type { OrreryError } from "#lib/errors/error.ts";
import { message } from "./messages.ts";

const states: Readonly<Record<string, string>> = {
  ALREADY_EXISTS: "42P07",
  AMBIGUOUS_NAME: "42702",
  BAD_FIELD: "22P04",
  BAD_OPTION: "22023",
  BAD_PARAMETER: "42P02",
  BAD_REQUEST: "08P01",
  BAD_ROW: "22P04",
  CANCELLED: "57014",
  CHECK_VIOLATED: "23514",
  FOREIGN_KEY_VIOLATED: "23503",
  COMMIT_CONFLICT: "40001",
  DISK_FULL: "53100",
  DIVISION_BY_ZERO: "22012",
  CHANGED_TWICE: "21000",
  DUPLICATE_KEY: "23505",
  DUPLICATE_NAME: "42701",
  FILE_NOT_FOUND: "58P01",
  FORBIDDEN: "42501",
  INPUT_CHANGED: "40001",
  INVALID_QUERY: "42000",
  INVALID_VALUE: "22P02",
  JOB_TIMEOUT: "57014",
  LIMIT_EXCEEDED: "54000",
  NO_FILES_MATCH: "58P01",
  NO_TRANSACTION: "25P01",
  READ_ONLY: "25006",
  TRANSACTION_EXPIRED: "25P03",
  TRANSACTION_FAILED: "25P02",
  NOT_SUPPORTED: "0A000",
  NULL_VALUE: "23502",
  OUT_OF_MEMORY: "53200",
  OUT_OF_RANGE: "22003",
  QUEUE_FULL: "53000",
  QUOTA_EXCEEDED: "53100",
  STILL_USED: "2BP01",
  SYNTAX: "42601",
  TOO_COMPLEX: "54001",
  TOO_MANY_ROWS: "21000",
  TYPE_MISMATCH: "42804",
  UNAUTHENTICATED: "28P01",
  UNAVAILABLE: "57P03",
};

const unknownStates: Readonly<Record<string, string>> = {
  column: "42703",
  database: "3D000",
  function: "42883",
  portal: "34000",
  prepared: "26000",
  savepoint: "3B001",
  schema: "3F000",
  table: "42P01",
};

function stateOf({ code, message: text, fault }: OrreryError): string {
  if (code === "UNKNOWN_NAME") return unknownStates[/^there is no (\w+)/.exec(text)?.[1] ?? ""] ?? "42704";
  return states[code] ?? (fault === "user" ? "22000" : "XX000");
}

function report(type: "E" | "N", fields: Readonly<Record<string, string | undefined>>): Buffer {
  return message(type, ...Object.entries(fields).flatMap(([key, text]) => (text ? key + text : [])), "");
}

/** `position` counts the characters of the query from 1. */
export function errorResponse(error: OrreryError, severity: "ERROR" | "FATAL", position?: number): Buffer {
  const { place, hint, code } = error;
  const where = place && position === undefined ? `${place.file}, line ${place.line}` : undefined;
  return report("E", {
    S: severity,
    V: severity,
    C: stateOf(error),
    M: error.message,
    H: hint,
    P: position?.toString(),
    W: where,
    R: code,
  });
}

export function noticeResponse(text: string): Buffer {
  return report("N", { S: "NOTICE", V: "NOTICE", C: "00000", M: text });
}
