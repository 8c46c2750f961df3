import { notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { settle, unify } from "../core/coercion.ts";
import { arrayOfItems, isInstance, recordField } from "../core/nested.ts";
import { Overloads, parameterAt, type Row } from "../core/overloads.ts";
import type { CallContext, Library } from "../library.ts";
import { scopeAggregates } from "./aggregates.ts";
import { byteMembers } from "./byte-members.ts";
import { collectionMembers } from "./collection-members.ts";
import { enumerationMembers, enumerations, withCurrentCulture } from "./enumerations.ts";
import { failsOnNull } from "./forms.ts";
import { linqMembers } from "./linq-members.ts";
import { comparingMembers } from "./linq-order.ts";
import { mathMembers } from "./math-members.ts";
import { objectMembers } from "./objects.ts";
import { scopeOperator } from "./operators.ts";
import { attempts, parsingMembers } from "./parsing.ts";
import { pathMembers } from "./path-members.ts";
import { regexMembers } from "./regex-members.ts";
import { asSequence, sequenceOf } from "./sequences.ts";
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
  linqMembers,
  comparingMembers,
  objectMembers,
  byteMembers,
  parsingMembers,
  pathMembers,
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
  /^(?:GetHashCode|GetTypeCode|Object\.ReferenceEquals|Kind|ToLookup|NextMatch|Captures|TryGetValue|new (?:Uri|StringBuilder|DateTimeOffset))$|^(?:Regex|Uri|DateTimeOffset|TimeZoneInfo)\.|^Decimal\.M..Value$/;

export function isStaticMethod(name: string): boolean {
  return staticMembers.rows.some((form) => form.name === name && !form.property);
}

/** Where no form takes the arguments as they are, maps and strings count as sequences. A group always does. */
function asTaken(table: Overloads, name: string, written: readonly Expr[], property: boolean): readonly Expr[] {
  const args = withCurrentCulture(table, name, written);
  const enumerated = (which: (arg: Expr, at: number) => boolean): Expr[] =>
    args.map((arg, at) => (which(arg, at) && asSequence(arg)) || arg);
  const choices = [
    () => enumerated(({ type }) => isInstance(type, "Grouping") || (type.kind === "map" && name.startsWith("String."))),
    ...(property ? [] : [() => enumerated((_, at) => at === 0), () => enumerated(() => true)]),
  ];
  for (const choice of choices) {
    const candidate = choice();
    if (table.find(name, candidate, property)) return candidate;
  }
  return args;
}

function apply(table: Overloads, form: Row, args: readonly Expr[]): Expr {
  const guarded = table.convertArguments(form, args).map((arg, index) => {
    if (!failsOnNull(form, index)) return arg;
    return required(arg, `${form.member && index === 0 ? "the receiver" : "an argument"} of ${form.name}`);
  });
  return form.build(...guarded);
}

function callStatic(written: string, args: readonly Expr[] | undefined, context: CallContext): Expr {
  if (written === "new[]") return arrayOfItems(args ?? [], scopeRules);
  const name = systemName(written).replace(/^(?:object\.)?(?=Equals$)/, "Object.");
  const clock = clockMembers.get(name);
  if (clock && args) throw typeMismatch(`${name} is a property`).hinting(`use ${name}`);
  if (clock) return literal(clock(context.clock.now), types.timestamp);
  const [source, ...rest] = args ?? [];
  const [, extension] = /^Enumerable\.(\w+)$/.exec(name) ?? [];
  if (!staticMembers.has(name)) {
    if (source && extension) return callMember(sequenceOf(source), extension, rest);
    if (attempts.has(name)) throw typeMismatch(`the last argument of ${name} must be an out variable`);
    if (missing.test(name)) throw notSupported(name);
  }
  const given = asTaken(staticMembers, name, args ?? [], !args);
  const what = name.startsWith("new ") ? "constructor" : name.includes(".") ? "member" : "function";
  const others = [...clockMembers.keys(), ...scopeAggregates.keys()];
  return apply(staticMembers, staticMembers.choose(what, name, given, !args, others), given);
}

function callMember(receiver: Expr, name: string, args: readonly Expr[] | undefined): Expr {
  if (receiver.type.kind === "record" && !args) {
    if (missing.test(name) && receiver.type.fields.some((field) => field.name.startsWith("<")))
      throw notSupported(`the member ${name}`);
    return recordField(receiver, name);
  }
  // `null.Length` has no type to find members in.
  if (receiver.type.kind === "null") throw typeMismatch("null has no members");
  const all = asTaken(instanceMembers, name, [receiver, ...(args ?? [])], !args);
  const form = instanceMembers.find(name, all, !args);
  if (form) return apply(instanceMembers, form, all);

  const namesOf = (value: Expr | undefined): string[] =>
    instanceMembers.rows
      .filter((each) => value && instanceMembers.accepts(value, parameterAt(each, 0)))
      .map((each) => each.name);
  const owner = [receiver, args && asSequence(receiver)].find((value) => namesOf(value).includes(name));
  if (owner)
    return apply(instanceMembers, instanceMembers.choose("member", name, [owner, ...(args ?? [])], !args), all);
  if (missing.test(name)) throw notSupported(`the member ${name}`);
  throw unknownName(`member of ${scopeName(receiver.type)} named`, name).hinting(didYouMean(name, namesOf(receiver)));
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
