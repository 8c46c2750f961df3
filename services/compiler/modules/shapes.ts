// Reads TypeScript annotations from their syntax alone.
import type * as t from "@babel/types";
import { types } from "#lib/types/data-type.ts";
import type { Member, Shape } from "#lib/user-code/package.ts";
import { standardDecimal } from "../functions/core/numbers.ts";

export interface TypeScope {
  readonly text: string;
  /** The file's own aliases and interfaces. */
  readonly declared: ReadonlyMap<string, t.TSTypeAliasDeclaration | t.TSInterfaceDeclaration>;
  /** Those that are being read, to stop at one that holds itself. */
  readonly within?: readonly string[];
}

export const unannotated: Shape = { kind: "unknown", text: "" };

const keywords: Readonly<Record<string, Shape>> = {
  TSStringKeyword: { kind: "value", type: types.text },
  TSNumberKeyword: { kind: "value", type: types.float64 },
  TSBigIntKeyword: { kind: "value", type: types.int64, exact: true },
  TSBooleanKeyword: { kind: "value", type: types.boolean },
  StringLiteral: { kind: "value", type: types.text },
  NumericLiteral: { kind: "value", type: types.float64 },
  BigIntLiteral: { kind: "value", type: types.int64, exact: true },
  BooleanLiteral: { kind: "value", type: types.boolean },
};

const named = new Map(
  Object.entries({
    ...{ Date: types.timestamp, Uint8Array: types.bytes, Buffer: types.bytes, Guid: types.uuid },
    ...{ int: types.int32, long: types.int64, float: types.float32, double: types.float64, decimal: standardDecimal },
  }),
);

const iterables = /^(?:Async)?(?:Iterable|IterableIterator|Generator)$/;

export function shapeOf(node: t.Node | null | undefined, scope: TypeScope): Shape {
  if (!node) return unannotated;
  const unknown: Shape = { kind: "unknown", text: scope.text.slice(node.start ?? 0, node.end ?? 0) };
  switch (node.type) {
    case "TSTypeAnnotation":
    case "TSParenthesizedType":
    case "TSTypeAliasDeclaration":
      return shapeOf(node.typeAnnotation, scope);
    case "TSTypeOperator":
      return node.operator === "readonly" ? shapeOf(node.typeAnnotation, scope) : unknown;
    case "TSLiteralType":
      return shapeOf(node.literal, scope);
    case "TSTypePredicate":
      return { kind: "value", type: types.boolean };
    case "TSArrayType":
      return { kind: "array", item: shapeOf(node.elementType, scope) };
    case "TSTypeLiteral":
      return objectOf(node.members, scope) ?? unknown;
    case "TSInterfaceDeclaration":
      return (node.extends?.length ? undefined : objectOf(node.body.body, scope)) ?? unknown;
    case "TSUnionType":
      return unionOf(node.types, scope) ?? unknown;
    case "TSTypeReference":
      return referenceOf(node, scope) ?? unknown;
    default:
      return keywords[node.type] ?? unknown;
  }
}

function unionOf(parts: readonly t.TSType[], scope: TypeScope): Shape | undefined {
  const given = parts.filter(({ type }) => type !== "TSNullKeyword" && type !== "TSUndefinedKeyword");
  const [first, ...others] = given.map((part) => shapeOf(part, scope));
  if (!first || others.some((other) => JSON.stringify(other) !== JSON.stringify(first))) return undefined;
  return given.length < parts.length ? { ...first, nullable: true } : first;
}

function objectOf(elements: readonly t.TSTypeElement[], scope: TypeScope): Shape | undefined {
  const members: Member[] = [];
  for (const element of elements) {
    const name = element.type === "TSPropertySignature" ? keyOf(element) : undefined;
    if (name === undefined || element.type !== "TSPropertySignature") return undefined;
    members.push({ name, optional: element.optional === true, shape: shapeOf(element.typeAnnotation, scope) });
  }
  return { kind: "object", members };
}

export function keyOf({ key, computed }: { key: t.Node; computed?: boolean | null }): string | undefined {
  if (key.type === "StringLiteral") return key.value;
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

function referenceOf({ typeName, typeParameters }: t.TSTypeReference, scope: TypeScope): Shape | undefined {
  const name = typeName.type === "Identifier" ? typeName.name : typeName.right.name;
  const own = typeName.type === "Identifier" ? scope.declared.get(name) : undefined;
  const { within = [] } = scope;
  const type = named.get(name);
  // `type int = number` spares a module the import, and must mean the same.
  if (type && own?.type !== "TSInterfaceDeclaration") return { kind: "value", type };
  if (own) {
    return within.includes(name) || own.typeParameters
      ? undefined
      : shapeOf(own, { ...scope, within: [...within, name] });
  }
  const [first, second] = typeParameters?.params.map((parameter) => shapeOf(parameter, scope)) ?? [];
  if (!first) return undefined;
  if (name === "Readonly") return first;
  if (iterables.test(name)) return { kind: "iterable", item: first };
  if (/^(?:Readonly)?Array$/.test(name)) return { kind: "array", item: first };
  if (second && /^(?:Readonly)?Map$/.test(name)) return { kind: "map", key: first, value: second };
  return second && name === "Record" ? { kind: "dictionary", key: first, value: second } : undefined;
}
