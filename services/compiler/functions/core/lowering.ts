import { lambdaName, quoteText, raise } from "#lib/kernel/sql.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { type Call, call, type Expr, type Operation } from "../../plan/expr.ts";

import { isParameter } from "./lambda.ts";

/** Kernel SQL over the arguments' SQL. It may mention an argument many times: each is still evaluated once. */
export type Template = (...args: string[]) => string;

/** Fails with that kind of error where the condition holds. The message is SQL: see `message`. */
export type Check = readonly [condition: string, kind: { readonly code: string }, message: string];

export interface Traits {
  /** True unless stated. */
  readonly strict?: boolean;
  readonly total?: boolean;
  readonly volatile?: boolean;
  readonly checks?: (...args: string[]) => readonly Check[];
}

export const total: Traits = { total: true };
export const nullAware: Traits = { total: true, strict: false };

/** SQL for an error's text, with values of the kernel filled in. Null if one of them is, and then nothing is raised. */
export function message(texts: TemplateStringsArray, ...values: string[]): string {
  return texts.map((text, index) => quoteText(text) + (values[index] ? ` || (${values[index]})` : "")).join(" || ");
}

export function checked(checks: readonly Check[], value: string): string {
  const arms = checks.map(([condition, kind, text]) => `WHEN ${condition} THEN ${raise(kind, text)}`);
  return arms.length > 0 ? `CASE ${arms.join(" ")} ELSE ${value} END` : value;
}

export function castTo(sql: string, type: DataType): string {
  return `CAST(${sql} AS ${kernelType(type)})`;
}

function operand(sql: string, type: DataType): string {
  return type.kind === "boolean" || type.kind === "text" ? `(${sql})` : castTo(sql, type);
}

/** Fills a template, and binds to a name each computed argument that it mentions more than once. */
function fill(template: Template, sqls: readonly string[], args: readonly Expr[]): string {
  if (args.every((arg) => arg.kind !== "call")) return template(...sqls);
  const marks = sqls.map((_, index) => `«${index}»`);
  const trial = template(...marks);
  const shared = new Map<string, string>();
  const names = sqls.map((sql, index) => {
    const mark = `«${index}»`;
    if (args[index]?.kind !== "call" || isParameter(args[index]) || trial.indexOf(mark) === trial.lastIndexOf(mark))
      return sql;
    const name = lambdaName();
    shared.set(name, sql);
    return name;
  });
  const body = template(...names);
  if (shared.size === 0) return body;
  return `invoke(lambda ${[...shared.keys()].join(", ")}: ${body}, ${[...shared.values()].join(", ")})`;
}

/** A call that the kernel computes by a template. Whatever the template depends on shows in the name or arguments. */
export function lower(name: string, args: readonly Expr[], type: DataType, body: Template, traits: Traits = {}): Call {
  const { strict = true, checks, ...properties } = traits;
  const template: Template = (...sqls) => {
    const given = sqls.filter((_, index) => strict && !isGiven(args[index])).map((sql) => ` AND ${sql} IS NOT NULL`);
    const guards = (checks?.(...sqls) ?? []).map(([bad, ...error]): Check => [`(${bad})${given.join("")}`, ...error]);
    return checked(guards, body(...sqls));
  };
  const emit: Operation["emit"] = (sqls, self) => operand(fill(template, sqls, self.args), type);
  return call({ name, strict, ...properties, emit }, args, type);
}

/** Like `lower` for any number of arguments, each mentioned once, where the SQL needs no cast or brackets. */
export function lowerPlain(
  name: string,
  args: readonly Expr[],
  type: DataType,
  emit: (args: readonly string[]) => string,
  traits: Omit<Traits, "checks"> = {},
): Call {
  return call({ name, strict: true, ...traits, emit }, args, type);
}

/** Whether the expression is a literal other than null. */
export function isGiven(expr: Expr | undefined): boolean {
  return expr?.kind === "literal" && expr.value !== null;
}

/** The template of a kernel function that takes the arguments as they are. */
export function kernel(name: string): Template {
  return (...args) => `${name}(${args.join(", ")})`;
}
