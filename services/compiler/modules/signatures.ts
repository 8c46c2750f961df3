// What a module exports, read from its text. Nothing of it is run.

import { parse } from "@babel/parser";
import type * as t from "@babel/types";
import { badModule } from "#lib/errors/codes/user-code.ts";
import type { Member, Signature } from "#lib/user-code/package.ts";
import { keyOf, shapeOf, type TypeScope, unannotated } from "./shapes.ts";

interface Definition {
  readonly value: t.Node;
  /** The one just above it, with its tags. */
  readonly comment: string;
}

function statementsOf(text: string): t.Statement[] {
  try {
    return parse(text, { sourceType: "module", plugins: ["typescript", "decorators"], errorRecovery: true }).program
      .body;
  } catch (error) {
    throw badModule(`the module's annotations cannot be read: ${(error as Error).message}`);
  }
}

/** `names` are all of its exports, also those that it passes on from other files. */
export function signaturesOf(text: string, names: readonly string[]): Signature[] {
  const body = statementsOf(text);
  const declared = new Map<string, t.TSTypeAliasDeclaration | t.TSInterfaceDeclaration>();
  const definitions = new Map<string, Definition>();
  const localNames = new Map<string, string>();
  for (const statement of body) {
    const isExport = statement.type === "ExportNamedDeclaration";
    const node = isExport ? statement.declaration : statement;
    const comment = statement.leadingComments?.at(-1)?.value ?? "";
    const define = (name: string, value: t.Node): void => {
      definitions.set(name, { value, comment });
      if (isExport) localNames.set(name, name);
    };
    if (node?.type === "TSTypeAliasDeclaration" || node?.type === "TSInterfaceDeclaration") {
      declared.set(node.id.name, node);
    } else if (node?.type === "FunctionDeclaration" && node.id) define(node.id.name, node);
    else if (node?.type === "VariableDeclaration") {
      for (const { id, init } of node.declarations) if (id.type === "Identifier" && init) define(id.name, init);
    }
    for (const specifier of isExport && !statement.source ? statement.specifiers : []) {
      if (specifier.type === "ExportSpecifier")
        localNames.set(keyOf({ key: specifier.exported }) ?? "", specifier.local.name);
    }
  }
  return names.map((name) => {
    const definition = definitions.get(localNames.get(name) ?? "");
    const opaque = {
      kind: "opaque" as const,
      parameters: [],
      returns: unannotated,
      merges: /@recursive\b/.test(definition?.comment ?? ""),
      ...(/@splittable\b/.test(definition?.comment ?? "") && { splittable: true }),
    };
    return { name, ...opaque, ...(definition && describe(definition.value, { text, declared })) };
  });
}

function describe(node: t.Node, scope: TypeScope): Partial<Signature> {
  switch (node.type) {
    case "TSSatisfiesExpression":
    case "TSAsExpression":
      return describe(node.expression, scope);
    case "ObjectProperty":
      return describe(node.value, scope);
    case "FunctionDeclaration":
    case "FunctionExpression":
    case "ArrowFunctionExpression":
    case "ObjectMethod":
      return {
        kind: node.generator ? "generator" : node.async ? "async" : "function",
        parameters: node.params.map((parameter, at) => parameterOf(parameter, at, scope)),
        returns: shapeOf(node.returnType, scope),
      };
    case "ObjectExpression": {
      const parts = new Map(
        node.properties.flatMap((part) => ("key" in part ? [[keyOf(part), describe(part, scope)]] : [])),
      );
      const [add, finish] = [parts.get("add"), parts.get("finish")];
      if (!parts.has("start") || !add?.parameters || !finish?.returns) return {};
      return {
        kind: "aggregate",
        parameters: add.parameters.slice(1),
        returns: finish.returns,
        merges: parts.has("merge"),
      };
    }
    default:
      return {};
  }
}

function parameterOf(node: t.Node, at: number, scope: TypeScope): Member {
  if (node.type === "AssignmentPattern") {
    const { name, shape } = parameterOf(node.left, at, scope);
    return { name, optional: true, shape: shape === unannotated ? shapeOf(node.right, scope) : shape };
  }
  if (node.type === "RestElement") {
    const shape = shapeOf(node.typeAnnotation, scope);
    const name = `...${parameterOf(node.argument, at, scope).name}`;
    return { name, optional: true, shape: shape.kind === "array" ? shape.item : { kind: "unknown", text: "..." } };
  }
  return {
    name: node.type === "Identifier" ? node.name : `argument ${at + 1}`,
    optional: "optional" in node && node.optional === true,
    shape: shapeOf("typeAnnotation" in node ? node.typeAnnotation : undefined, scope),
  };
}
