import { quoteName } from "#lib/kernel/sql.ts";
import { sqlReserved } from "./tokens.ts";

export function quotedIfNeeded(name: string): string {
  return /^[a-z_][a-z\d_]*$/.test(name) && !sqlReserved.has(name.toUpperCase()) ? name : quoteName(name);
}
