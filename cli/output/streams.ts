import { cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import { printable } from "./printable.ts";

let readerLeft = false;

/** Writes to standard output and waits until the reader has room. False once the reader has gone, as `head` does. */
export async function print(text: string | Uint8Array): Promise<boolean> {
  if (readerLeft) return false;
  const error = await new Promise((resolve) => process.stdout.write(text, resolve));
  if (error && systemCode(error) !== "EPIPE") throw cannotWrite("standard output", reasonOf(error));
  readerLeft = Boolean(error);
  return !readerLeft;
}

/** Writes lines for people to standard error. */
export function note(...lines: string[]): void {
  process.stderr.write(lines.map((line) => `${printable(line)}\n`).join(""));
}
