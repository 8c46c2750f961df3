import { join } from "node:path";

/** A bundle of dist/, which lies as deep as this file. */
export function programPath(name: string): string {
  return join(import.meta.dirname, "..", "dist", `${name}.cjs`);
}
