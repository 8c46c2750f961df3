// Calls with type arguments, such as `ARRAY_AGG<long>(n)`.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { arrayOf, type DataType } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { isNull, not } from "../../plan/operations.ts";
import { elementOf, filterItems } from "../core/lambda.ts";
import { construct, initialise } from "./construction.ts";
import { sequenceOf } from "./sequences.ts";
import { required, scopeAssign, scopeName } from "./types.ts";

/** For a method whose type arguments are the types of its first arguments. */
export function typedArguments(name: string, typeArguments: readonly DataType[], args: readonly Expr[]): Expr[] {
  if (typeArguments.length > args.length) throw typeMismatch(`${name} has too many type arguments`);
  return args.map((arg, at) => (typeArguments[at] ? scopeAssign(arg, typeArguments[at]) : arg));
}

export function withTypeArguments(
  name: string,
  typeArguments: readonly DataType[],
  receiver: Expr | undefined,
  args: readonly Expr[],
  build: (args?: Expr[]) => Expr,
): Expr {
  const [first, second] = typeArguments;
  if (first && !second && /^(?:Enumerable|Array)\.Empty$/.test(name) && args.length === 0)
    return initialise(arrayOf(first), []);
  if (first && !second && name === "SqlArray.Create") return construct(arrayOf(first), args);
  if (first && second && name === "SqlMap.Create") return construct({ kind: "map", key: first, value: second }, args);
  if (/^(?:Tuple\.Create|KeyValuePair\.Create|Enumerable\.Repeat)$/.test(name))
    return build(typedArguments(name, typeArguments, args));
  const isStated = (type: DataType): boolean => scopeName(type) === scopeName(typeArguments.at(-1) ?? type);
  if (receiver && /^(?:Cast|OfType)$/.test(name) && args.length === 0) {
    const items = required(sequenceOf(receiver), `the receiver of ${name}`);
    if (!isStated(elementOf(items)))
      throw typeMismatch(`${name} cannot change the type of an item`).hinting("use Select");
    return name === "Cast" ? items : filterItems(items, (item) => not(isNull(item)));
  }
  // Any other may only repeat what would be inferred.
  const result = build();
  const source = receiver ?? args.at(-1);
  const inferred = second || !source ? [result.type, elementOf(result)] : [elementOf(sequenceOf(source))];
  if (!inferred.some(isStated))
    throw notSupported(`${name} with these type arguments`).hinting("cast the values instead");
  return result;
}
