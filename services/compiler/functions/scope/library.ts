import { notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, isLiteral, literal } from "../../plan/expr.ts";
import { settle, unify } from "../core/coercion.ts";
import { textLiteral } from "../core/literals.ts";
import { arrayOfItems, recordField } from "../core/nested.ts";
import { Overloads, parameterAt, type Row } from "../core/overloads.ts";
import type { CallContext, Library } from "../library.ts";
import { scopeAggregates } from "./aggregates.ts";
import { collectionMembers } from "./collection-members.ts";
import { enumerationMembers, enumerations } from "./enumerations.ts";
import { failsOnNull } from "./forms.ts";
import { mathMembers } from "./math-members.ts";
import { scopeOperator } from "./operators.ts";
import { regexMembers } from "./regex-members.ts";
import { stringMembers } from "./string-members.ts";
import { timeMembers } from "./time-members.ts";
import {
  required,
  scopeAssign,
  scopeCast,
  scopeName,
  scopeNumber,
  scopeRules,
  scopeType,
  systemName,
} from "./types.ts";
import { valueMembers } from "./value-members.ts";

const rows = [
  stringMembers,
  collectionMembers,
  timeMembers,
  mathMembers,
  valueMembers,
  regexMembers,
  enumerationMembers,
].flat();

export const staticMembers = new Overloads(
  rows.filter((form) => !form.member),
  scopeRules,
  enumerations,
);
export const instanceMembers = new Overloads(
  rows.filter((form) => form.member),
  scopeRules,
  enumerations,
);

export const clockMembers: ReadonlyMap<string, (now: string) => string> = new Map([
  ["DateTime.Now", (now) => now],
  ["DateTime.UtcNow", (now) => now],
  ["DateTime.Today", (now) => `${now.slice(0, 10)} 00:00:00`],
]);

/** Members of .NET that scripts use and that are known to be missing, so that they are not taken for slips. */
const missing =
  /(?:^|\.)(?:TryParse(?:Exact)?|GetHashCode|GetType|Kind|Select|SelectMany|Where|OrderBy|GetBytes|GetString)$|^(?:Regex|Uri|Tuple|SqlMap)\.|^Decimal\.M..Value$|^new (?:Regex|Random|Uri|KeyValuePair|SQL\.MAP)/;

function apply(table: Overloads, form: Row, args: readonly Expr[]): Expr {
  const guarded = table.convertArguments(form, args).map((arg, index) => {
    if (!failsOnNull(form, index)) return arg;
    return required(arg, `${form.member && index === 0 ? "the receiver" : "an argument"} of ${form.name}`);
  });
  return form.build(...guarded);
}

function callStatic(written: string, args: readonly Expr[] | undefined, context: CallContext): Expr {
  if (written === "new[]") return arrayOfItems(args ?? [], scopeRules);
  const name = systemName(written);
  const clock = clockMembers.get(name);
  if (clock && args) throw typeMismatch(`${name} is a property`).hinting(`use ${name}`);
  if (clock) return literal(clock(context.now), types.timestamp);
  const [only, second] = args ?? [];
  if (/^new (?:SQL\.ARRAY|SqlArray)\b/.test(name) && only?.type.kind === "array" && !second) return only;
  if (!staticMembers.has(name) && missing.test(name)) throw notSupported(name);
  // A null culture is the current one.
  const given = (args ?? []).map((arg, index) =>
    name === "DateTime.ParseExact" && index === 2 && isLiteral(arg, null) ? textLiteral("CurrentCulture") : arg,
  );
  const what = name.startsWith("new ") ? "constructor" : name.includes(".") ? "member" : "function";
  const others = [...clockMembers.keys(), ...scopeAggregates.keys()];
  return apply(staticMembers, staticMembers.choose(what, name, given, !args, others), given);
}

function callMember(receiver: Expr, name: string, args: readonly Expr[] | undefined): Expr {
  if (receiver.type.kind === "record" && !args) return recordField(receiver, name);
  // `null.Length` has no type to find members in.
  if (receiver.type.kind === "null") throw typeMismatch("null has no members");
  const own = instanceMembers.rows.filter((form) => instanceMembers.accepts(receiver, parameterAt(form, 0)));
  if (!own.some((form) => form.name === name)) {
    if (missing.test(name)) throw notSupported(`the member ${name}`);
    const hint = didYouMean(
      name,
      own.map((form) => form.name),
    );
    throw unknownName(`member of ${scopeName(receiver.type)} named`, name).hinting(hint);
  }
  const all = [receiver, ...(args ?? [])];
  return apply(instanceMembers, instanceMembers.choose("member", name, all, !args), all);
}

export const scopeLibrary: Library = {
  dialect: "scope",
  number: scopeNumber,
  type: scopeType,
  operator: scopeOperator,
  call: callStatic,
  member: callMember,
  aggregates: scopeAggregates,
  cast: scopeCast,
  assign: scopeAssign,
  unify: (exprs, what) => unify(exprs, what, scopeRules),
  settle: (expr) => settle(expr, "scope"),
};
