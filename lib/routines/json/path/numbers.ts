// Arithmetic on the numbers of jsonb, which are PostgreSQL's numerics.
import { type NumericOperation, numeric } from "../../numeric/routines.ts";

/** Undefined for a division by zero. */
export function calculate(symbol: string, left: string, right: string): string | undefined {
  if ((symbol === "/" || symbol === "%") && !/[1-9]/.test(right)) return undefined;
  return numeric(symbol as NumericOperation, left, right);
}

export function toWhole(text: string, direction: "floor" | "ceiling"): string {
  return numeric(direction === "floor" ? "floor" : "ceil", text);
}
