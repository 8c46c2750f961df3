// The only ways that a name, a text or an error enters generated SQL.
import type { RoutineName } from "../routines/table.ts";

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  // A NUL would end the statement on its way through the C interface.
  return text.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

export const raisedMarker = "orrery-raised:";

/** SQL that fails the query with a user error of that kind. `messageSql` must not be null. */
export function raise(kind: { readonly code: string }, messageSql: string): string {
  return `error(${quoteText(`${raisedMarker}${kind.code}:`)} || ${messageSql})`;
}

let lambdaCount = 0;

/** A name for a lambda's parameter that hides no other. */
export function lambdaName(): string {
  return `v${lambdaCount++}`;
}

/** Lets `body` mention a value several times while it is written and evaluated once, so nesting stays linear. */
export function once(valueSql: string, body: (value: string) => string): string {
  if (/^(?:[\w.]+|'[^']{0,64}'|CAST\('[^']{0,64}' AS [\w(),]+\))$/.test(valueSql)) return body(valueSql);
  const name = lambdaName();
  return `invoke(lambda ${name}: ${body(name)}, ${valueSql})`;
}

export const routineFunction = "orrery_routine";

/** SQL that calls one of lib/routines on texts, and gives a text. */
export function routineSql(name: RoutineName, ...args: string[]): string {
  return `${routineFunction}('${name}', ${args.join(", ")})`;
}
