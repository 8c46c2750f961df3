// Functions, members and operators are rows of tables, and this chooses among them.
import { present } from "#lib/errors/assert.ts";
import { typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { arrayOf, type DataType, isInteger, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import { adopt, type Rules } from "./coercion.ts";
import { asDecimal, convert } from "./conversions.ts";
import { functionOf } from "./lambda.ts";
import { isUntyped, numericLiteral } from "./literals.ts";
import { lower, type Template, type Traits } from "./lowering.ts";
import { isInstance } from "./nested.ts";
import { standardDecimal } from "./numbers.ts";

/**
 * One form of a function, from a signature such as `lpad(text, int64, text?): text`, `concat(...any)`, `Math.PI` or,
 * for a member, `text#Trim()`. A parameter is a type's kind, an array of one (`char[]`), `any`, `array`, `map`,
 * `anyarray` (which may also be null or quoted), `integer`, `decimal` (of any scale), the name of an enumeration or class, or a lambda: `Func`, or `Func2` of two.
 */
export interface Row {
  readonly signature: string;
  readonly name: string;
  readonly member: boolean;
  readonly property: boolean;
  /** A member's first is its receiver. */
  readonly parameters: readonly string[];
  readonly required: number;
  /** The last parameter repeats. */
  readonly variadic: boolean;
  /** The arguments have been converted to the parameters' types. */
  readonly build: Build;
}

export type Build = (...args: Expr[]) => Expr;

const signaturePattern = /^(?:([\w[\]]+)#)?([^(:]+)(?:\((.*)\))?(?:: (\S+))?$/;

/** A form whose result is put together from other expressions. */
export function rule(signature: string, build: Build): Row {
  const [, receiver, name = "", list] = present(signaturePattern.exec(signature), `the signature ${signature}`);
  const written = [...(receiver ? [receiver] : []), ...(list ? list.split(", ") : [])];
  return {
    signature,
    name,
    member: receiver !== undefined,
    property: list === undefined,
    parameters: written.map((parameter) => parameter.replace(/^\.\.\.|\?$/g, "")),
    required: written.filter((parameter) => !parameter.endsWith("?")).length,
    variadic: written.at(-1)?.startsWith("...") ?? false,
    build,
  };
}

/** A form that is one operation, of the type that its signature ends with. */
export function row(signature: string, template: Template, traits?: Traits): Row {
  const type = present(typeOfParameter(signature.slice(signature.lastIndexOf(" ") + 1)), `the type of ${signature}`);
  const form: Row = rule(signature, (...args) => lower(form.name, args, type, template, traits));
  return form;
}

/** The same forms under further names. */
export function alias(rows: readonly Row[], names: Readonly<Record<string, string>>): Row[] {
  const renamed = Object.entries(names).flatMap(([name, original]) =>
    rows.filter((form) => form.name === original).map((form) => ({ ...form, name })),
  );
  return [...rows, ...renamed];
}

export function typeOfParameter(parameter: string): DataType | undefined {
  if (parameter.endsWith("[]")) return arrayOf(present(typeOfParameter(parameter.slice(0, -2))));
  return parameter === "decimal" ? standardDecimal : types[parameter as keyof typeof types];
}

export type Enumerations = Readonly<Record<string, readonly string[]>>;

/** Arguments are spread on the stack, which has its limits. */
const maxArguments = 10_000;

export class Overloads {
  private readonly byName = new Map<string, Row[]>();

  constructor(
    readonly rows: readonly Row[],
    private readonly rules: Rules,
    private readonly enumerations: Enumerations = {},
  ) {
    for (const form of rows) this.byName.set(form.name, [...(this.byName.get(form.name) ?? []), form]);
  }

  has(name: string): boolean {
    return this.byName.has(name);
  }

  /** The form that needs the least conversion, or the earlier of two. */
  find(name: string, args: readonly Expr[], property = false): Row | undefined {
    let best: Row | undefined;
    let least = Number.POSITIVE_INFINITY;
    for (const form of this.byName.get(name) ?? []) {
      const most = form.variadic ? maxArguments : form.parameters.length;
      if (form.property !== property || args.length < form.required || args.length > most) continue;
      const cost = args.reduce((sum, arg, index) => sum + this.cost(arg, parameterAt(form, index)), 0);
      if (cost < least) [best, least] = [form, cost];
    }
    return best;
  }

  convertArguments(form: Row, args: readonly Expr[]): Expr[] {
    return args.map((arg, index) => this.convertArgument(arg, parameterAt(form, index)));
  }

  /** Like `find`, but explains why there is no such form. */
  choose(what: string, name: string, args: readonly Expr[], property = false, others: readonly string[] = []): Row {
    const form = this.find(name, args, property);
    if (form) return form;
    const forms = this.byName.get(name);
    if (!forms) throw unknownName(what, name).hinting(didYouMean(name, [...this.byName.keys(), ...others]));
    throw this.mismatch(forms, args, property);
  }

  call(what: string, name: string, args: readonly Expr[], others: readonly string[] = []): Expr {
    const form = this.choose(what, name, args, false, others);
    return form.build(...this.convertArguments(form, args));
  }

  accepts(arg: Expr, parameter: string): boolean {
    return Number.isFinite(this.cost(arg, parameter));
  }

  /** A form as users of the dialect would write it. */
  describe(form: Row): string {
    if (form.property) return form.name;
    const shown = form.parameters.map((parameter, index) => {
      const type = typeOfParameter(parameter);
      const name = type ? typeName(type, this.rules.dialect) : parameter;
      if (form.variadic && index === form.parameters.length - 1) return `${name}...`;
      return index < form.required ? name : `[${name}]`;
    });
    return `${form.name}(${shown.slice(form.member ? 1 : 0).join(", ")})`;
  }

  private mismatch(all: readonly Row[], args: readonly Expr[], property: boolean): OrreryError {
    const forms = all.filter((form) => !form.member || this.accepts(present(args[0]), parameterAt(form, 0)));
    const { name, member } = present(forms[0]);
    const hint = `use ${[...new Set(forms.map((form) => this.describe(form)))].join(" or ")}`;
    if (forms.every((form) => form.property !== property)) {
      return typeMismatch(`${name} is a ${property ? "method" : "property"}`).hinting(hint);
    }
    if (args.length > maxArguments) return typeMismatch(`${name} takes at most ${maxArguments} arguments`);
    const given = args
      .slice(member ? 1 : 0)
      .map((arg) => (functionOf(arg) ? "lambda" : typeName(arg.type, this.rules.dialect)));
    return typeMismatch(`${name} does not take (${given.join(", ")})`).hinting(hint);
  }

  private cost(arg: Expr, parameter: string): number {
    const never = Number.POSITIVE_INFINITY;
    const members = this.enumerations[parameter];
    const lambda = functionOf(arg);
    const arity = { Func: 1, Func2: 2 }[parameter];
    if (lambda || arity) return lambda && arity && (lambda.arity ?? arity) === arity ? 0 : never;
    if (members)
      return arg.kind === "literal" && arg.value?.split(", ").every((each) => members.includes(each)) ? -1 : never;
    if (parameter === "any") return 20;
    if (parameter === "anyarray")
      return arg.type.kind === "array" ? 0 : isUntyped(arg) || arg.type.kind === "null" ? 3 : never;
    if (parameter === "integer") return isInteger(arg.type) || arg.type.kind === "null" ? 0 : never;
    const type = typeOfParameter(parameter);
    if (!type) return arg.type.kind === parameter || isInstance(arg.type, parameter) ? 0 : never;
    if (isUntyped(arg) && type.kind === "decimal" && numericLiteral(arg.value ?? "")?.type.kind === "bignumeric")
      return never;
    if (isUntyped(arg) || arg.type.kind === "null") return type.kind === "text" ? 0 : type.kind === "float64" ? 1 : 2;
    if (type.kind === "array") {
      const element = arg.type.kind === "array" ? arg.type.element.kind : undefined;
      return element === type.element.kind || element === "null" ? 0 : never;
    }
    return arg.type.kind === type.kind ? 0 : (this.rules.implicitCost(arg, type) ?? never);
  }

  private convertArgument(arg: Expr, parameter: string): Expr {
    const type = typeOfParameter(parameter);
    const { dialect } = this.rules;
    if (!type) return parameter === "integer" && !isInteger(arg.type) ? convert(arg, types.int32, dialect) : arg;
    const typed = adopt(arg, type, dialect);
    if (type.kind !== "decimal") return convert(typed, type, dialect);
    return asDecimal(typed.type.kind === "char" ? convert(typed, types.uint16, dialect) : typed);
  }
}

export function parameterAt({ parameters }: Row, index: number): string {
  return present(parameters[Math.min(index, parameters.length - 1)], "a parameter");
}
