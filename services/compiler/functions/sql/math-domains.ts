import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { message, type Template, type Traits } from "../core/lowering.ts";

/** Fails where `outside` holds of an argument. The kernel would give NaN or infinity. */
export function domain(name: string, outside: Template): Traits {
  const check = (x: string) => [outside(x), outOfRange, message`${`'${name}'`} is not defined for ${x}`] as const;
  return { checks: (...args) => args.map(check) };
}

export const isInfinite: Template = (x) => `isinf(${x})`;
export const beyondOne: Template = (x) => `abs(${x}) > 1 AND NOT isnan(${x})`;
