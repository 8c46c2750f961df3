// The names that PostgreSQL gives to result columns without an alias.
import type { Expression, TypeName } from "../syntax/ast.ts";

const internalNames: Readonly<Record<string, string>> = {
  boolean: "bool",
  smallint: "int2",
  int: "int4",
  integer: "int4",
  bigint: "int8",
  real: "float4",
  float: "float8",
  "double precision": "float8",
  decimal: "numeric",
  dec: "numeric",
  char: "bpchar",
  character: "bpchar",
  nchar: "bpchar",
  "char varying": "varchar",
  "character varying": "varchar",
  '"char"': "char",
};

function nameOfType({ name, parts = [], arguments: [element] }: TypeName): string {
  if (parts.length > 1) return parts.at(-1)?.text ?? name;
  return element ? nameOfType(element) : (internalNames[name] ?? name.replace(/^(interval) .*/, "$1"));
}

/** A name that survives a cast or a CASE around it. */
function ownName(node: Expression | undefined): string | undefined {
  switch (node?.kind) {
    case "name":
    case "member":
    case "call":
      return node.name.text;
    case "cast":
      return ownName(node.operand);
    case "case":
      return ownName(node.otherwise);
    case "operator":
      return node.symbol.startsWith("[") ? postgresName(node.operands[0]) : undefined;
    case "array":
    case "row":
    case "exists":
      return node.kind;
    case "array-subquery":
      return "array";
    case "subquery": {
      const [item] = node.query.body.kind === "select" ? node.query.body.items : [];
      return item?.kind === "item" ? (item.alias?.text ?? postgresName(item.expr)) : undefined;
    }
    default:
      return undefined;
  }
}

export function postgresName(node: Expression | undefined): string | undefined {
  return ownName(node) ?? (node?.kind === "cast" ? nameOfType(node.type) : node?.kind === "case" ? "case" : undefined);
}
