import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { arrayOf, type DataType, type Field, isNested, types } from "#lib/types/data-type.ts";
import type { Library } from "../functions/library.ts";
import type { Name, TypeName } from "../syntax/ast.ts";
import { blaming } from "./context.ts";

export function bindType(node: TypeName, library: Library): DataType {
  return blaming(node.span, () => {
    const [first, second, third] = node.arguments.map((argument) => bindType(argument, library));
    if (!first) return library.type(node.name, node.modifiers);
    if (node.name === "[]") return library.dialect === "scope" && first.kind === "uint8" ? types.bytes : arrayOf(first);
    if (!second && /^(?:SQL\.ARRAY|SqlArray)$/.test(node.name)) return arrayOf(first);
    if (second && !third && /^(?:SQL\.MAP|SqlMap)$/.test(node.name)) return { kind: "map", key: first, value: second };
    throw typeMismatch(`${node.name} with these type arguments is no type`);
  });
}

/** C#'s strings, bytes and collections admit null without a `?`. */
export function admitsNull(node: TypeName, type: DataType, library: Library): boolean {
  return (
    node.nullable || (library.dialect === "scope" && (type.kind === "text" || type.kind === "bytes" || isNested(type)))
  );
}

export function bindField(name: Name, node: TypeName, library: Library): Field {
  const type = bindType(node, library);
  return { name: name.text, type, nullable: admitsNull(node, type, library) };
}
