// Calls of lib/routines, with values turned into the texts that those take and give.
import { routineSql } from "#lib/kernel/sql.ts";
import type { RoutineName } from "#lib/routines/table.ts";
import { type DataType, isNested } from "#lib/types/data-type.ts";
import { asText } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower } from "./lowering.ts";

function sent(sql: string, { kind }: DataType): string {
  return kind === "text" ? sql : kind === "bytes" ? `hex(${sql})` : asText(kind === "array" ? `to_json(${sql})` : sql);
}

export function routine(name: RoutineName, args: readonly Expr[], type: DataType): Expr {
  return lower(name, args, type, (...sqls) => {
    const text = routineSql(name, ...args.map((arg, at) => sent(sqls[at] ?? "", arg.type)));
    if (type.kind === "boolean") return `CAST(${text} AS BOOLEAN)`;
    return type.kind === "bytes" ? `unhex(${text})` : isNested(type) ? `CAST(${text} AS JSON)` : text;
  });
}
