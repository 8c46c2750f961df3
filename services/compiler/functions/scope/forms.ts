import type { Row } from "../core/overloads.ts";

/** A form that gives null a meaning. Every other fails on a null receiver, string or array, as .NET does. */
export interface NullTolerant extends Row {
  readonly tolerates: "all" | "arguments";
}

export function acceptingNull(form: Row): NullTolerant {
  return { ...form, tolerates: "all" };
}

export function acceptingNullArguments(form: Row): NullTolerant {
  return { ...form, tolerates: "arguments" };
}

export function failsOnNull(form: Row | NullTolerant, index: number): boolean {
  const tolerates = "tolerates" in form ? form.tolerates : undefined;
  if (form.member && index === 0) return tolerates !== "all";
  return !tolerates && /^(?:text|bytes|array|.*\[\])$/.test(form.parameters[index] ?? "");
}
