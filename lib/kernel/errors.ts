import { limitExceeded } from "../errors/codes/compile.ts";
import {
  cancelled,
  divisionByZero,
  internalError,
  invalidValue,
  kernelFailed,
  outOfMemory,
  outOfRange,
} from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import { raisedMarker } from "./sql.ts";

/** An operator of a script becomes several levels of generated code. */
export const maxCodeDepth = 4000;

const raised = new RegExp(`^[\\w ]+ Error: ${raisedMarker}(\\w+):(.*)`, "s");

/** Turns the kernel's message into one of our errors, and keeps the original as its `cause`. */
export function translateKernelError(error: unknown): OrreryError {
  const translated = translate(error instanceof Error ? error.message : String(error));
  translated.cause = error;
  return translated;
}

function translate(message: string): OrreryError {
  const [, code, text] = raised.exec(message) ?? [];
  if (code && text !== undefined) return new OrreryError({ code, fault: "user", message: text });

  const [, family = "", line = message] = /^([\w ]+?) Error: (.*)/.exec(message) ?? [];
  // The kernel's advice and its names for our generated columns mean nothing to users.
  const detail = line.replace(/ when casting from source column .*|\. (?:You might want|Use TRY).*|!$/, "");
  if (/^Division by zero/i.test(detail)) return divisionByZero("division by zero");
  if (/^Max expression depth/.test(detail)) return limitExceeded("the depth of the generated code", maxCodeDepth);
  switch (family) {
    case "INTERRUPT":
      return cancelled();
    case "Out of Memory":
      return outOfMemory(detail).hinting("raise --memory, or lower --threads");
    case "Out of Range":
      return outOfRange(detail);
    case "Conversion":
      return /out of range|Could not cast value|Casting value/.test(detail) ? outOfRange(detail) : invalidValue(detail);
    case "Invalid Input":
      return invalidValue(detail);
    case "Parser":
    case "Binder":
    case "Catalog":
      return internalError(`the kernel refused generated code: ${detail}`);
    default:
      return kernelFailed(detail);
  }
}
