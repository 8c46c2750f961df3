import { types } from "#lib/types/data-type.ts";
import { literal } from "../plan/expr.ts";
import type { SqlStatement } from "../syntax/ast.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { bindInsert } from "./insert.ts";
import { bindRootQuery, type Effects, fieldsOf, sinkOf } from "./job.ts";
import { bindCreateTable, bindDropTable } from "./table-definition.ts";
import { bindModule } from "./user-code/declarations.ts";

export async function bindSqlStatement(
  statement: SqlStatement,
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<Effects> {
  for (const [name, value] of parameters) binding.variables.set(name, { ...literal(value, types.text), untyped: true });
  return blamingAsync(statement.span, async () => {
    switch (statement.kind) {
      case "create-table":
        return bindCreateTable(statement, binding);
      case "drop-table":
        return bindDropTable(statement, binding);
      case "module":
        await bindModule(statement, binding);
        return { writes: [], catalogChanges: [] };
      case "insert":
        return { writes: [await bindInsert(statement, binding)], catalogChanges: [] };
      case "query": {
        const relation = await bindRootQuery(statement, binding);
        const output = { format: { kind: "result" }, fields: fieldsOf(relation), target: { kind: "result" } } as const;
        return { writes: [{ sink: sinkOf(relation), output }], catalogChanges: [] };
      }
    }
  });
}
