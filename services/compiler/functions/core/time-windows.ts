// TUMBLE and HOP, which are alike in both dialects. They give the starts of a time's windows, counted from 1970.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Library } from "../library.ts";
import { type Check, castTo, lower, type Template } from "./lowering.ts";

export const windowFunctions = /^(?:tumble|hop|TUMBLE|HOP)$/;

const maxHops = 10_000;

export interface TimeWindow {
  readonly time: Expr;
  readonly size: Expr;
  /** How long a continuous job waits for rows that are out of order. A batch job ignores it. */
  readonly lateness: Expr | undefined;
}

const lengthsOf = (name: string): string[] => (name === "hop" ? ["size", "slide"] : ["size"]);

export function timeWindowOf(expr: Expr, name: "tumble" | "hop"): TimeWindow | undefined {
  if (expr.kind !== "call" || expr.operation.user || expr.operation.name !== name) return undefined;
  const [time, size] = expr.args;
  return time && size && { time, size, lateness: expr.args[1 + lengthsOf(name).length] };
}

const micros = (sql: string): string => `epoch_us(${sql})`;
const floored = (value: string, step: string): string => `(${value} - (${value} % ${step} + ${step}) % ${step})`;

export function windowCall(written: string, args: readonly Expr[], library: Library): Expr {
  const name = written.toLowerCase();
  const lengths = lengthsOf(name);
  const [given, ...rest] = args;
  if (!given || rest.length < lengths.length || rest.length > lengths.length + 1)
    throw typeMismatch(`${written} takes (time, ${lengths.join(", ")}) and then perhaps a lateness`);
  const type = given.type.kind === "timestamptz" ? types.timestamptz : types.timestamp;
  const values = [library.assign(given, type), ...rest.map((arg) => library.assign(arg, types.interval))];
  const checks = (_time: string, ...spans: string[]): Check[] => [
    ...spans.map((span, at): Check => {
      const [what, least] = at < lengths.length ? [`a positive ${lengths[at]}`, 1] : ["a lateness of 0 or more", 0];
      const isBad = `year(${span}) <> 0 OR month(${span}) <> 0 OR ${micros(span)} < ${least}`;
      return [isBad, invalidValue, quoteText(`${written} needs ${what}, without months`)];
    }),
    ...(name === "hop" ? [tooManyHops(spans[0] ?? "", spans[1] ?? "")] : []),
  ];
  const tumble: Template = (time, size) => `make_timestamp(${floored(micros(time), micros(size))})`;
  if (name === "tumble") return lower(name, values, type, tumble, { checks });
  const start = lambdaName();
  const hop: Template = (time, size, slide) => {
    const first = `${floored(`(${micros(time)} - ${micros(size)})`, micros(slide))} + ${micros(slide)}`;
    const starts = `range(${first}, ${micros(time)} + 1, ${micros(slide)})`;
    return `list_transform(${starts}, lambda ${start}: ${castTo(`make_timestamp(${start})`, type)})`;
  };
  return lower(name, values, arrayOf(type), hop, { checks });
}

function tooManyHops(size: string, slide: string): Check {
  const message = quoteText(`a time may lie in at most ${maxHops} hopping windows`);
  return [`${micros(size)} / ${maxHops} > ${micros(slide)}`, invalidValue, message];
}
