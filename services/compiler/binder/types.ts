import type { Declared } from "#lib/catalog/user-defined.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { arrayOf, type DataType, type Field, isNested, types } from "#lib/types/data-type.ts";
import type { Library } from "../functions/library.ts";
import { pairType, tupleType } from "../functions/scope/objects.ts";
import { systemName } from "../functions/scope/types.ts";
import type { Name, TypeName } from "../syntax/ast.ts";
import { bindStoredType } from "./catalog/user-types.ts";
import { type Binding, blaming } from "./context.ts";

/** A dotted name whose first part may be an alias of `USING`. */
export function resolveAlias(name: string, aliases: ReadonlyMap<string, string> | undefined): string {
  return name.replace(/[^. ]+(?=\.|$)/, (first) => aliases?.get(first) ?? first);
}

const sequenceNames = /^(?:SQL\.ARRAY|SqlArray|I?List|IEnumerable|ICollection|IReadOnlyList)$/;
const mapNames = /^(?:map|SQL\.MAP|SqlMap|I?Dictionary|IReadOnlyDictionary)$/;

export function bindType(node: TypeName, library: Library, aliases?: ReadonlyMap<string, string>): DataType {
  return blaming(node.span, () => {
    const name = resolveAlias(node.name, aliases);
    const all = node.arguments.map((argument) => bindType(argument, library, aliases));
    const [first, second, third] = all;
    if (!first) return library.type(name, node.modifiers);
    if (name === "[]") return library.dialect === "scope" && first.kind === "uint8" ? types.bytes : arrayOf(first);
    const { fieldNames } = node;
    if (fieldNames) return { kind: "record", fields: all.map((type, at) => ({ name: fieldNames[at] ?? "", type })) };
    const generic = systemName(name);
    if (generic === "Tuple") return tupleType(all);
    if (!second && generic === "Nullable") return first;
    if (!second && sequenceNames.test(generic)) return arrayOf(first);
    if (second && !third && mapNames.test(generic)) return { kind: "map", key: first, value: second };
    if (second && !third && generic === "KeyValuePair") return pairType(first, second);
    throw notSupported(`the type ${name} with ${all.length} type argument(s)`);
  });
}

const classNames =
  /^(?:Regex|Match|MatchCollection|Group|GroupCollection|Random|Type|MD5|SHA1|SHA256|CultureInfo|Encoding)$/;

/** The stated type of a variable. That of an object of .NET depends on its value, as if it were declared with `var`. */
export function bindStatedType(node: TypeName | undefined, { library, typeAliases }: Binding): DataType | undefined {
  if (!node || classNames.test(systemName(resolveAlias(node.name, typeAliases)))) return undefined;
  return bindType(node, library, typeAliases);
}

/** C#'s strings, bytes and collections admit null without a `?`. */
export function admitsNull(node: TypeName, type: DataType, library: Library): boolean {
  return (
    node.nullable ||
    node.name.endsWith("Nullable") ||
    (library.dialect === "scope" && (type.kind === "text" || type.kind === "bytes" || isNested(type)))
  );
}

export function bindField(name: Name, node: TypeName, binding: Binding): Field & Declared {
  const own = bindStoredType(node, binding);
  return { name: name.text, ...own, nullable: admitsNull(node, own.type, binding.library) };
}

/** PostgreSQL's types that print a number of its catalog as a name. */
export function isRegisteredType({ name }: TypeName): boolean {
  return /^reg(?:class|type|namespace|proc)$/.test(name);
}
