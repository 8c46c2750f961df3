import * as z from "zod/mini";

/** An optional field, with what `kubectl explain` and the OpenAPI document say of it. */
export function field<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  return z.optional(schema).check(z.describe(description));
}

export function wholeNumber(least: number, most: number): z.ZodMiniInt {
  return z.int().check(z.gte(least), z.lte(most));
}

export function seconds(least: number): z.ZodMiniInt {
  return wholeNumber(least, 10 * 365 * 86_400);
}

export const maxTokenCount = 100_000;
